//! `plan --check` notices what was changed on a host, and `apply` puts it back.

use caulk_e2e::{HostSpec, Site};
use serde_json::json;

const WORK: &str = "/var/lib/caulk/images/base/work";
const EVERYTHING: &str = "ls -lRA --full-time /var/lib/caulk";

fn installed(specs: &[HostSpec]) -> Site {
    let site = Site::of(specs);
    site.iter().for_each(|host| _ = host.sh("mkdir -p /srv"));
    let files = [("etc/site.tmpl", "{{ .SITE }}"), ("etc/a b", "plain"), ("etc/edited", "1")];
    let lines = "LABEL sealos.io.type=patch\nCOPY etc etc\n\
                 CMD [\"./probe once\", \"echo 2 >etc/edited; echo begun >own.log\"]";
    site.image_with("base:1", lines, &files);
    site.apply("image: [base:1]\nenv: [SITE=north]").succeeds();
    site.ran();
    site
}

#[test]
fn changed_files_are_named_and_restored_with_no_command_run() {
    let site = installed(&[HostSpec::debian(), HostSpec::busybox()]);
    for host in site.iter() {
        host.sh(&format!("cd {WORK}; echo more >>own.log; touch new"));
        site.run("plan --check").succeeds();

        host.sh(&format!("cd {WORK}; echo south >etc/site; rm 'etc/a b'; chmod 600 probe"));
        let before = host.sh(EVERYTHING);
        let plan = site.run("plan --check -o json").exits(3).json();
        let paths = ["etc/a b", "etc/site", "probe"];
        let drift =
            json!({"host": host.address(), "kind": "files", "image": "base", "paths": paths});
        assert_eq!(plan["drift"], json!([drift]));
        assert_eq!(plan["steps"][0]["hosts"][0]["reason"], "drifted");
        assert_eq!(host.sh(EVERYTHING), before);

        site.run("apply").succeeds().says("etc/site");
        let all = format!("cd {WORK}; test -x probe; cat etc/site 'etc/a b' etc/edited own.log");
        assert_eq!(host.sh(&all), "northplain2\nbegun\nmore\n");
        site.run("plan --check").succeeds();
    }
    assert_eq!(site.ran(), ["", ""]);
}

#[test]
fn a_changed_pristine_copy_and_a_lost_folder_are_sent_again() {
    let site = installed(&[HostSpec::debian()]);
    site[0].sh(&format!("echo exit 9 >{WORK}/../pristine/probe"));
    site.run("plan --check").exits(3).prints("pristine");
    site.run("run base:1").succeeds();
    assert_eq!(site[0].ran(), "once");

    site[0].sh("rm -r /var/lib/caulk/images");
    site.run("plan --check").exits(3);
    site.run("apply").succeeds();
    assert_eq!(site[0].read(&format!("{WORK}/etc/site")), "north");
    site.run("plan --check").succeeds();
}

#[test]
fn a_reinstalled_host_is_noticed_with_its_old_keys_or_new_ones() {
    let site = installed(&[HostSpec::debian(), HostSpec::debian()]);
    let kind = || site.run("plan --check -o json").exits(3).json()["drift"][0]["kind"].take();
    site[1].sh("rm -r /var/lib/caulk");
    assert_eq!(kind(), "reinstalled");
    assert!(!site[1].exists("/var/lib/caulk"));
    site.run("plan --check --offline").succeeds();
    site.run("apply").succeeds();
    assert_eq!(site.ran(), ["", "once"]);

    site[1].replace_host_keys();
    assert_eq!(kind(), "replaced");
}

#[test]
fn a_script_that_is_mended_after_it_failed_stays_mended() {
    let site = Site::start(1);
    site.image("base:1", "");
    site.apply("image: [base:1]").succeeds();
    site[0].fail("base:1");
    site.apply("image: [base:1]\nenv: [V=2]").fails();
    site[0].sh(&format!("echo true >{WORK}/probe"));

    site.run("apply").succeeds();
    site.run("plan --check").succeeds();
}
