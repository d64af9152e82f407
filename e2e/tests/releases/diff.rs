//! What `diff` shows, and what it hides.

use caulk_e2e::{ApiServer, Helm};

use crate::project::Project;

const SECRET: &str = "\
apiVersion: v1
kind: Secret
metadata: {name: login}
stringData:
  user: shopkeeper
  password: {{ .Values.password }}
";

#[test]
fn secrets_are_seen_to_change_and_are_not_shown() {
    let helmfile = "
releases:
- name: web
  chart: ./app
  values: [{password: first-password}]
  set: [{name: data.token, value: 'ref+file://token'}]
";
    let project = Project::in_cluster(Helm::V4, "hidden", helmfile);
    project.write("app/templates/secret.yaml", SECRET);
    project.write("token", "first,token");
    project.helmfile("apply").succeeds().never_says("first").never_says("shopkeeper");
    assert_eq!(project.field("configmap/web", ".data.token"), "first,token");
    assert!(!project.take("calls").contains("first"));

    project.edit("first", "second");
    project.write("token", "second,token");
    let diff = project.helmfile("diff").succeeds().never_says("first").never_says("second");
    diff.prints("    user: (hidden)\n-   password: (hidden, old)\n+   password: (hidden, new)\n")
        .prints("-   token: ********\n+   token: \"********\"\n");
    project.helmfile("diff --suppress-secrets").prints("Changes suppressed").never_says("password");
    project.helmfile("diff --show-secrets").prints("+   password: second-password");
}

#[test]
fn flags_and_the_plugins_arguments_shape_the_output() {
    let helmfile =
        "releases: [{name: web, chart: ./app, values: [{data: {a: 1, b: 2, c: 3, d: 4}}]}]";
    let project = Project::in_cluster(Helm::V4, "shapes", helmfile);
    project.helmfile("sync").succeeds();
    let diff = |words: &str| project.helmfile(&format!("diff --set data.b=9 {words}"));

    let near = "...\n    a: \"1\"\n-   b: \"2\"\n+   b: \"9\"\n    c: \"3\"\n...\n";
    diff("--diff-args --context=1").succeeds().prints(near);
    diff("--output simple")
        .prints("shapes, web, ConfigMap (v1) to be changed.\nPlan: 0 to add, 1 to change");
    diff("--output json").prints("\"change\": \"MODIFY\"");
    diff("--suppress-output-line-regex b: --detailed-exitcode").exits(2).never_says("\"9\"");
    diff("--diff-args --find-renames").fails().says("--find-renames is not supported");
}

#[test]
fn a_kind_may_come_from_a_release_that_is_not_installed_yet() {
    let helmfile =
        "releases: [{name: kinds, chart: ./kinds}, {name: thing, chart: ./things, needs: [kinds]}]";
    let project = Project::in_cluster(Helm::V4, "kinds", helmfile);
    project.chart("kinds", "1.0.0");
    project.write(
        "kinds/crds/thing.yaml",
        "apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: things.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Thing, plural: things}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
",
    );
    project.write(
        "things/one.yaml",
        "apiVersion: example.com/v1\nkind: Thing\nmetadata: {name: one}\n",
    );

    project.helmfile("apply").succeeds().prints("one, Thing (example.com) has been added");
    assert_eq!(project.field("thing/one", ".kind"), "Thing");
    project.helmfile("diff --detailed-exitcode").succeeds();
}

#[test]
fn a_value_that_the_chart_looks_up_is_no_change() {
    let project = Project::in_cluster(Helm::V4, "lookup", "releases: [{name: web, chart: ./app}]");
    project.write(
        "app/templates/once.yaml",
        "{{ $old := lookup `v1` `ConfigMap` .Release.Namespace `once` }}
apiVersion: v1
kind: ConfigMap
metadata: {name: once}
data: {id: {{ dig `data` `id` (randAlpha 20) $old }} }
",
    );
    project.helmfile("sync").succeeds();
    project.helmfile("diff --detailed-exitcode").succeeds();
}

#[test]
fn a_three_way_diff_sees_what_others_have_changed() {
    let pod = "apiVersion: v1
kind: Pod
metadata: {name: web, annotations: {}}
spec:
  hostNetwork: false
  containers: [{name: web, image: web, resources: {limits: {cpu: 0.5, memory: 1024Mi}}}]
";
    for (helm, namespace) in [(Helm::V3, "drift-3"), (Helm::V4, "drift-4")] {
        let helmfile =
            "releases: [{name: web, chart: ./app, values: [{password: hush, data: {a: b}}]}]";
        let project = Project::in_cluster(helm, namespace, helmfile);
        project.write("app/templates/secret.yaml", SECRET);
        project.write("app/templates/pod.yaml", pod);
        let three_way = "diff --detailed-exitcode --diff-args --three-way-merge";
        project.helmfile("sync").succeeds();
        project.helmfile(three_way).succeeds();

        for words in ["delete secret login", r#"patch configmap web -p {"data":{"a":"edited"}}"#] {
            ApiServer::shared().kubectl(&format!("{words} -n {namespace}")).succeeds();
        }
        project.helmfile("diff --detailed-exitcode").succeeds();
        let diff = project.helmfile(three_way).exits(2).never_says("hush");
        diff.prints("-   a: edited\n").prints("login, Secret (v1) has been added");
    }
}
