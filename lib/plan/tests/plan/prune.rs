//! When the registry is pruned, and what the record keeps in it.

use caulk_image::Digest;
use caulk_kubeadm::probe::{RegistryContents, StoredBlob};
use caulk_plan::{Garbage, ImageUses, Operation};
use caulk_spec::record::HostId;

use crate::kubernetes::{running, spec};
use crate::world::World;

/// Each is a tag of `web`, and a JSON text that stands in for a manifest with no layers.
fn registry(images: &[(&str, &str)]) -> RegistryContents {
    let mut contents = RegistryContents::default();
    for (tag, build) in images {
        let digest = Digest::of(build.as_bytes());
        let link = format!("repositories/docker.io/library/web/_manifests/tags/{tag}/current");
        contents.links.insert(link, digest.to_string());
        let blob = StoredBlob { size: 2, content: build.as_bytes().to_vec() };
        contents.blobs.insert(format!("blobs/sha256/00/{}", digest.hex()), blob);
    }
    contents
}

/// Both masters have `web:1`, which `pods:1` carries, and `web:0`, which nothing does.
fn asked_to_prune(mut world: World) -> World {
    world.operation = Operation::PruneRegistry;
    world.observed.image_uses = Some(ImageUses::default());
    for host in [HostId(1), HostId(2)] {
        world.observed.registries.insert(host, registry(&[("1", "1"), ("0", "0")]));
    }
    world
}

fn removals(world: &World) -> Vec<String> {
    world.plan().removals.iter().map(|it| it.kind_and_name().1.to_owned()).collect()
}

#[test]
fn what_an_image_or_a_good_state_carries_stays() {
    let mut world = running("kube:1.34.0, pods:1", &[1, 2], &[3]);
    world.record.keep_good_state();
    world.apply(&spec("kube:1.34.0", &[1, 2], &[3], ""));
    let mut world = asked_to_prune(world);
    assert_eq!(world.steps(), "PruneRegistry 12");
    assert_eq!(removals(&world), ["docker.io/library/web:0"]);
    world.record.good_states.clear();
    assert_eq!(removals(&world), ["docker.io/library/web:0", "docker.io/library/web:1"]);
}

#[test]
fn no_more_goes_than_the_plan_has_shown() {
    let mut world = asked_to_prune(running("kube:1.34.0", &[1, 2], &[]));
    world.observed.image_uses.as_mut().unwrap().add_text("web:1");
    let plan = world.plan();
    // By the time of the step, the cluster names nothing.
    let kept = &plan.steps[0].tasks[0].node.prune.as_ref().unwrap().kept;
    let garbage = Garbage::find(&world.observed.registries[&HostId(1)], kept).unwrap();
    assert_eq!(Vec::from_iter(garbage.images), ["docker.io/library/web:0"]);
}

#[test]
fn nothing_goes_unless_the_cluster_was_looked_at_and_the_registry_is_caulks() {
    let mut world = asked_to_prune(running("kube:1.34.0", &[1, 2], &[]));
    world.observed.image_uses = None;
    assert!(world.plan().is_empty() && world.plan().refusals.has_errors());

    let world = asked_to_prune(running("sealos:1.27.7", &[1, 2], &[]));
    assert!(world.try_plan().unwrap_err().to_string().contains("is not caulk's own"));
}

#[test]
fn a_registry_that_does_not_answer_fails_the_run_after_the_others() {
    let mut world = asked_to_prune(running("kube:1.34.0", &[1, 2], &[]));
    world.observed.registries.remove(&HostId(2));
    assert_eq!(world.steps(), "PruneRegistry 1");
    assert!(world.plan().shortfalls.to_string().contains("192.0.2.2 did not answer"));
}

#[test]
fn only_the_same_command_finishes_a_prune_that_was_cut_off() {
    let mut world = asked_to_prune(running("kube:1.34.0, pods:1", &[1, 2], &[]));
    world.execute(2);
    world.observed.registries.values_mut().for_each(|it| *it = registry(&[("1", "1")]));
    world.operation = Operation::Converge;
    assert_eq!(world.steps(), "");
    world.operation = Operation::PruneRegistry;
    assert_eq!(world.steps(), "PruneRegistry 1");
    world.execute(usize::MAX);
    assert_eq!(world.steps(), "");
}

#[test]
fn the_registry_is_filled_again_from_a_version_that_the_record_had_left() {
    let mut world = running("kube:1.33.0, pods:1", &[1, 2], &[]);
    world.want(&spec("kube:1.34.0, pods:1", &[1, 2], &[], ""));
    let mut world = asked_to_prune(world);
    world.execute(usize::MAX);
    world.operation = Operation::Converge;
    assert_eq!(world.outline(&spec("kube:1.33.0, pods:1", &[1, 2], &[], "")), "Stock 12");
}

#[test]
fn only_an_upgrade_prunes_unasked_and_the_file_can_forbid_that() {
    for (from, to, more, prunes) in [
        ("kube:1.33.0", "kube:1.34.0", "", true),
        ("kube:1.33.0", "kube:1.34.0", "registry: {localRegistry: {keepUnused: true}}", false),
        ("kube:1.33.0", "kube:1.34.0", "registry: {externalRegistry: {domain: a.example}}", false),
        ("kube:1.34.0, pods:1", "kube:1.34.0, pods:rebuilt", "", false),
    ] {
        let mut world = World::new();
        world.apply(&spec(from, &[1], &[], more));
        let outline = world.outline(&spec(to, &[1], &[], more));
        assert_eq!(outline.ends_with("PruneRegistry 1"), prunes, "{to} {more}: {outline}");
    }
}
