//! Wherever a run stops, running it again finishes the job and repeats no line.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::subsequence;
use proptest::test_runner::RngSeed;

use crate::world::World;

fn any_spec() -> impl Strategy<Value = String> {
    let hosts = subsequence(
        vec![
            "{ips: [a], roles: [master]}",
            "{ips: [b], roles: [master], env: [H=1]}",
            "{ips: [c]}",
        ],
        1..=3,
    );
    ("(base:[12],)?(tool:[12],)?", hosts, "(V=[12])?", 0..4_usize).prop_map(|(images, hosts, env, shop)| {
        let deletes = "apps: [{appName: db, delete: {cmds: [stop db, drop db]}}, {appName: web, delete: {cmds: [stop web]}}]";
        let shop = ["]".to_owned(), "shop:1]".to_owned(), format!("shop:1], {deletes}"), format!("shop:1], {deletes}, skipApps: [db]")][shop].clone();
        format!("{{hosts: [{}], env: [{env}], image: [{images}{shop}}}", hosts.join(", "))
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn interrupted_runs_add_up_to_one_whole_run(
        past in vec((any_spec(), 0..60_usize), 0..4),
        wanted in any_spec(),
        stops in vec(0..15_usize, 0..5),
    ) {
        let mut worlds = [World::new(), World::new()];
        for world in &mut worlds {
            for (spec, stop) in &past {
                world.want(spec);
                world.execute(*stop);
            }
        }
        let [whole, interrupted] = &mut worlds;
        let expected = whole.apply(&wanted);

        let mut ran = Vec::new();
        for stop in stops.into_iter().chain([usize::MAX]) {
            interrupted.want(&wanted);
            ran.extend(interrupted.execute(stop));
        }
        prop_assert_eq!(ran, expected);

        for world in &worlds {
            let record = &world.record;
            prop_assert!(world.plan().is_empty(), "{:?}", world.plan());
            prop_assert_eq!(record.hosts.len(), record.spec.hosts.len());
            prop_assert_eq!(record.images.len(), record.spec.image.len());
            prop_assert_eq!(record.steps.iter().find(|(_, state)| state.attempt.is_some()), None);
        }
    }
}
