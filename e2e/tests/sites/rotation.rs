//! A secret's reference outlasts a rotation, and never reaches a host in place of the secret.

use caulk_e2e::{Caulk, Outcome, Site};

const SPEC: &str = "
    image: ['shop:1']
    env: [T=ref+file://token]
    apps: [{appName: web, delete: {cmds: ['echo $T >/srv/deleted']}}]";

/// The image runs `./probe first` and then launches an app, which notes the value that it got.
fn site() -> Site {
    let site = Site::start(1);
    site.image("first:1", r#"CMD ["./probe first"]"#);
    let kubefile = "FROM scratch\nAPP web local://web\nAPPCMDS web [\"echo $T >/srv/launched\"]";
    site.caulk.build("shop:1", kubefile, &[("web/a", "")]);
    site.clusterfile(&SPEC.replace("['shop:1']", "['first:1', 'shop:1']"));
    rotate(&site, "hush-1").succeeds();
    site
}

fn rotate(site: &Site, value: &str) -> Outcome {
    site.caulk.write("token", value);
    site.run("apply -f Clusterfile")
}

fn adopt(site: &Site, operator: &Caulk) {
    operator.run(&site.fill("adopt --masters <host1> -i <key>")).succeeds();
}

#[track_caller]
fn assert_refused(outcome: Outcome) {
    outcome.fails().says("no stored secret `spec.env.T`").says("caulk apply -f");
}

#[test]
fn a_file_with_references_applies_after_each_rotation() {
    let site = site();
    let recorded = site.run("config").succeeds().prints("T=ref+caulk://spec.env.T\n").stdout;
    site.caulk.write("recorded", &recorded);
    for value in ["hush-2", "hush-3", "hush-1"] {
        rotate(&site, value).succeeds();
        assert_eq!(site[0].read("/srv/launched").trim(), value);
        assert_eq!(site.run("config").succeeds().stdout, recorded);
        site.run("plan --check -f recorded").succeeds();
    }
}

#[test]
fn a_failed_rotation_keeps_the_old_value_for_the_app_that_still_has_it() {
    let site = site();
    site[0].fail("first");
    rotate(&site, "hush-2").fails();
    site.run("config").succeeds().prints("T=ref+caulk://spec.env.T\n");
    site.run("uninstall shop --yes").succeeds();
    assert_eq!(site[0].read("/srv/deleted").trim(), "hush-1");
}

#[test]
fn an_operator_who_lacks_a_secret_is_refused_until_a_file_brings_it() {
    let (site, other) = (site(), Caulk::new());
    adopt(&site, &other);
    let history = other.run("history").succeeds().stdout;
    assert_refused(other.run_with("exec", &["echo $T >/srv/deleted"]));
    for command in ["reset --yes", "uninstall shop --yes", "uninstall --app web --yes", "apply"] {
        assert_refused(other.run(command));
    }
    assert!(!site[0].exists("/srv/deleted"));
    assert_eq!(other.run("history").succeeds().stdout, history);

    other.write("token", "hush-1");
    other.write("Clusterfile", std::fs::read(site.caulk.home().join("Clusterfile")).unwrap());
    other.run("apply -f Clusterfile").succeeds().says("Nothing to do");
    other.run("reset --yes").succeeds();
    assert_eq!(site[0].read("/srv/deleted").trim(), "hush-1");
}

#[test]
fn an_operator_who_missed_a_rotation_does_not_bring_the_old_value_back() {
    let (site, other) = (site(), Caulk::new());
    adopt(&site, &other);
    other.write("token", "hush-2");
    other.write("Clusterfile", std::fs::read(site.caulk.home().join("Clusterfile")).unwrap());
    other.run("apply -f Clusterfile").succeeds();

    adopt(&site, &site.caulk);
    assert_refused(site.run("run shop:1"));
    assert_eq!(site[0].read("/srv/launched").trim(), "hush-2");
    rotate(&site, "hush-2").succeeds().says("Nothing to do");
}

#[test]
fn a_reference_is_no_value_for_one_run_either() {
    let site = site();
    assert_refused(site.run("run shop:1 --once T=ref+caulk://spec.env.T"));
}
