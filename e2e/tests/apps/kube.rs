//! The fields of `launch.kube`.

use serde_json::json;

use crate::cluster::{Cluster, WIDGET, WIDGET_DEFINITION, config_maps};

const CREATE: &str = "
    image: ['shop:1']
    apps: [{appName: web, launch: {kube: [{namespace: <ns>, action: create}]}}]";

/// The server fills in fields of a Job that can never change, so it cannot be replaced.
const JOB: &str = "
apiVersion: batch/v1
kind: Job
metadata: {name: migrate}
spec:
  template:
    spec: {restartPolicy: Never, containers: [{name: main, image: migrate}]}";

#[test]
fn each_launch_takes_its_own_files_to_its_own_namespace() {
    let cluster = Cluster::start("kube-files");
    cluster.kubectl("create namespace <ns>-b").succeeds();
    let json = r#"{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "json"}}"#;
    let files = [
        ("web/-odd, name.yaml", &*config_maps(&["named"])),
        ("web/unnamed.yaml", &config_maps(&["unnamed"])),
        ("web/more/one.YML", &config_maps(&["yml"])),
        ("web/more/two.json", json),
        ("web/more/notes.txt", "no manifest"),
        ("web/more/deeper/three.yaml", &config_maps(&["deeper"])),
    ];
    cluster.build("shop:1", "APP web local://web", &files);
    let spec = "
        image: ['shop:1']
        apps:
          - appName: web
            launch:
              kube:
                - {fileNames: ['-odd, name.yaml'], namespace: <ns>}
                - {directory: more, namespace: <ns>-b}";
    cluster.apply(spec).succeeds();
    assert_eq!(cluster.names("configmaps"), "named");
    assert_eq!(cluster.names("configmaps -n <ns>-b"), "json yml");
}

#[test]
fn made_manifests_are_taken_and_the_namespace_comes_first() {
    let cluster = Cluster::start("kube-made");
    cluster.build("shop:1", "APP web local://a.yaml", &[("a.yaml", &config_maps(&["a"]))]);
    let spec = "
        image: ['shop:1']
        apps:
          - appName: web
            appFiles:
              - {filePath: login.yaml, preProcessor: toSecret, values: 'pin: 0012'}
              - {filePath: space.yaml, preProcessor: toNamespace, values: <ns>-new}
            launch: {kube: [{namespace: <ns>-new}]}";
    cluster.apply(spec).succeeds();
    assert_eq!(cluster.names("configmaps -n <ns>-new"), "a");
    assert_eq!(cluster.get("secret/login -n <ns>-new")["data"], json!({"pin": "MDAxMg=="}));

    cluster.run("uninstall shop --yes").succeeds();
    assert_eq!(cluster.names("configmaps,secrets -n <ns>-new"), "");
    assert_eq!(cluster.get("namespace/<ns>-new")["status"]["phase"], "Terminating");
}

fn a_kind_is_defined_and_used_in_one_file(cluster: &Cluster, spec: &str) {
    let manifest = format!("{WIDGET_DEFINITION}---\n{WIDGET}");
    cluster.build("shop:1", "APP web local://all.yaml", &[("all.yaml", &manifest)]);
    cluster.apply(spec).succeeds();
    assert_eq!(cluster.names("widgets.<ns>.test"), "knob");

    cluster.run("uninstall shop --yes").succeeds();
    cluster.kubectl("wait --for=delete crd/widgets.<ns>.test").succeeds();
}

#[test]
fn apply_defines_a_kind_and_uses_it_in_one_file() {
    let spec = CREATE.replace("create", "apply");
    a_kind_is_defined_and_used_in_one_file(&Cluster::start("kind-applied"), &spec);
}

#[test]
fn create_defines_a_kind_and_uses_it_in_one_file() {
    a_kind_is_defined_and_used_in_one_file(&Cluster::start("kind-created"), CREATE);
}

#[test]
fn create_neither_changes_nor_deletes_an_object_that_it_did_not_make() {
    let cluster = Cluster::start("create-foreign");
    cluster.kubectl("create configmap theirs").succeeds();
    let theirs = cluster.get("configmap/theirs");
    cluster.build("shop:1", "APP web local://a.yaml", &[("a.yaml", &config_maps(&["theirs"]))]);

    // A server that does not answer has not said that the object is absent.
    cluster[0].sh("mv /etc/kubernetes/apiserver.crt /srv/");
    cluster.apply(CREATE).fails().says("apiserver.crt");
    cluster[0].sh("mv /srv/apiserver.crt /etc/kubernetes/");

    cluster.apply(CREATE).fails().says("ConfigMap/theirs already exists");
    cluster.run("uninstall shop --yes").succeeds();
    assert_eq!(cluster.get("configmap/theirs"), theirs);
}

#[test]
fn create_can_run_again_over_what_it_made() {
    let cluster = Cluster::start("create-again");
    let build = |maps: &str| {
        let files = [("web/job.yaml", JOB), ("web/maps.yaml", maps), (".sealignore", "*")];
        cluster.build("shop:1", "APP web local://web", &files);
    };
    build(&config_maps(&["a"]));
    cluster.apply(CREATE).succeeds();
    assert!(cluster.get("configmap/a")["metadata"]["annotations"].is_null());
    let job = cluster.uid("job/migrate");

    build(&config_maps(&["a", "Not_Valid"]));
    cluster.apply(CREATE).fails().says("RFC 1123");

    build(&config_maps(&["a", "b"]).replace("colour", "size"));
    cluster.apply(CREATE).succeeds();
    assert_eq!(cluster.names("configmaps"), "a b");
    assert_eq!(cluster.get("configmap/a")["data"], json!({"size": "red"}));
    assert_eq!(cluster.uid("job/migrate"), job);
}
