use std::sync::Arc;

use caulk_objects::drift;
use caulk_objects::live::Live;
use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use crate::{declared, live};

const KIND: &str = "apps/v1 Deployment";

fn changed(kind: &str, manifest: &str, found: &str) -> String {
    let changes = drift::changes(&declared(kind, manifest), &live(kind, found));
    changes.iter().map(drift::Change::field).collect::<Vec<_>>().join(" ")
}

#[test]
fn only_a_declared_field_with_another_meaning_has_changed() {
    for (manifest, found, expected) in [
        ("a: 1", "a: 1, b: 2", ""),
        ("a: 1", "a: 2", "spec.a"),
        ("a: {b: x}", "", "spec.a"),
        ("a: false, b: '', c: {d: []}, e: 0, f: null", "f: 1", ""),
        ("a: false", "a: true", "spec.a"),
        ("a: yes, b: 0644", "a: true, b: 420", ""),
        ("rules: []", "rules: [a]", ""),
        ("limits: {cpu: 0.5, memory: 1024Mi}", "limits: {cpu: 500m, memory: 1Gi}", ""),
        ("limits: {cpu: 0.5}", "limits: {cpu: 501m}", "spec.limits.cpu"),
        ("data: {a: 1000m}", "data: {a: '1'}", "spec.data.a"),
        ("env: [{name: a, value: x}]", "env: [{name: b}, {name: a, value: x}]", ""),
        ("env: [{name: a, value: x}]", "env: [{name: a, value: z}]", "spec.env[a].value"),
        ("env: [{name: a}, {name: b}]", "env: [{name: b}]", "spec.env[a]"),
        (
            "ports: [{port: 53, name: a}, {port: 53, name: b}]",
            "ports: [{port: 53, name: b}]",
            "spec.ports[a]",
        ),
        ("args: [a, b]", "args: [b, a]", "spec.args"),
        ("rules: [{host: a}]", "rules: [{host: a, path: /}]", ""),
        ("rules: [{host: a}]", "rules: [{host: b}]", "spec.rules[0].host"),
    ] {
        let [manifest, found] = [manifest, found].map(|spec| format!("spec: {{{spec}}}"));
        assert_eq!(changed(KIND, &manifest, &found), expected, "{manifest} against {found}");
    }
}

#[test]
fn a_secrets_plain_values_are_compared_encoded_and_a_job_is_not_compared() {
    assert_eq!(changed("v1 Secret", "stringData: {a: x}", "data: {a: eA==}"), "");
    assert_eq!(changed("v1 Secret", "stringData: {a: x}", "data: {a: eQ==}"), "data.a");
    assert_eq!(changed("batch/v1 Job", "spec: {a: 1}", "spec: {a: 2}"), "");
}

#[test]
fn what_a_controller_has_set_is_left_to_it_and_what_a_person_has_set_is_not() {
    let manifest = "spec: {replicas: 1, containers: [{name: a, image: x}, {name: b, image: x}]}";
    let fields =
        r#"{'f:spec': {'f:replicas': {}, 'f:containers': {'k:{"name":"b"}': {'f:image': {}}}}}"#;
    let found = |manager: &str| {
        format!(
            "metadata: {{name: web, managedFields: [{{manager: {manager}, fieldsV1: {fields}}}]}}, \
             spec: {{replicas: 5, containers: [{{name: a, image: z}}, {{name: b, image: z}}]}}"
        )
    };
    assert_eq!(
        changed(KIND, manifest, &found("kube-controller-manager")),
        "spec.containers[a].image"
    );
    assert_eq!(changed(KIND, manifest, &found("kubectl-edit")).split(' ').count(), 3);
}

fn any_value() -> impl Strategy<Value = Value> {
    let leaf = select(vec![json!(null), json!(0), json!(7), json!(true), json!("a"), json!("b")]);
    leaf.prop_recursive(4, 24, 3, |inner| {
        let key = select(vec!["name", "port", "a"]).prop_map(str::to_owned);
        prop_oneof![
            vec(inner.clone(), 0..3).prop_map(Value::from),
            btree_map(key, inner, 0..3).prop_map(Value::from_iter),
        ]
    })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn one_repair_leaves_no_change_and_keeps_what_is_not_declared(wanted in any_value(), found in any_value()) {
        let mut manifest = declared(KIND, "spec: {}");
        Arc::make_mut(&mut manifest.value)["spec"] = wanted;
        let mut object = live(KIND, "status: {a: 1}");
        object.value["spec"] = found;
        let repaired = Live::all_in(drift::repaired(&object, &drift::changes(&manifest, &object))).remove(0);
        prop_assert_eq!(drift::changes(&manifest, &repaired), []);
        prop_assert_eq!(&repaired.value["status"], &object.value["status"]);
    }
}
