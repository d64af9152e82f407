//! `helmCharts`, with the real helm.

use std::fs;
use std::process::Command;

use caulk_e2e::{Outcome, WebServer, reply, tool};

use crate::pair::Pair;

const TEMPLATE: &str = "apiVersion: v1
kind: ConfigMap
metadata: {name: '{{ .Release.Name }}'}
data:
  namespace: {{ .Release.Namespace }}
  values: {{ toJson .Values | quote }}
  server: {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has \"a.test/v1\" }}
";
const HOOK: &str =
    "{apiVersion: v1, kind: Pod, metadata: {name: hook, annotations: {helm.sh/hook: test}}}";
const DEFINITION: &str = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: as.a.test}}";

fn with_chart(home: &str) -> Pair {
    let pair = Pair::with(&[("own.yaml", "size: 5\nmore: {b: null}"), ("last.yaml", "list: [9]")]);
    let files = [
        ("Chart.yaml", "{apiVersion: v2, name: web, version: 1.0.0}"),
        ("values.yaml", "size: 1\nlist: [1, 2]\nmore: {a: 1, b: 2}\nword: 'no'"),
        ("templates/map.yaml", TEMPLATE),
        ("templates/hook.yaml", HOOK),
        ("crds/a.yaml", DEFINITION),
    ];
    files.iter().for_each(|(name, text)| pair.write(&format!("{home}/web/{name}"), text));
    pair
}

#[test]
fn every_field_of_a_chart_does_what_it_does_in_kustomize() {
    let inline = "valuesInline: {size: 2, list: [3], more: {a: null, c: on}}";
    let fields = [
        "releaseName: one, namespace: shop, includeCRDs: true, skipHooks: true".to_owned(),
        "nameTemplate: two, skipTests: true, kubeVersion: '1.30', apiVersions: [a.test/v1]"
            .to_owned(),
        format!("{inline}, additionalValuesFiles: [last.yaml]"),
        format!("{inline}, valuesMerge: merge, valuesFile: own.yaml"),
        format!("{inline}, valuesMerge: replace, valuesFile: own.yaml"),
    ];
    let pair = with_chart("charts");
    for fields in fields {
        pair.write("kustomization.yaml", &format!("helmCharts: [{{name: web, {fields}}}]"));
        pair.agree("build --enable-helm --helm-kube-version 1.31").prints("values:");
    }
    pair.agree("build").fails().says("--enable-helm");
    for wrong in
        ["name: none", "name: web, valuesMerge: mix", "name: web, valuesFile: ../x", "version: '1'"]
    {
        pair.write("kustomization.yaml", &format!("helmCharts: [{{{wrong}}}]"));
        pair.agree("build --enable-helm").fails();
    }
    pair.write("kustomization.yaml", "helmCharts: [{name: web, releaseName: --post-renderer=x}]");
    pair.caulk("build --enable-helm").fails().says("for a flag");
}

#[test]
fn inline_values_are_merged_as_in_kustomize() {
    let own = "size:\n  # size: 2\nlist: ~\nmore:\n  a:\n  b: null\nword: off\non: [yes, 0644, 1_000, 1e3]
day: 2030-01-02\nquoted: '1'\ntext: >\n  a\n    b\n  c\n";
    let inline = [
        "{other: 1}",
        "{size: 3, list: , more: {a: {b: null, c: no}}, quoted: 2, word: 2030-01-02, y: [n]}",
        "{more: {$patch: replace, c: 3}, new: {$patch: delete}}",
    ];
    let pair = with_chart("charts");
    pair.write("own.yaml", own);
    let write = |inline: &str, how: &str| {
        let fields = format!("valuesFile: own.yaml, valuesInline: {inline}, valuesMerge: {how}");
        pair.write("kustomization.yaml", &format!("helmCharts: [{{name: web, {fields}}}]"));
    };
    for (inline, how) in inline.into_iter().flat_map(|it| [(it, "override"), (it, "merge")]) {
        write(inline, how);
        pair.agree("build --enable-helm").prints("values:");
    }
    write("{more: [1]}", "override");
    pair.agree("build --enable-helm").fails().says("own.yaml:5").says("additionalValuesFiles");
}

#[test]
fn the_older_forms_and_a_namespace_above_work_as_in_kustomize() {
    let pair = with_chart("base/mine");
    let generator = "{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: g},
        name: web, chartHome: mine, releaseName: three}";
    pair.write("base/generator.yaml", generator);
    pair.write("top/kustomization.yaml", "resources: [../base]\nnamespace: top");
    let texts = [
        "helmGlobals: {chartHome: mine}\nhelmCharts: [{name: web}]",
        "helmGlobals: {chartHome: mine}\nhelmCharts: [{name: web, namespace: own}]\nnamespace: base",
        "helmChartInflationGenerator: [{chartName: web, chartHome: mine, valuesLocal: {size: 7}}]",
        "generators: [generator.yaml]",
    ];
    for text in texts {
        pair.write("base/kustomization.yaml", text);
        pair.agree("build --enable-helm top").prints("values:");
    }
}

#[test]
fn a_pulled_chart_stays_where_kustomize_keeps_it() {
    let author = with_chart("source");
    let folder = author.ours.home();
    for words in [&["package", "source/web"][..], &["repo", "index", "."]] {
        let mut helm = Command::new(tool("helm4/bin/helm"));
        Outcome::of(helm.args(words).current_dir(&folder).env("HOME", &folder)).succeeds();
    }
    let server =
        WebServer::start(move |request| match fs::read(folder.join(&request.target[1..])) {
            Ok(content) => reply(200, &[], content),
            Err(_) => reply(404, &[], ""),
        });
    let text = format!("helmCharts: [{{name: web, version: 1.0.0, repo: 'http://{server}'}}]");
    let pair = Pair::with(&[("kustomization.yaml", &text)]);
    let built = pair.agree("build --enable-helm").prints("values:");
    let [ours, theirs] = pair.trees("charts");
    assert!(ours == theirs && ours.contains_key("web-1.0.0/web/Chart.yaml"), "{ours:?}");

    drop(author);
    pair.caulk("build --enable-helm").prints(&built.stdout);
    pair.write("kustomization.yaml", "helmCharts: [{name: db, repo: 'oci://charts.invalid/a'}]");
    pair.write("bin/helm", "#!/bin/sh\necho v4.0.0\n");
    pair.caulk("build --enable-helm").fails().says("caulk is offline");
}
