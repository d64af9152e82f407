//! Hosts that have lost what was done on them, or that cannot be looked at.

use caulk_e2e::{Host, Site};
use serde_json::json;

const PATCH: &str = "LABEL sealos.io.type=patch";

/// A copy of caulk's folder stands in for a snapshot of the machine.
fn snapshot(host: &Host) {
    host.sh("cp -a /var/lib/caulk /var/lib/then");
}

fn restore(host: &Host) {
    host.sh("rm -rf /var/lib/caulk; mv /var/lib/then /var/lib/caulk");
}

#[test]
fn a_reinstalled_host_gets_its_commands_and_its_apps_again() {
    let site = Site::start(1);
    site.image("app:1", "");
    site.image(
        "shop:1",
        "APP web local://probe\nAPPCMDS web [\"./probe\", \"web\"]\nLAUNCH [\"web\"]",
    );
    site.run("run app:1 shop:1 <hosts>").succeeds();
    let first = site[0].ran();
    site[0].sh("rm -rf /var/lib/caulk");

    site.run("apply").succeeds();
    assert_eq!([first, site[0].ran()], ["app:1; web", "app:1; web"]);
    site.run("plan --check").succeeds();
}

#[test]
fn a_host_restored_from_a_snapshot_gets_what_came_after_it() {
    let site = Site::start(2);
    for image in ["base:1", "tuning:1", "tuning:2"] {
        site.image(image, PATCH);
    }
    site.run("run base:1 tuning:1 <hosts>").succeeds();
    snapshot(&site[1]);
    site.run("run tuning:2").succeeds();
    restore(&site[1]);
    site.ran();

    let drift = site.run("plan --check -o json").exits(3).json()["drift"].take();
    assert_eq!(
        (&drift[0]["host"], &drift[0]["kind"]),
        (&json!(site[1].address()), &json!("behind"))
    );
    site.run("apply").succeeds().says("snapshot");
    assert_eq!(site.ran(), ["", "tuning:2"]);
    site.run("plan --check").succeeds();
}

#[test]
fn a_snapshot_from_the_middle_of_a_step_resumes_at_the_line_that_it_lacks() {
    let site = Site::start(1);
    site.image("app:1", r#"CMD ["./probe one", "./probe two", "./probe three"]"#);
    site[0].hold("two");
    let running = site.spawn("run app:1 <hosts>");
    let running = running.wait_until("the second line runs", || site[0].is_holding("two"));
    snapshot(&site[0]);
    site[0].release("two");
    running.finish().succeeds();
    restore(&site[0]);
    site.ran();

    site.run("apply").succeeds();
    assert_eq!(site[0].ran(), "two; three");
}

#[test]
fn a_host_that_is_put_back_during_a_run_fails_it() {
    for loss in ["rm revision.*", "mv revision.* revision.1", "mv 1 0"] {
        let site = Site::start(1);
        site.image("app:1", r#"CMD ["./probe one", "./probe two"]"#);
        site[0].hold("one");
        let running = site.spawn("run app:1 <hosts>");
        let running = running.wait_until("the first line runs", || site[0].is_holding("one"));
        // The lease's links stand in for a disk from an earlier moment, found after a new login.
        site[0].sh(&format!("cd /var/lib/caulk/lease; {loss}; pkill -KILL -f '^sshd: [a-z]'"));
        running.finish().fails().says("has lost some of this run's work");
    }
}

#[test]
fn what_a_snapshot_brings_back_is_removed_again_after_a_yes() {
    let site = Site::start(1);
    site.image("shop:1", "APP web local://probe\nAPPCMDS web [\"true\"]\nLAUNCH [\"web\"]");
    site.apply("image: [shop:1]\napps: [{appName: web, delete: {cmds: [./probe drop]}}]")
        .succeeds();
    snapshot(&site[0]);
    site.run("uninstall shop --yes").succeeds();
    restore(&site[0]);
    site.ran();

    site.apply("image: []").fails().says("app web").says("image shop:1");
    site.run("apply --yes").succeeds();
    assert_eq!(site[0].ran(), "drop");
    assert!(!site[0].exists("/var/lib/caulk/images/shop"));
}

#[test]
fn a_check_that_could_not_look_at_a_host_fails() {
    let site = Site::start(2);
    site.image("tuning:1", PATCH);
    site.run("run tuning:1 <hosts>").succeeds();
    site[1].stop();

    let report = site.run("plan --check -o json").exits(1).says("could not look at").json();
    assert_eq!(report["unknown"], json!([site[1].address()]));
    site.run("apply").succeeds().says(&site.fill("The state of <host2> is unknown"));
    site.run("plan --check --offline").succeeds();
}

#[test]
fn one_host_under_two_addresses_is_named_before_anything_changes() {
    let site = Site::start(1);
    site.image("tuning:1", PATCH);
    let address = site[0].address();
    let twin = format!("{}.14", address.rsplit_once('.').unwrap().0);
    site[0].sh(&format!("busybox ip address add {twin}/32 dev eth0"));
    site.clusterfile(&format!(
        "image: [tuning:1]\nhosts: [{{ips: [{address}, {twin}], roles: [master]}}]"
    ));

    for command in ["plan -f Clusterfile", "apply -f Clusterfile"] {
        site.run(command).fails().says(&format!("{address} and {twin} are the same host"));
    }
    assert!(!site[0].exists("/var/lib/caulk"));
}
