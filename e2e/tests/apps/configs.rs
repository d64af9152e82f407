//! Config documents: their strategies, their processing, and which images they touch.

use caulk_e2e::Outcome;
use serde_json::json;

use crate::local::{Local, SHOW_FILES};

fn shop(files: &[(&str, &str)]) -> Local {
    Local::with_image(&format!("COPY . .\nCMD [\"{SHOW_FILES}\"]"), files)
}

/// One Config document for each of these `spec`s.
fn configs(specs: &[&str]) -> String {
    let head = "---\napiVersion: apps.sealos.io/v1beta1\nkind: Config";
    let document =
        |(spec, number)| format!("{head}\nmetadata: {{name: c{number}}}\nspec: {spec}\n");
    specs.iter().zip(1..).map(document).collect()
}

fn apply(local: &Local, images: &str, specs: &[&str]) -> Outcome {
    let cluster = format!("apiVersion: caulk/v1\nkind: Cluster\nspec: {{image: [{images}]}}\n");
    local.apply_file(&(cluster + &configs(specs)), "")
}

#[test]
fn each_strategy_changes_the_original() {
    let local = shop(&[("a.yaml", "m: {a: 1}")]);
    let config =
        |strategy| format!("{{path: a.yaml, strategy: '{strategy}', data: 'm: {{b: 2}}'}}");
    for (strategy, text) in [
        ("", "m: {b: 2}"),
        ("insert", "m: {b: 2}\nm: {a: 1}"),
        ("override", "m: {b: 2}"),
        ("append", "m: {a: 1}\nm: {b: 2}"),
        ("overwrite", "m: {b: 2}"),
    ] {
        apply(&local, "'shop:1'", &[&config(strategy)]).succeeds();
        assert_eq!(local.seen("a.yaml"), text, "{strategy}");
    }
    apply(&local, "'shop:1'", &[&config("merge")]).succeeds();
    assert_eq!(local.seen_yaml("a.yaml"), json!([{"m": {"a": 1, "b": 2}}]));
}

#[test]
fn data_is_processed_whole_or_value_by_value() {
    let local = shop(&[("login.yaml", "kind: Secret\ndata: {old: eA==}")]);
    let specs = [
        "{path: json, process: toJson, data: '{b: 1, a: [x]}'}",
        "{path: base64, process: toJson|toBase64, data: 'a: 1'}",
        "{path: values, process: value|toJson|toBase64, data: 'k: {a: 1}'}",
        "{path: login.yaml, process: value|toJson|toBase64|toSecret, data: 'k: {a: 1}'}",
    ];
    apply(&local, "'shop:1'", &specs).succeeds();
    let encoded = "eyJhIjoxfQ==";
    assert_eq!(local.seen("json"), r#"{"a":["x"],"b":1}"#);
    assert_eq!(local.seen("base64"), encoded);
    assert_eq!(local.seen_yaml("values"), json!([{"k": encoded}]));
    assert_eq!(local.seen_yaml("login.yaml")[0]["data"], json!({"old": "eA==", "k": encoded}));
}

#[test]
fn a_config_touches_the_image_that_it_matches_or_those_that_hold_its_file() {
    let local = shop(&[("a.yaml", "a: 1")]);
    let kubefile = "FROM scratch\nCOPY b .\nCMD [\"ls >>~/log\"]";
    local.build("other:1", kubefile, &[("b", "")]);
    let specs = [
        "{path: a.yaml, strategy: merge, data: 'b: 2'}",
        "{path: for-shop, match: 'shop:1'}",
        "{path: for-other, match: 'docker.io/library/other:1'}",
        "{path: for-all}",
    ];
    apply(&local, "'shop:1', 'other:1'", &specs).succeeds();
    assert_eq!(local.seen_yaml("a.yaml"), json!([{"a": 1, "b": 2}]));
    let seen = |path| local.home().join("seen").join(path).exists();
    assert_eq!(["for-shop", "for-other", "for-all"].map(seen), [true, false, true]);
    assert_eq!(local.take_log(), "b for-all for-other");
}

#[test]
fn a_config_that_misses_is_reported() {
    let local = shop(&[]);
    apply(&local, "'shop:1'", &["{path: a, match: shop, strategy: merge}"])
        .fails()
        .says("no file a");
    assert!(!local.home().join("seen").exists());
    apply(&local, "'shop:1'", &["{path: a, strategy: merge}"]).succeeds().says("changes nothing");
}

#[test]
fn a_config_for_another_tag_is_passed_over_and_kept() {
    let local = shop(&[("a", "own")]);
    local.run("tag shop:1 shop:2").succeeds();
    local.write("configs.yaml", configs(&["{path: a, match: 'shop:1', data: given}"]));
    local.run("run shop:1 --config-file configs.yaml").succeeds().never_says("passed over");
    assert_eq!(local.seen("a"), "given");
    local.run("run shop:2").succeeds().says("passed over, since the image is shop:2");
    assert_eq!(local.seen("a"), "own");
    local.run("run shop:1").succeeds();
    assert_eq!(local.seen("a"), "given");
}

#[test]
fn the_images_own_configs_come_first_and_templates_last() {
    let own = configs(&["{path: replaced, data: own}", "{path: etc/a.tmpl, data: 'own {{ .A }}'}"]);
    let local = shop(&[("config.yml", &own)]);
    let given = configs(&["{path: etc/a.tmpl, strategy: append, data: 'given {{ .A }}'}"]);
    local.write("configs.yaml", given);
    local.run("run shop:1 -e A=1 --config-file configs.yaml").succeeds();
    assert_eq!(local.seen("etc/a"), "own 1\ngiven 1");
    assert!(!local.home().join("seen/replaced").exists());
}
