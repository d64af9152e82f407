//! The fields of `launch.helm`, under helm 3 and 4.

use caulk_e2e::Helm;
use serde_json::json;

use crate::cluster::{CHART, CLAIM, Cluster, WIDGET_DEFINITION, app_states};

const HOOK: &str = "
apiVersion: v1
kind: ConfigMap
metadata:
  name: hook
  annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}";

fn build_chart(cluster: &Cluster, more: &[(&str, &str)]) {
    cluster.build("shop:1", "APP web local://web", &[&CHART, more].concat());
}

fn launched_with(fields: &str) -> String {
    format!("image: ['shop:1']\napps: [{{appName: web, launch: {{helm: {{{fields}}}}}}}]")
}

fn values_are_layered(cluster: &Cluster) {
    build_chart(cluster, &[("web/a,b.yaml", "data: {file: file, url: file, set: file}")]);
    cluster[0].write("/srv/www/far.yaml", "data: {url: url, set: url}");
    cluster[0].sh("busybox httpd -p 127.0.0.1:8080 -h /srv/www >/dev/null 2>&1");

    let fields = r#"namespace: <ns>, valueFiles: ['a,b.yaml', 'http://127.0.0.1:8080/far.yaml'],
        values: 'data.set=set,data.odd=$(id) `id`; "a"\,b'"#;
    cluster.apply(&launched_with(fields)).succeeds();
    let odd = r#"$(id) `id`; "a",b"#;
    assert_eq!(
        cluster.get("configmap/web")["data"],
        json!({"colour": "red", "file": "file", "url": "url", "set": "set", "odd": odd})
    );

    cluster.apply(&launched_with("namespace: <ns>")).succeeds();
    assert_eq!(cluster.get("configmap/web")["data"], json!({"colour": "red"}));
}

fn a_release_is_named_and_placed(cluster: &Cluster) {
    build_chart(cluster, &[]);
    cluster.apply(&launched_with("namespace: <ns>-new")).fails().says("not found");

    let fields = "namespace: <ns>-new, createNamespace: true, chartName: front";
    cluster.apply(&launched_with(fields)).succeeds();
    assert_eq!(cluster.names("configmaps -n <ns>-new"), "front");

    cluster.apply_yes(&launched_with("namespace: <ns>")).succeeds();
    assert_eq!(cluster.names("configmaps,secrets -n <ns>-new"), "");
    assert_eq!(cluster.names("configmaps"), "web");
}

fn hooks_and_crds_can_be_left_out(cluster: &Cluster) {
    let more = [("web/templates/hook.yaml", HOOK), ("web/crds/widget.yaml", WIDGET_DEFINITION)];
    build_chart(cluster, &more);
    cluster.apply(&launched_with("namespace: <ns>, disableHooks: true, skipCRDs: true")).succeeds();
    assert_eq!(cluster.names("configmaps"), "web");
    assert!(cluster.find("crd/widgets.<ns>.test").is_null());

    // helm makes CRDs only for a new release.
    cluster.apply_yes(&launched_with("namespace: <ns>, chartName: next")).succeeds();
    assert_eq!(cluster.names("configmaps"), "hook next");
    assert!(cluster.find("crd/widgets.<ns>.test").is_object());
}

/// `waiting` is what helm logs before the length of its wait.
fn waiting_ends_at_the_timeout(cluster: &Cluster, waiting: &str) {
    build_chart(cluster, &[("web/templates/claim.yaml", CLAIM)]);
    for (written, read) in [("1s", "1s"), ("1500000000", "1.5s")] {
        let spec = launched_with(&format!("namespace: <ns>, wait: true, timeout: {written}"));
        let outcome = cluster.apply(&format!("{spec}\nenv: [HELM_DEBUG=true]"));
        outcome.fails().says(&format!("{waiting}{read}"));
        assert_eq!(app_states(cluster), ["web failed"]);
    }

    cluster.apply(&launched_with("namespace: <ns>, timeout: 1s")).succeeds();
    assert_eq!(app_states(cluster), ["web succeeded"]);
}

#[test]
fn values_are_layered_by_helm_3() {
    values_are_layered(&Cluster::with_helm("values3", Helm::V3));
}

#[test]
fn values_are_layered_by_helm_4() {
    values_are_layered(&Cluster::with_helm("values4", Helm::V4));
}

#[test]
fn a_release_is_named_and_placed_by_helm_3() {
    a_release_is_named_and_placed(&Cluster::with_helm("placed3", Helm::V3));
}

#[test]
fn a_release_is_named_and_placed_by_helm_4() {
    a_release_is_named_and_placed(&Cluster::with_helm("placed4", Helm::V4));
}

#[test]
fn hooks_and_crds_can_be_left_out_of_helm_3() {
    hooks_and_crds_can_be_left_out(&Cluster::with_helm("hooks3", Helm::V3));
}

#[test]
fn hooks_and_crds_can_be_left_out_of_helm_4() {
    hooks_and_crds_can_be_left_out(&Cluster::with_helm("hooks4", Helm::V4));
}

#[test]
fn waiting_ends_at_the_timeout_in_helm_3() {
    waiting_ends_at_the_timeout(&Cluster::with_helm("wait3", Helm::V3), "with timeout of ");
}

#[test]
fn waiting_ends_at_the_timeout_in_helm_4() {
    waiting_ends_at_the_timeout(&Cluster::with_helm("wait4", Helm::V4), " timeout=");
}
