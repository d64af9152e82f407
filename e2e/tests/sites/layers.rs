//! Parts, bases, environments, sub-files and templates.

use caulk_e2e::{WebServer, reply};
use serde_json::json;

use crate::desk::{HEAD, desk, refusal, spec};

#[test]
fn a_later_value_wins_even_if_it_is_false_or_zero() {
    let base = "
        values: [{wait: true, replicas: 3, zones: [a, b]}]
        ---
        <head>
        spec:
          registry: {localRegistry: {insecure: true, domain: hub.local}}
          env: [A=1, B=2]";
    let top = "
        bases: [shared/base.yaml]
        values: [{wait: false, replicas: 0, zones: [null]}]
        ---
        spec:
          registry: {localRegistry: {insecure: false}}
          env: ['ALL={{ .Values.wait }} {{ .Values.replicas }} {{ toJson .Values.zones }}']";
    let spec = spec(&desk(&[("top.gotmpl", top), ("shared/base.yaml", base)]), "top.gotmpl");
    assert_eq!(spec["env"], json!(["ALL=false 0 [null]"]));
    assert_eq!(spec["registry"]["localRegistry"]["domain"], "hub.local");
    assert_ne!(spec["registry"]["localRegistry"]["insecure"], true);
}

#[test]
fn a_later_part_overrides_an_earlier_one() {
    let text = "<head>\nspec: {dataRoot: /a, env: [A=1]}\n---\nspec: {dataRoot: /b}\n---\nspec:";
    let caulk = desk(&[("lf", text)]);
    caulk
        .write("crlf", format!("\u{feff}{}", text.replace("<head>\n", HEAD).replace('\n', "\r\n")));
    caulk.write("loose", text.replace("<head>\n", HEAD).replace("---", "---  # next "));
    for file in ["lf", "crlf", "loose"] {
        let spec = spec(&caulk, file);
        assert_eq!((&spec["dataRoot"], &spec["env"]), (&json!("/b"), &json!(["A=1"])));
    }
}

#[test]
fn a_block_of_text_keeps_its_line_end_before_a_cut() {
    let text =
        "kind: Config\nspec:\n  path: a\n  data: |\n    line\n---\n<head>\nbases: []\nspec: {}";
    assert_eq!(spec(&desk(&[("top", text)]), "top")["configs"][0]["data"], "line\n");
}

#[test]
fn state_values_rise_from_defaults_to_the_command_line() {
    let top = "
        values: [{a: default, b: default, c: default, d: [x, y]}]
        environments:
          north: {values: [north.yaml]}
        ---
        <head>
        spec:
          env: ['V={{ .Environment.Name }} {{ .Values.a }} {{ .Values.b }} {{ .Values.c }} {{ .Values.d }}']";
    let files = [("top.gotmpl", top), ("north.yaml", "{b: north, c: north}"), ("v", "c: file")];
    let caulk = desk(&files);
    let value = |words: &str| spec(&caulk, &format!("top.gotmpl {words}"))["env"][0].take();
    assert_eq!(value(""), "V=default default default default [x y]");
    assert_eq!(value("--environment north"), "V=north default north north [x y]");
    assert_eq!(
        value("--environment north --state-values-file v --state-values-set b=flag,d[1]=z"),
        "V=north default flag file [x z]"
    );
    caulk.run("config -f top.gotmpl --environment nroth").fails().says("`north`");
    caulk.run("apply --environment north").fails().says("needs a Clusterfile");
}

