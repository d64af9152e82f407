//! `apply` merges the file, the file before it, and what `run` and `add` have recorded.

use caulk_e2e::Site;

#[test]
fn the_file_wins_and_removes_only_the_keys_that_a_file_set() {
    let site = Site::start(1);
    site.image("app:1", "");
    let seen = || {
        let call = site[0].take_call();
        ["BOTH", "OLD_FILE", "OLD_SPEC", "BY_HAND"]
            .map(|key| call.var(key).unwrap_or("-").to_owned())
    };
    site.apply("env: [OLD_SPEC=file]\nimage: [{name: 'app:1', env: [BOTH=file, OLD_FILE=file]}]")
        .succeeds();
    site[0].take_call();
    site.run("run app:1 -e BOTH=hand -e BY_HAND=hand").succeeds();
    assert_eq!(seen(), ["hand", "file", "file", "hand"]);

    site.apply("image: [{name: 'app:1', env: [BOTH=file]}]").succeeds().says("BY_HAND");
    assert_eq!(seen(), ["file", "-", "-", "hand"]);

    site.run("apply -f Clusterfile --prune").succeeds();
    assert_eq!(seen(), ["file", "-", "-", "-"]);
}

#[test]
fn images_and_hosts_that_came_by_hand_are_kept_until_pruned() {
    let site = Site::start(2);
    site.image("app:1", "");
    site.image("extra:1", "");
    site.apply("hosts: [{ips: [<host1>], roles: [master]}]\nimage: [app:1]").succeeds();
    site.run("run extra:1").succeeds();
    site.run("add --nodes <host2>").succeeds();
    site.ran();
    let node = site[1].address();

    site.run("apply -f Clusterfile").succeeds().says("extra").says(&node);
    site.run("apply -f Clusterfile --prune").fails().says("extra").says(&node);
    site.run("config").prints("extra:1").prints(&node);

    site.run("apply -f Clusterfile --prune --yes").succeeds();
    site.run("config").prints("app:1").never_says("extra").never_says(&node);
    assert_eq!(site.ran(), ["", ""]);
}

#[test]
fn what_a_file_takes_over_goes_when_the_next_file_omits_it() {
    let site = Site::start(1);
    site.image("a:1", "");
    site.image("b:1", "");
    site.run("run a:1 b:1 -e V=1 <hosts>").succeeds();
    site[0].take_calls();

    site.apply("image: [{name: 'a:1', env: [V=1]}, b:1]").succeeds();
    assert_eq!(site[0].ran(), "");

    site.clusterfile("image: [a:1]");
    site.run("apply -f Clusterfile --yes").succeeds();
    assert_eq!(site[0].take_call().var("V"), None);
    site.run("config").prints("a:1").never_says("b:1");
}
