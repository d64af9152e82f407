//! The three-way merge.

use caulk_spec::edit::{check_same_cluster, merge};

use crate::spec;

const LAST: &str =
    "{hosts: [{ips: [a, b]}], env: [OLD=1], image: [{name: 'app:1', env: [A=1, B=1]}, 'gone:1']}";
const RECORDED: &str = "{hosts: [{ips: [a, b, added]}], env: [OLD=1], \
    image: [{name: 'app:1', env: [A=2, B=1, C=3], cmds: [go]}, 'gone:1', 'extra:1']}";
const FILE: &str = "{hosts: [{ips: ['a:22']}], image: [{name: 'app:2', env: [A=9]}]}";

#[test]
fn the_file_wins_its_omissions_go_and_the_command_lines_additions_stay() {
    let merged = merge(&spec(RECORDED), &spec(LAST), &spec(FILE), false);
    let expected = "{hosts: [{ips: ['a:22', added]}], image: [{name: 'app:2', env: [A=9, C=3], cmds: [go]}, 'extra:1']}";
    assert_eq!(merged.spec, spec(expected));
    let retained: Vec<String> = merged.retained.iter().map(ToString::to_string).collect();
    assert_eq!(retained, ["host added", "key C of app", "the command of app", "image extra:1"]);
}

#[test]
fn pruning_leaves_only_the_file() {
    assert_eq!(merge(&spec(RECORDED), &spec(LAST), &spec(FILE), true).spec, spec(FILE));
}

#[test]
fn an_app_that_leaves_the_file_stays_away_until_it_is_named_again() {
    let with = spec("{apps: [{appName: web}]}");
    let without = spec("{}");
    let removed = merge(&with, &with, &without, false).spec;
    assert_eq!(removed.skip_apps, ["web"]);
    assert_eq!(merge(&removed, &without, &without, true).spec, removed);
    assert_eq!(merge(&removed, &without, &with, false).spec, with);
}

#[test]
fn clusters_are_the_same_only_if_they_share_a_host() {
    let same = |recorded, given| {
        check_same_cluster(&Default::default(), &spec(recorded), &spec(given)).is_ok()
    };
    assert!(same("{hosts: [{ips: [a, b]}]}", "{hosts: [{ips: ['b:22', c]}]}"));
    assert!(same("{}", "{}"));
    assert!(!same("{hosts: [{ips: ['a:22']}]}", "{hosts: [{ips: ['a:23']}]}"));
    assert!(!same("{hosts: [{ips: [a]}]}", "{}"));
    assert!(!same("{}", "{hosts: [{ips: [a]}]}"));
}