#[test]
fn sub_files_add_to_the_file_that_names_them() {
    let top = "
        environments:
          north: {values: [{size: 2}]}
        ---
        <head>
        clusterfiles:
          - teams/*.yaml
          - {path: teams/db.gotmpl, values: [{tag: '16'}]}
        spec: {image: ['last:1'], env: [OWNER=top]}";
    let db = "spec:\n  image: [{name: 'db:{{ .Values.tag }}', env: ['SIZE={{ .Values.size }}']}]";
    let web = "
        spec: {image: ['web:1'], env: [OWNER=web, WEB=1]}
        ---
        kind: Config
        metadata: {name: motd}
        spec: {path: etc/motd, data: hello}";
    let caulk = desk(&[("top", top), ("teams/db.gotmpl", db), ("teams/web.yaml", web)]);
    let spec = spec(&caulk, "top --environment north");
    let names = [0, 1, 2].map(|at| spec["image"][at]["name"].as_str().unwrap());
    assert_eq!(names, ["web:1", "db:16", "last:1"]);
    assert_eq!(spec["image"][1]["env"], json!(["SIZE=2"]));
    assert_eq!(spec["env"], json!(["WEB=1", "OWNER=top"]));
    assert_eq!(spec["configs"][0]["data"], "hello");
}

#[test]
fn recursion_is_refused_with_its_chain() {
    refusal(&[("a", "bases: [b]"), ("b", "clusterfiles: [c]"), ("c", "bases: [./a]")])
        .says("a -> c -> a");
    refusal(&[("a", "bases: [b]"), ("b", "bases: [c]"), ("c", "bases: [b]")]).says("b -> c -> b");
}

#[test]
fn an_error_names_the_users_own_file_and_line() {
    let long = "<head>\nspec:\n  env:\n{{- range until 9 }}\n    - K{{ . }}=1\n{{- end }}";
    let with = |line: &str| {
        refusal(&[("top", "bases: [d/base.gotmpl]"), ("d/base.gotmpl", &format!("{long}\n{line}"))])
    };
    with("  imgae: []").says("d/base.gotmpl:8").says("`image`");
    with("  dataRoot: {{ .Values.absent }}").says("d/base.gotmpl:8").says("absent");
    with("  dataRoot: [").says("d/base.gotmpl:");
    with("enviroments: {}").says("d/base.gotmpl:8").says("`environments`");
    refusal(&[("alone.gotmpl", &format!("{long}\n  imgae: []"))]).says("alone.gotmpl:8");
    refusal(&[("top", "<head>\nbases: [absent.yaml]")]).says("top:3").says("absent.yaml");
    refusal(&[("top", "bases: [b]"), ("b", "spec: {}")]).says("kind: Cluster");
}

#[test]
fn values_that_no_template_would_see_are_refused() {
    let top = "environments: {north: {}}\nbases: [base.gotmpl]";
    refusal(&[("top", top), ("base.gotmpl", "<head>\nspec: {}")]).says("top:1").says("---");
}

#[test]
fn files_without_layers_load_as_they_are() {
    let lenient = "<head>\nspec:\n  env: ['A={{ .Values.exec | default \"none\" }}']";
    let theirs = "apiVersion: apps.sealos.io/v1beta1\nkind: Cluster\nbases: [absent]\nspec:\n  env: [A=ref+env://HOME]";
    let plain = "bases: []\n<head>\nspec: {env: ['A={{ .Values.a }}']}";
    let caulk = desk(&[("lenient.gotmpl", lenient), ("theirs", theirs), ("plain", plain)]);
    assert_eq!(spec(&caulk, "lenient.gotmpl")["env"], json!(["A=none"]));
    assert_eq!(spec(&caulk, "theirs")["env"], json!(["A=ref+env://HOME"]));
    assert_eq!(spec(&caulk, "plain")["env"], json!(["A={{ .Values.a }}"]));
    caulk.run("config -f theirs --environment north").fails().says("only caulk/v1");
}

#[test]
fn a_base_may_be_remote() {
    let server = WebServer::start(|_| reply(200, &[], format!("{HEAD}spec: {{env: [FROM=afar]}}")));
    let caulk = desk(&[("top", &format!("bases: ['http://{server}/base.yaml']"))]);
    assert_eq!(spec(&caulk, "top")["env"], json!(["FROM=afar"]));
}
