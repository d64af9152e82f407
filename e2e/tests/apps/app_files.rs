//! What `appFiles` make of an app's files.

use std::fs;
use std::os::unix::fs::MetadataExt;

use caulk_e2e::Outcome;
use serde_json::json;

use crate::local::Local;

/// A spec that gives `web` these `appFiles`.
fn app_files(items: &[&str]) -> String {
    format!("apps: [{{appName: web, appFiles: [{}]}}]", items.join(", "))
}

#[test]
fn raw_writes_text_and_bytes_and_keeps_a_files_mode() {
    let local = Local::with_app(&[("web/run", "#!/bin/sh\necho old")]);
    let spec = r#"
        apps:
          - appName: web
            appFiles:
              - {filePath: run, values: "echo new"}
              - {filePath: deep/er/text, valueType: raw, values: "{{ .A }} $(A)\n"}
              - {filePath: bytes, values: !!binary AP8K}"#;
    local.apply(spec).succeeds();
    assert_eq!(local.seen("run"), "echo new");
    assert_eq!(local.seen("deep/er/text"), "{{ .A }} $(A)\n");
    assert_eq!(fs::read(local.home().join("seen/bytes")).unwrap(), [0, 255, 10]);
    assert_ne!(fs::metadata(local.home().join("seen/run")).unwrap().mode() & 0o100, 0);
}

#[test]
fn a_section_is_merged_into_each_document_of_the_original() {
    let local = Local::with_app(&[("web/a.yaml", "m: {a: 1, list: [1, 2]}\n---\nother: '1.10'\n")]);
    let section = |values| format!("{{filePath: a.yaml, valueType: section, values: '{values}'}}");
    local.apply(&app_files(&[&section("m: {b: 2, list: [3]}"), &section("m: {c: 3}")])).succeeds();
    let merged = json!([
        {"m": {"a": 1, "list": [3], "b": 2, "c": 3}},
        {"other": "1.10", "m": {"b": 2, "list": [3], "c": 3}},
    ]);
    assert_eq!(local.seen_yaml("a.yaml"), merged);

    local.apply(&app_files(&[&section("n: 0")])).succeeds();
    assert_eq!(local.seen_yaml("a.yaml")[0], json!({"m": {"a": 1, "list": [1, 2]}, "n": 0}));
}

#[test]
fn args_render_a_file_over_the_apps_env() {
    let local = Local::with_app(&[("web/plain", "{{ .A }}|{{ .B }}|{{ .C | upper }}")]);
    let files = app_files(&[r#"{filePath: plain, valueType: args, values: "B=x=y\n# note\nC=c"}"#]);
    local.apply(&format!("{files}\nenv: [A=env, B=env]")).succeeds();
    assert_eq!(local.seen("plain"), "env|x=y|C");
}

#[test]
fn a_file_is_rendered_once_with_all_its_args() {
    let local = Local::with_app(&[("web/a.yaml.tmpl", "a: '{{ .A }}'\nb: '{{ .B }}'")]);
    let files = app_files(&[
        "{filePath: a.yaml, valueType: section, values: 'c: 3'}",
        "{filePath: a.yaml, valueType: args, values: 'A={{ .B }}'}",
        "{filePath: a.yaml.tmpl, valueType: args, values: B=b}",
    ]);
    local.apply(&files).succeeds().never_says("<no value>");
    assert_eq!(local.seen_yaml("a.yaml"), json!([{"a": "{{ .B }}", "b": "b", "c": 3}]));
}

#[test]
fn to_secret_gives_a_key_for_each_entry_or_one_for_the_file() {
    let existing =
        "apiVersion: v1\nkind: Secret\nmetadata: {name: db, namespace: shop}\ndata: {old: eA==}";
    let local = Local::with_app(&[("web/existing.yaml", existing)]);
    let files = app_files(&[
        "{filePath: existing.yaml, preProcessor: toSecret, values: '{user: a, pin: 01}'}",
        "{filePath: keys/licence.yaml, preProcessor: toSecret, values: !!binary AP8K}",
    ]);
    local.apply(&files).succeeds();
    let secret = &local.seen_yaml("existing.yaml")[0];
    assert_eq!(secret["metadata"], json!({"name": "db", "namespace": "shop"}));
    assert_eq!(secret["data"], json!({"user": "YQ==", "pin": "MDE="}));
    let made = json!([{
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": "licence"},
        "type": "Opaque",
        "data": {"licence.yaml": "AP8K"},
    }]);
    assert_eq!(local.seen_yaml("keys/licence.yaml"), made);
}

#[test]
fn to_namespace_gives_the_namespace_that_is_named() {
    let local = Local::with_app(&[("web/a.yaml", "old: 1")]);
    let files = app_files(&[r#"{filePath: a.yaml, preProcessor: toNamespace, values: "123\n"}"#]);
    local.apply(&files).succeeds();
    let namespace = json!([{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "123"}}]);
    assert_eq!(local.seen_yaml("a.yaml"), namespace);
}

#[test]
fn a_template_keeps_to_the_users_limits() {
    let local = Local::with_app(&[("web/a.tmpl", "{{ repeat 100000 \"a\" }}")]);
    local.clusterfile("");
    let limited = Outcome::of(local.command("apply").env("CAULK_MAX_TEMPLATE_BYTES", "50000"));
    limited.fails().says("a.tmpl").says("CAULK_MAX_TEMPLATE_BYTES");
}
