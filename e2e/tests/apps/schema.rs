//! `caulk schema`, as a JSON Schema validator reads it.

use std::fs;
use std::process::Command;

use caulk_e2e::{Caulk, Outcome, repo_file};

use crate::local::documents;

/// From Debian's python3-jsonschema.
const VALIDATOR: &str = "/usr/bin/jsonschema";

fn validate(clusterfile: &str) -> Outcome {
    let caulk = Caulk::new();
    let schema = caulk.write("schema.json", caulk.run("schema").succeeds().stdout);
    let instance = caulk.write("instance.json", documents(clusterfile)[0].to_string());
    Outcome::of(Command::new(VALIDATOR).arg("--instance").arg(instance).arg(schema))
}

fn shop() -> String {
    fs::read_to_string(repo_file("examples/shop/Clusterfile")).expect("the example")
}

#[test]
fn every_example_is_valid() {
    let folders = fs::read_dir(repo_file("examples")).unwrap();
    let files = folders.map(|folder| folder.unwrap().path().join("Clusterfile"));
    let examples: Vec<_> = files.filter_map(|file| fs::read_to_string(file).ok()).collect();
    assert!(examples.contains(&shop()));
    for example in examples {
        validate(&example).succeeds();
    }
}

#[test]
fn every_field_of_an_app_is_valid() {
    let clusterfile = "
apiVersion: caulk/v1
kind: Cluster
spec:
  apps:
    - appName: a
      env: [A=1]
      appFiles: [{filePath: a, values: {b: 1}, valueType: raw, preProcessor: toNamespace}]
      launch:
        helm: {chartName: a, createNamespace: true, disableHooks: true, skipCRDs: true,
               timeout: 300000000000, wait: true, valueFiles: [a], values: a=1, namespace: a}
        helmfile: {file: a, environment: a, namespace: a, selectors: [a=b], valueFiles: [a], values: {a: 1}}
        shell: {envs: [A=1], filePaths: [a]}
        kube: [{fileNames: [a], directory: a, namespace: a, action: create}]
    - {appName: b, launch: {cmds: [a]}, delete: {cmds: [a]}}";
    validate(clusterfile).succeeds();
}

#[test]
fn a_layer_is_valid_by_itself() {
    let layer = "
bases: [base.yaml]
environments: {north: {values: [north.yaml, {a: 1}], secrets: [s.yaml]}, south: }
clusterfiles: [a.yaml, {path: b.yaml, values: [{a: 1}], missingFileHandler: Warn}]";
    validate(layer).succeeds();
    validate("spec: {env: [A=1]}").succeeds();
    validate(&layer.replace("secrets", "secret")).fails().says("secret");
    validate("kind: Cluster").fails();
}

#[test]
fn a_misspelt_field_or_choice_is_refused() {
    for (right, wrong) in [("appFiles", "appFile"), ("timeout", "timeuot"), ("section", "sektion")]
    {
        validate(&shop().replace(right, wrong)).fails().says(wrong);
    }
}
