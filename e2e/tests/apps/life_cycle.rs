//! Each kind of launch, through launch, an apply with no change, a change, and deletion.

use caulk_e2e::Helm;

use crate::cluster::{CHART, Cluster, app_states, config_maps};

/// `spec` gives the app `web`, which must make the ConfigMap `web` hold the word `COLOUR`.
fn live_and_die(cluster: &Cluster, spec: &str) {
    let painted = |colour| spec.replace("COLOUR", colour);
    cluster.apply(&painted("green")).succeeds();
    let launched = cluster.get("configmap/web");
    assert_eq!(launched["data"]["colour"], "green");
    assert_eq!(app_states(cluster), ["web succeeded"]);

    cluster.apply(&painted("green")).succeeds().says("Nothing to do");
    assert_eq!(cluster.get("configmap/web"), launched);

    cluster.apply(&painted("blue")).succeeds();
    let changed = cluster.get("configmap/web");
    assert_eq!(changed["data"]["colour"], "blue");
    assert_eq!(changed["metadata"]["uid"], launched["metadata"]["uid"]);

    cluster.run("uninstall shop --yes").succeeds().never_says("no way to be removed");
    assert_eq!(cluster.names("configmaps,secrets"), "");
    assert_eq!(app_states(cluster), [""; 0]);
    assert!(!cluster[0].exists("/var/lib/caulk/images/shop"));
}

#[test]
fn cmds() {
    let cluster = Cluster::start("life-cmds");
    cluster.build("shop:1", "APP web local://web.yaml", &[("web.yaml", &config_maps(&["web"]))]);
    let spec = "
        image: ['shop:1']
        apps:
          - appName: web
            env: [SPACE=<ns>]
            launch:
              cmds:
                - sed -i s/red/COLOUR/ web.yaml
                - kubectl apply -n $(SPACE) -f web.yaml
            delete:
              cmds: [kubectl delete -n $(SPACE) -f web.yaml]";
    live_and_die(&cluster, spec);
}

#[test]
fn shell() {
    let cluster = Cluster::start("life-shell");
    let script =
        "kubectl create configmap web --from-literal colour=$PAINT --dry-run=client -o yaml |
        kubectl apply -n <ns> -f -";
    cluster.build("shop:1", "APP web local://install.sh", &[("install.sh", script)]);
    let spec = "
        image: ['shop:1']
        apps:
          - appName: web
            launch: {shell: {envs: [PAINT=COLOUR]}}
            delete: {cmds: [kubectl delete -n <ns> configmap web]}";
    live_and_die(&cluster, spec);
}

fn helm(cluster: &Cluster) {
    cluster.build("shop:1", "APP web local://web", &CHART);
    let spec = "
        image: ['shop:1']
        apps:
          - appName: web
            launch: {helm: {namespace: <ns>, values: data.colour=COLOUR}}";
    live_and_die(cluster, spec);
}

#[test]
fn helm_3() {
    helm(&Cluster::with_helm("life-helm3", Helm::V3));
}

#[test]
fn helm_4() {
    helm(&Cluster::with_helm("life-helm4", Helm::V4));
}

fn kube(cluster: &Cluster, action: &str) {
    cluster.build("shop:1", "APP web local://web.yaml", &[("web.yaml", &config_maps(&["web"]))]);
    let spec = "
        image: ['shop:1']
        apps:
          - appName: web
            appFiles: [{filePath: web.yaml, valueType: section, values: 'data: {colour: COLOUR}'}]
            launch: {kube: [{namespace: <ns>, action: ACTION}]}";
    live_and_die(cluster, &spec.replace("ACTION", action));
}

#[test]
fn kube_apply() {
    kube(&Cluster::start("life-apply"), "apply");
}

#[test]
fn kube_create() {
    kube(&Cluster::start("life-create"), "create");
}
