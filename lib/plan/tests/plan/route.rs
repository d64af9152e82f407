//! An upgrade through the images under `via`.

use caulk_plan::Reason;
use caulk_spec::record::StepKind;

use crate::kubernetes::{running, spec};
use crate::world::World;

const ROUTE: &str = "{name: kube:1.34.0, via: [kube:1.33.0, kube:1.25.0, kube:1.32.0]}";
const PASS: &str =
    "Stock 1, Snapshot 1, Drain 1, Upgrade 1, Uncordon 1, Drain 1, Upgrade 2, Uncordon 1, Settle 1";

fn on_route() -> World {
    let mut world = running("kube:1.31.0", &[1], &[2]);
    world.want(&spec(ROUTE, &[1], &[2], ""));
    world
}

fn versions(world: &World) -> Vec<&str> {
    world.record.members().filter_map(|(_, node)| node.version.as_deref()).collect()
}

#[test]
fn each_version_gets_a_whole_upgrade_and_the_other_images_wait_for_the_last() {
    let mut world = running("kube:1.31.0, tool:1, shop:1", &[1], &[2]);
    let outline = world.outline(&spec(&format!("{ROUTE}, tool:2"), &[1], &[2], ""));
    let removal = "Delete 1, Delete 1, Remove 1";
    assert_eq!(outline, format!("{PASS}, {PASS}, {removal}, {PASS}, Run 1, PruneRegistry 1"));
    let via = world.plan().via;
    assert_eq!(Vec::from_iter(via.iter().map(|it| it.version.to_string())), ["v1.32.0", "v1.33.0"]);

    let ran = world.execute(usize::MAX);
    let applied = ran.iter().filter_map(|line| line.split_once("kubeadm upgrade apply "));
    let applied: Vec<&str> = applied.map(|(_, version)| version).collect();
    assert_eq!(applied, ["v1.32.0 --yes", "v1.33.0 --yes", "v1.34.0 --yes"]);
    assert_eq!(versions(&world), ["v1.34.0"; 2]);
    assert!(world.plan().is_empty());
}

#[test]
fn a_new_cluster_starts_at_the_last_version() {
    let outline = |images| World::new().outline(&spec(images, &[1], &[2], ""));
    assert_eq!(outline(ROUTE), outline("kube:1.34.0"));
}

#[test]
fn wherever_it_is_cut_off_no_line_of_the_upgrade_is_lost_or_repeated() {
    let of_upgrade = |mut lines: Vec<String>| {
        lines.retain(|line| ["kubeadm ", "snapshot", "kubelet"].iter().any(|it| line.contains(it)));
        lines
    };
    let whole = of_upgrade(on_route().execute(usize::MAX));
    assert_eq!(whole.iter().filter(|line| line.contains("snapshot save")).count(), 3);
    for stop in (0..).step_by(3) {
        let mut world = on_route();
        let first = world.execute(stop);
        let rest = world.plan();
        if rest.is_empty() {
            assert!(stop > 150, "it ended after {stop} events");
            break;
        }
        assert_eq!(rest.steps.last().unwrap().kind, StepKind::PruneRegistry, "stop {stop}");
        let surprises = rest.warnings.iter().filter(|it| it.message.contains("starts over"));
        let surprises = surprises.filter(|it| it.message.contains("bring"));
        assert_eq!(surprises.count(), 0, "stop {stop}");
        assert_eq!(of_upgrade([first, world.execute(usize::MAX)].concat()), whole, "stop {stop}");
        assert_eq!(versions(&world), ["v1.34.0"; 2], "stop {stop}");
        assert!(world.plan().is_empty(), "stop {stop}");
    }
}

#[test]
fn a_new_host_joins_in_the_first_pass_and_is_upgraded_with_the_others() {
    let mut world = running("kube:1.31.0", &[1], &[2]);
    let outline = world.outline(&spec(ROUTE, &[1], &[2, 3], ""));
    assert_eq!([outline.matches("Enrol").count(), outline.matches("Upgrade 3").count()], [1, 2]);
    world.execute(usize::MAX);
    assert_eq!(versions(&world), ["v1.34.0"; 3]);
}

#[test]
fn what_would_stop_a_later_pass_is_refused_before_the_first() {
    let mut world = running("kube:1.31.0", &[1], &[2]);
    for (images, workers, words) in [
        ("kube:1.34.0", &[2][..], "no rootfs of 1.32, 1.33"),
        ("{name: kube:1.34.0, via: [kube:1.32.0]}", &[2], "no rootfs of 1.33"),
        ("{name: kube:1.34.0, via: [kube:1.32.0, absent:1]}", &[2], "the store lacks absent:1"),
        ("{name: kube:1.34.0, via: [kube:1.32.0, sealos:1.33.0]}", &[2], "and cannot become"),
        (ROUTE, &[], "cannot also remove 192.0.2.2"),
    ] {
        let refusal = world.refusal(&spec(images, &[1], workers, ""));
        assert!(refusal.contains(words), "{refusal}");
    }
}

#[test]
fn an_image_that_the_cluster_has_passed_need_not_be_in_the_store() {
    let mut world = running("kube:1.32.0", &[1], &[2]);
    world.apply(&spec("{name: kube:1.34.0, via: [absent:1, kube:1.33.0]}", &[1], &[2], ""));
    assert_eq!(versions(&world), ["v1.34.0"; 2]);
    assert_eq!(world.plan().warnings.to_string(), "");
}

#[test]
fn other_commands_work_while_it_is_unfinished() {
    let at = |stop| {
        let mut world = on_route();
        world.execute(stop);
        (versions(&world) == ["v1.32.0", "v1.31.0"]).then_some(world)
    };
    let mut world = (0..100).step_by(10).find_map(at).expect("a pass that is half done");
    world.skipped = Some("kube");
    assert_eq!(world.outline(&spec(&format!("{ROUTE}, tool:1"), &[1], &[2], "")), "Run 1");
}

/// The command of `checked:1.33.0` has been begun, and has not succeeded.
fn in_command_of_a_pass() -> World {
    let at = |stop| {
        let mut world = running("checked:1.32.0", &[1], &[]);
        world.want(&spec("{name: checked:1.34.0, via: [checked:1.33.0]}", &[1], &[], ""));
        let ran = world.execute(stop);
        ran.iter().any(|line| line.ends_with("checked:1.33.0 first")).then_some(world)
    };
    (0..200).find_map(at).expect("a pass that runs the command")
}

#[test]
fn the_next_pass_waits_for_the_command_of_the_one_before() {
    let ran = in_command_of_a_pass().execute(usize::MAX);
    assert_eq!(ran[..2], ["192.0.2.1: checked:1.33.0 second", "192.0.2.1: kubeadm upgrade plan"]);
}

#[test]
fn a_step_that_is_done_by_hand_is_not_done_in_the_later_passes() {
    let mut world = in_command_of_a_pass();
    world.done_by_hand = vec!["checked".to_owned()];
    let plan = world.plan();
    let runs = plan.tasks().filter(|task| task.key.kind == StepKind::Run);
    assert_eq!(Vec::from_iter(runs.map(|it| it.reason)), [Reason::DoneByHand, Reason::Changed]);
}
