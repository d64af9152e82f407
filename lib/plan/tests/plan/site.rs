//! A cluster that caulk did not make gets its container images from the site's registry.

use caulk_objects::relocation::Relocation;

use crate::world::World;

const LOGIN: &str = "username: ops, password: one";

fn spec(images: &str, settings: &str) -> String {
    let registry = format!("{{externalRegistry: {{domain: hub.site, prefix: ops, {settings}}}}}");
    format!(
        "{{image: [{images}], hosts: [{{ips: [192.0.2.1], roles: [master]}}], registry: {registry}}}"
    )
}

fn running(images: &str, settings: &str) -> World {
    let mut world = World::new();
    world.apply(&spec(images, settings));
    assert_eq!(world.steps(), "");
    world
}

fn relocation(world: &World) -> Option<Relocation> {
    world.plan().tasks().find_map(|task| Some(task.node.wrappers()?.1.clone()))
}

#[test]
fn containers_that_nothing_serves_are_refused_unless_the_cluster_pulls_directly() {
    let mut world = World::new();
    world.want("{image: ['pods:1']}");
    assert!(world.plan().refusals.to_string().contains("nothing would serve"));
    world.want("{image: ['pods:1'], registry: {direct: true}}");
    assert!(!world.plan().refusals.has_errors());
    assert_eq!(relocation(&world), None);

    // What an earlier release has launched stays as it is.
    world.execute(usize::MAX);
    world.want("{image: ['pods:1']}");
    assert!(world.plan().is_empty() && !world.plan().refusals.has_errors());
}

#[test]
fn the_push_comes_after_the_images_before_it_and_before_its_own_command() {
    let mut world = World::new();
    world.want(&spec("'tool:1', 'pods:1'", LOGIN));
    assert_eq!(world.steps(), "Run 1, Push 1, UpdatePullSecrets 1, Run 1");
    let plan = world.plan();
    let push = plan.tasks().find_map(|task| task.push.as_ref()).unwrap();
    assert_eq!(push.names[0].1.to_string(), "hub.site/ops/library/web:1");
}

#[test]
fn a_mirror_gets_the_images_and_the_names_stay() {
    let mut world = World::new();
    world.want(&spec("'pods:1'", &format!("mirror: true, {LOGIN}")));
    assert_eq!(world.steps(), "Push 1, Run 1");
    assert_eq!(relocation(&world), None);
}

#[test]
fn a_new_password_updates_the_secrets_and_runs_nothing_again() {
    let mut world = running("'pods:1'", LOGIN);
    let ran = world.apply(&spec("'pods:1'", "username: ops, password: two"));
    assert_eq!(ran, ["192.0.2.1: caulk node wrap update-secrets"]);

    world.want(&spec("'pods:1'", "nodeLogin: true"));
    assert_eq!(world.steps(), "Push 1, Run 1, RemovePullSecrets 1");
    world.execute(usize::MAX);
    assert_eq!(world.steps(), "");
}

#[test]
fn a_tag_is_pinned_once_it_has_moved_and_the_newer_image_wins() {
    let mut world = running("'pods:1'", "");
    world.want(&spec("'pods:same'", ""));
    assert!(relocation(&world).unwrap().pins.is_empty());

    let with_fix = spec("'pods:1', {name: 'pods:rebuilt', id: fix}", "");
    let mut pins = Vec::new();
    for spec in [with_fix, spec("'pods:1'", "")] {
        world.want(&spec);
        pins.push(relocation(&world).unwrap().pins["/library/web:1"].clone());
        let plan = world.plan();
        let names = plan.tasks().filter_map(|task| task.push.as_ref()).flat_map(|it| &it.names);
        assert_eq!(names.filter(|(_, target)| target.tag().is_some()).count(), 1);
        world.execute(usize::MAX);
        assert_eq!(world.steps(), "");
    }
    assert_eq!(pins, ["second", "first"].map(|it| caulk_image::Digest::of(it.as_bytes())));
}

#[test]
fn wherever_a_run_is_cut_off_the_next_finishes_it() {
    for events in 0..40 {
        let mut world = World::new();
        world.want(&spec("'pods:1', 'shop:1'", LOGIN));
        let mut ran = world.execute(events);
        ran.extend(world.execute(usize::MAX));
        assert_eq!(ran.len(), 4, "after {events} events: {ran:?}");
        assert_eq!(world.steps(), "");
    }
}
