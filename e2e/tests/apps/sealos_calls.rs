//! Scripts that call `sealos exec` and `sealos scp`, and those that count on sealer's working folder.

use caulk_e2e::{Site, wait_until};

use crate::local::Local;

const COMMAND: &str = "COPY . .\nCMD [\"sh up.sh\"]";

#[test]
fn a_script_reaches_other_hosts_and_its_calls_are_in_the_log() {
    let site = Site::start(2);
    let script = r#"set -e
        cd tools
        sealos scp -r node tool /srv/bin/tool
        sealos scp . /srv/all >/dev/null 2>&1
        sealos exec --roles=node '/srv/bin/tool "it'\''s" >/srv/said'
        sealos exec -r nobody false
        echo "heard: $(sealos exec 'echo here' | wc -l) $(sealos exec -r master 'echo alone')"
        sealos exec 'test -e /srv/bin/tool' || echo "status $?"
        sealos reset --force || echo "refused""#;
    let files = [("up.sh", script), ("tools/tool", "#!/bin/sh\necho \"$1\"")];
    site.image_with("tools:1", COMMAND, &files);

    let run = site.run("run tools:1 <hosts>").succeeds();
    run.says("heard: 2 alone").says("status 1").says("refused").says("only `sealos exec");
    assert_eq!(site[1].read("/srv/said"), "it's\n");
    assert!(site.iter().all(|host| host.exists("/srv/all/tool")));
    assert!(!site[0].exists("/srv/bin"));
    site.run("logs").succeeds().says("$ sealos scp . /srv/all");
}

#[test]
fn a_call_waits_for_the_run_that_takes_its_line_up_again() {
    let site = Site::start(1);
    let script = "touch /srv/began; until [ -e /srv/go ]; do sleep 0.1; done
        sealos exec 'echo call >>/srv/log' && echo line >>/srv/log";
    site.image_with("tools:1", COMMAND, &[("up.sh", script)]);
    let running = site.spawn("run tools:1 <hosts>");
    running.wait_until("the line has begun", || site[0].exists("/srv/began")).kill();
    site[0].write("/srv/go", "");
    let is_waiting = || site[0].try_sh("ls /var/lib/caulk/jobs/*/*/call.*/request").code == Some(0);
    wait_until("the script has called", is_waiting);

    site.run("run tools:1").succeeds();
    assert_eq!(site[0].read("/srv/log"), "call\nline\n");
}

#[test]
fn a_shell_app_of_sealers_kubernetes_image_starts_at_its_root() {
    let lines = "LABEL cluster.alpha.sealer.io/cluster-runtime-type=kubernetes
        COPY word applications/word\nCNI net local://net.sh\nLAUNCH [\"net\"]";
    let files = [("word", "found"), ("net.sh", "cat applications/word >/srv/word")];
    let site = Site::start(1);
    site.image_with("base:1", lines, &files);
    site.run("inspect base:1").succeeds().says("kube-installer");
    site.run("run base:1 <hosts>").succeeds();
    assert_eq!(site[0].read("/srv/word"), "found");
}

#[test]
fn this_machine_is_the_master_of_a_cluster_with_no_hosts() {
    let local = Local::with_image("CMD [\"sealos exec -r master 'echo reached >>~/log'\"]", &[]);
    local.apply("").succeeds();
    assert_eq!(local.take_log(), "reached");
}
