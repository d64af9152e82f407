//! What must hold for any patch of a list that merges by name.

use std::collections::BTreeMap;

use proptest::collection::btree_map;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{TOP, build};

/// A variable with no value is deleted.
type Env = BTreeMap<String, Option<u8>>;

fn pod(env: &Env) -> String {
    let item = |(name, value): (&String, &Option<u8>)| match value {
        Some(value) => format!("{{name: {name}, value: v{value}}},"),
        None => format!("{{name: {name}, $patch: delete}},"),
    };
    let env: String = env.iter().map(item).collect();
    format!(
        "{{apiVersion: v1, kind: Pod, metadata: {{name: a}}, spec: {{containers: [{{name: c, env: [{env}]}}]}}}}"
    )
}

fn patched(object: &str, patch: &str) -> String {
    let top = "{resources: [r.yaml], patches: [{path: p.yaml}]}";
    build(&[(TOP, top), ("top/r.yaml", object), ("top/p.yaml", patch)]).unwrap().to_yaml()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(100) })]

    #[test]
    fn the_patch_wins_and_the_rest_stays_and_a_second_time_changes_nothing(
        base in btree_map("[A-F]", any::<u8>().prop_map(Some), 0..6),
        patch in btree_map("[A-F]", any::<Option<u8>>(), 0..6),
    ) {
        let once = patched(&pod(&base), &pod(&patch));
        let mut expected = base.clone();
        expected.extend(patch.clone());
        for (name, value) in expected {
            prop_assert_eq!(once.matches(&format!("name: {name}\n")).count(), usize::from(value.is_some()));
            let pair = value.map(|value| format!("name: {name}\n      value: v{value}\n"));
            prop_assert!(pair.is_none_or(|pair| once.contains(&pair)), "{}", once);
        }
        prop_assert_eq!(patched(&once, &pod(&patch)), once);
    }
}
