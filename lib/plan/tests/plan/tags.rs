//! A container image that is rebuilt under the same tag reaches the nodes and the Pods.

use caulk_spec::record::{HostId, StepKind};

use crate::kubernetes::{running, spec};
use crate::world::World;

const REFRESH: &str = "Stock 1, Untag 12, Run 1, RestartWorkloads 1";

fn want(world: &mut World, image: &str) {
    world.want(&spec(&format!("kube:1.33.0, {image}"), &[1], &[2], ""));
}

#[test]
fn a_moved_tag_leaves_the_nodes_before_the_launch_and_the_pods_after_it() {
    let mut world = running("kube:1.33.0, pods:1", &[1], &[2]);
    want(&mut world, "pods:same");
    assert_eq!(world.steps(), "Stock 1, Run 1");
    for image in ["pods:rebuilt", "pods:1"] {
        want(&mut world, image);
        assert_eq!(world.steps(), REFRESH);
        let ran = world.execute(usize::MAX);
        assert!(ran.contains(&"192.0.2.2: untag the old docker.io/library/web:1".to_owned()));
        assert_eq!(world.steps(), "");
    }
}

#[test]
fn wherever_the_update_is_cut_off_the_way_back_refreshes_what_the_registry_had() {
    for events in 0..24 {
        let mut world = running("kube:1.33.0, pods:1", &[1], &[2]);
        let before = world.record.containers.clone();
        want(&mut world, "pods:rebuilt");
        world.execute(events);
        let was_stocked = world.record.containers != before;
        want(&mut world, "pods:1");
        assert_eq!(world.steps().contains("Untag 12"), was_stocked, "after {events} events");
        world.execute(usize::MAX);
        assert_eq!(world.record.containers, before);
    }
}

#[test]
fn a_node_that_is_down_fails_the_run_and_is_served_by_the_next() {
    let mut world = running("kube:1.33.0, pods:1", &[1], &[2]);
    want(&mut world, "pods:rebuilt");
    world.observed.unreachable.insert(HostId(2));
    assert!(world.plan().shortfalls.to_string().contains("h2 did not answer"));
    world.execute(usize::MAX);
    world.observed.unreachable.clear();
    assert_eq!(world.steps(), "Untag 12, RestartWorkloads 1");
}

#[test]
fn the_tags_that_the_first_release_stocked_are_read_from_its_image() {
    let mut world = running("kube:1.33.0, pods:1", &[1], &[2]);
    world.record.containers = Default::default();
    let fills = world.record.steps.iter_mut().filter(|(key, _)| key.kind == StepKind::Stock);
    fills.for_each(|(_, state)| state.success.as_mut().unwrap().image = None);
    assert_eq!(world.steps(), "");
    want(&mut world, "pods:same");
    assert_eq!(world.steps(), "Stock 1, Run 1");
    want(&mut world, "pods:rebuilt");
    assert_eq!(world.steps(), REFRESH);
}
