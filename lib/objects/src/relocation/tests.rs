use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::*;
use crate::manifest;

fn digest() -> Digest {
    Digest::of(b"new")
}

fn relocation() -> Relocation {
    let by_digest = format!("a.example/team/fixed@{}", digest());
    let carried =
        ["a.example/team/agent:1", "docker.io/library/nginx:latest", "/library/tool:2", &by_digest];
    Relocation {
        registry: "hub.site:5001/ops".to_owned(),
        carried: carried.map(str::to_owned).into(),
        pull_secret: Some("pull".to_owned()),
        ..Relocation::default()
    }
}

fn apply(text: &str) -> Relocated {
    relocation().apply(text, &Limits::default()).unwrap()
}

fn values(text: &str) -> Vec<Value> {
    let objects = manifest::objects(text, "default", &Limits::default()).unwrap();
    objects.iter().map(|it| Value::clone(&it.value)).collect()
}

#[test]
fn only_carried_names_change_and_each_keeps_its_version() {
    let rename = |name: &str| relocation().rename(name);
    assert_eq!(rename("a.example/team/agent:1").unwrap(), "hub.site:5001/ops/team/agent:1");
    assert_eq!(rename("nginx").unwrap(), "hub.site:5001/ops/library/nginx");
    assert_eq!(rename("any.example:80/tool:2").unwrap(), "hub.site:5001/ops/library/tool:2");
    assert_eq!(
        rename(&format!("a.example/team/fixed:9@{}", digest())).unwrap(),
        format!("hub.site:5001/ops/team/fixed:9@{}", digest())
    );
    for other in ["a.example/team/agent:2", "b.example/team/agent:1", "nginx:1", "not a name"] {
        assert_eq!(rename(other), None, "{other}");
    }
}

#[test]
fn a_tag_that_has_moved_is_named_with_its_digest() {
    let pins = [("/team/agent:1".to_owned(), digest())].into();
    assert_eq!(
        Relocation { pins, ..relocation() }.rename("a.example/team/agent:1").unwrap(),
        format!("hub.site:5001/ops/team/agent:1@{}", digest())
    );
}

#[test]
fn a_workload_gets_the_names_and_the_secret_and_keeps_its_values() {
    let relocated = apply(
        "# Source: shop/templates/a.yaml
apiVersion: batch/v1
kind: CronJob
metadata: {name: a, namespace: shop, annotations: {word: 'yes'}}
spec:
  suspend: yes
  jobTemplate: {spec: {template: {spec: {
    imagePullSecrets: [{name: theirs}],
    volumes: [{name: v, secret: {defaultMode: 0644}}],
    containers: [{name: c, image: nginx, args: [--agent-image=a.example/team/agent:1]}]}}}}
",
    );
    assert!(relocated.text.starts_with("# Source: shop/templates/a.yaml\n"));
    assert!(relocated.text.contains("defaultMode: 0644"), "{}", relocated.text);
    assert_eq!(relocated.namespaces, [Some("shop".to_owned())].into());
    let job = &values(&relocated.text)[0];
    assert_eq!(job["metadata"]["annotations"]["word"], "yes");
    assert_eq!(job["spec"]["suspend"], true);
    let spec = &job["spec"]["jobTemplate"]["spec"]["template"]["spec"];
    assert_eq!(spec["imagePullSecrets"], json!([{"name": "theirs"}, {"name": "pull"}]));
    assert_eq!(spec["containers"][0]["image"], "hub.site:5001/ops/library/nginx");
    assert_eq!(spec["containers"][0]["args"][0], "--agent-image=hub.site:5001/ops/team/agent:1");
}

#[test]
fn a_custom_resource_gets_the_names_and_no_field() {
    let head = "apiVersion: x.example/v1\nkind: Pod\nmetadata: {name: a}\nspec:\n";
    let relocated = apply(&format!(
        "{head}  a: {{image: {{repository: a.example/team/agent, tag: '1'}}}}
  b: {{image: {{registry: a.example, repository: team/agent, tag: '1'}}}}\n"
    ));
    let expected = format!(
        "{head}  a: {{image: {{repository: hub.site:5001/ops/team/agent, tag: '1'}}}}
  b: {{image: {{registry: hub.site:5001/ops, repository: team/agent, tag: '1'}}}}\n"
    );
    assert_eq!(relocated, Relocated { text: expected, namespaces: [None].into() });
}

#[test]
fn json_stays_json_and_a_list_is_entered() {
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "a"}});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "n"}});
    let list = json!({"apiVersion": "v1", "kind": "List", "items": [account, namespace]});
    let relocated = apply(&format!("{list:#}"));
    let list: Value = serde_json::from_str(&relocated.text).unwrap();
    assert_eq!(list["items"][0]["imagePullSecrets"], json!([{"name": "pull"}]));
    assert_eq!(relocated.namespaces, [None, Some("n".to_owned())].into());
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn other_values_survive_and_a_second_pass_changes_nothing(value in "\\PC{0,12}[\n\"' #:-]{0,4}") {
        let pod = |image: &str| json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"},
            "spec": {"containers": [{"image": image, "env": [{"name": "V", "value": value}]}]},
        });
        let untouched = format!("---\n# left alone\n{}\n", pod("other:1"));
        let once = apply(&format!("# yaml\n{}\n{untouched}", pod("nginx")));
        let mut expected = pod("hub.site:5001/ops/library/nginx");
        expected["spec"]["imagePullSecrets"] = json!([{"name": "pull"}]);
        prop_assert_eq!(&values(&once.text)[0], &expected);
        prop_assert!(once.text.ends_with(&untouched));
        prop_assert_eq!(apply(&once.text), once);
    }
}
