//! Folders of manifests, kustomizations and patches, made into charts as helmfile makes them.

use std::os::unix::fs::symlink;

use caulk_e2e::{Helm, tool};

use crate::project::Project;

const RELEASES: &str = "
releases:
- {name: plain, chart: ./manifests, namespace: shop}
- {name: forced, chart: ./app, forceNamespace: forced}
- name: kustomized
  chart: ./overlay
  namespace: shop
  values: [{namePrefix: x-, images: [{name: nginx, newTag: '2'}]}]
- name: patched
  chart: ./app
  set: [{name: data.a, value: '{{a}}'}]
  jsonPatches:
  - target: {version: v1, kind: ConfigMap, name: patched}
    patch: [{op: add, path: /data/json, value: added}]
  strategicMergePatches: [merge.yaml.gotmpl]
  transformers:
  - apiVersion: builtin
    kind: LabelTransformer
    metadata: {name: team}
    labels: {team: shop}
    fieldSpecs: [{path: metadata/labels, create: true}]
";

const MANIFESTS: &str = "\
# Not a template.
apiVersion: v1
kind: ConfigMap
metadata:
    name: one   # the first

data:
    text: '{{ .Release.Name }}'
    script: |
        # inside
        true
---
apiVersion: v1
kind: Service
metadata: {name: two, namespace: own}
spec:
  ports:
  - port: 80
";

fn fill(project: &Project) {
    let config =
        |name: &str| format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {name}\n");
    project.write("manifests/all.yaml", MANIFESTS);
    project.write("manifests/more/own.yaml.gotmpl", config("{{ .Release.Name }}"));
    project.write("merge.yaml.gotmpl", config("{{ .Release.Name }}") + "data: {merged: 'yes'}\n");
    project.write("overlay/kustomization.yaml", "resources: [../base]\n");
    project.write("base/kustomization.yaml", "resources: [pod.yaml]\n");
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: web}\nspec: {containers: [{name: web, image: nginx}]}\n";
    project.write("base/pod.yaml", pod);
}

#[test]
fn the_manifests_are_helmfiles_own() {
    let project = Project::new(Helm::V4, RELEASES);
    fill(&project);
    project.write("app/crds/kind.yaml", "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a}\n");
    let words = "template --skip-deps --include-crds";
    let ours =
        project.helmfile(words).succeeds().prints("image: nginx:2").prints("json: added").stdout;

    symlink(tool("kustomize/bin/kustomize"), project.home().join("bin/kustomize")).unwrap();
    let theirs = project.other("helmfile/bin/helmfile", words).succeeds().stdout;
    assert_eq!(ours, theirs);
}

#[test]
fn another_kustomize_is_run_if_it_is_named() {
    let project = Project::new(Helm::V4, RELEASES);
    fill(&project);
    let real = tool("kustomize/bin/kustomize");
    project
        .write("mine", format!("#!/bin/sh\n'{}' \"$@\" | sed s/x-web/marked/\n", real.display()));
    project.helmfile("template -l name=kustomized -k ./mine").succeeds().prints("name: marked");
}

#[test]
fn a_kustomization_is_applied_and_is_then_no_change() {
    let project = Project::in_cluster(Helm::V4, "kustomized", RELEASES);
    fill(&project);
    let words = "apply --detailed-exitcode -l name=kustomized -l name=patched";

    project.helmfile(words).exits(2);
    assert_eq!(project.field("pod/x-web", ".spec.containers[0].image"), "nginx:2");
    assert_eq!(project.field("configmap/patched", ".data.merged"), "yes");
    project.helmfile(words).succeeds();
}
