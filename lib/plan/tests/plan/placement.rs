//! What runs where, and what makes it run again.

use caulk_spec::record::HostId;

use crate::world::World;

const NOTHING: [&str; 0] = [];

#[test]
fn a_patch_runs_on_every_host_and_an_application_on_one_master() {
    let ran = World::new()
        .apply("{hosts: [{ips: [n]}, {ips: [m], roles: [master]}], image: ['base:1', 'tool:1']}");
    let expected = [
        "n: base:1 first",
        "n: base:1 second",
        "m: base:1 first",
        "m: base:1 second",
        "m: tool:1 first",
        "m: tool:1 second",
    ];
    assert_eq!(ran, expected);
}

#[test]
fn a_hosts_env_reruns_only_what_runs_on_that_host() {
    let mut world = World::new();
    world.apply("{hosts: [{ips: [m], roles: [master]}, {ips: [n]}], image: ['base:1', 'tool:1']}");
    let ran = world.apply("{hosts: [{ips: [m], roles: [master]}, {ips: [n], env: [A=1]}], image: ['base:1', 'tool:1']}");
    assert_eq!(ran, ["n: base:1 first", "n: base:1 second"]);
}

#[test]
fn losing_the_master_that_ran_an_image_reruns_nothing() {
    let mut world = World::new();
    let second = "{ips: [b], roles: [master], env: [A=2]}";
    world.apply(&format!("{{hosts: [{{ips: [a], roles: [master], env: [A=1]}}, {second}], image: ['tool:1', 'shop:1']}}"));
    world.observed.unreachable.insert(HostId(1));
    assert!(world.plan().is_empty());
    assert_eq!(
        world.apply(&format!("{{hosts: [{second}], image: ['tool:1', 'shop:1']}}")),
        NOTHING
    );
    assert_eq!(
        world.apply(&format!("{{hosts: [{second}], image: ['tool:2', 'shop:1']}}")),
        ["b: tool:2 first", "b: tool:2 second"]
    );
}

#[test]
fn the_order_of_keys_is_no_change() {
    let mut world = World::new();
    world.apply("{env: [A=1, B=2], image: ['tool:1']}");
    assert_eq!(world.apply("{image: [{name: 'tool:1', env: [B=2, A=1]}]}"), NOTHING);
}

#[test]
fn apps_launch_in_the_files_order_and_are_deleted_in_reverse() {
    let mut world = World::new();
    let apps =
        "[{appName: web, delete: {cmds: [stop web]}}, {appName: db, delete: {cmds: [stop db]}}]";
    assert_eq!(
        world.apply(&format!("{{image: ['shop:1'], apps: {apps}}}")),
        ["local: start web", "local: start db"]
    );
    assert_eq!(world.apply("{}"), ["local: stop db", "local: stop web"]);
}

#[test]
fn starting_over_beside_a_line_that_may_still_run_is_warned_of() {
    const UP_TO_THE_FIRST_LINE: usize = 9;
    let mut world = World::new();
    world.want("{image: ['tool:1']}");
    world.execute(UP_TO_THE_FIRST_LINE);
    assert_eq!(world.plan().warnings.to_string(), "");
    world.want("{image: ['tool:2']}");
    assert!(world.plan().warnings.to_string().contains("on local is unknown"));
}
