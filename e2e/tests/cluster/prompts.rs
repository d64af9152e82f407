//! A removal needs a yes.

use caulk_e2e::Site;

/// A cluster of two hosts that holds `old:1` and `kept:1`.
fn installed() -> Site {
    let site = Site::start(2);
    for name in ["old:1", "kept:1", "new:1"] {
        site.image(name, "");
    }
    site.apply("image: [old:1, kept:1]").succeeds();
    site.ran();
    site
}

#[test]
fn with_nobody_to_ask_a_removal_stops_the_whole_plan() {
    let site = installed();
    let before = site.recorded_spec();
    let node = site[1].address();

    site.apply("image: [kept:1, new:1]").fails().says("old").says("--yes");
    site.apply("hosts: [{ips: [<host1>], roles: [master]}]\nimage: [old:1, kept:1, new:1]")
        .fails()
        .says(&node)
        .says("--yes");
    site.run("uninstall old:1").fails().says("old").says("--yes");
    site.run("delete --nodes <host2>").fails().says(&node).says("--yes");

    assert_eq!(site.ran(), ["", ""]);
    assert_eq!(site.recorded_spec(), before);
}

#[test]
fn the_prompt_takes_only_a_yes() {
    let site = installed();
    let before = site.recorded_spec();
    site.clusterfile("image: [kept:1, new:1]");

    for answer in ["n\n", "\n", ""] {
        site.caulk.run_at_terminal("apply -f Clusterfile", answer).fails().prints("old");
    }
    assert_eq!(site[0].ran(), "");
    assert_eq!(site.recorded_spec(), before);

    site.caulk.run_at_terminal("apply -f Clusterfile", "y\n").succeeds();
    assert_eq!(site[0].ran(), "new:1");
    site.run("config").prints("new:1").never_says("old");
}

#[test]
fn yes_and_force_answer_for_the_user() {
    let site = installed();
    let files_of_old = || site[0].sh("find /var/lib/caulk -name probe -path '*old*'");
    assert_ne!(files_of_old(), "");

    site.run("uninstall old:1 --yes").succeeds();
    site.run("delete --nodes <host2> --force").succeeds();

    site.run("config").prints("kept:1").never_says("old").never_says(&site[1].address());
    assert_eq!(files_of_old(), "");
    assert_eq!(site.ran(), ["", ""]);
}

#[test]
fn a_deleted_host_comes_back_as_a_new_one() {
    let site = Site::start(2);
    site.image("tuning:1", "LABEL sealos.io.type=patch");
    site.run("run tuning:1 <hosts>").succeeds();
    site.ran();

    site.run("delete --nodes <host2> --yes").succeeds();
    assert!(!site[1].exists("/var/lib/caulk/identity"));
    site[1].replace_host_keys();

    site.run("add --nodes <host2>").succeeds();
    assert_eq!(site.ran(), ["", "tuning:1"]);
}
