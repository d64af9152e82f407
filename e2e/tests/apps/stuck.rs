//! Launches that helm or kubectl alone would not get through.

use std::fs;

use caulk_e2e::{ApiServer, Helm, HostSpec, Outcome, Site, wait_until};
use serde_json::json;

use crate::cluster::{CHART, CLAIM, Cluster, WIDGET, WIDGET_DEFINITION, config_maps};

const KUBE: &str = "image: ['shop:1']\napps: [{appName: web, launch: {kube: [{namespace: <ns>}]}}]";

/// A release that is named as its namespace, since caulk looks for its name among processes.
fn helm(fields: &str) -> String {
    let launch = format!("{{helm: {{chartName: <ns>, namespace: <ns>, {fields}}}}}");
    format!("image: ['shop:1']\napps: [{{appName: web, launch: {launch}}}]")
}

/// The Jobs' container images do not exist, so they are left out.
fn build(cluster: &Cluster, files: &[(&str, &str)]) {
    cluster.caulk.write("image/Kubefile", "FROM scratch\nAPP web local://web");
    for (name, text) in files {
        cluster.caulk.write(&format!("image/{name}"), cluster.named(text));
    }
    cluster.run("build --save-image=false -t shop:1 image").succeeds();
    fs::remove_dir_all(cluster.caulk.home().join("image")).expect("a removed folder");
}

fn build_chart(cluster: &Cluster, more: &[(&str, &str)]) {
    build(cluster, &[&CHART, more].concat());
}

fn job(name: &str, image: &str) -> String {
    let pod = json!({"restartPolicy": "Never", "containers": [{"name": "main", "image": image}]});
    let spec = json!({"template": {"spec": pod}});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": {"name": name}, "spec": spec})
        .to_string()
}

fn image_of(cluster: &Cluster, job: &str) -> serde_json::Value {
    cluster.get(job)["spec"]["template"]["spec"]["containers"][0]["image"].take()
}

/// The status of each revision, in order and joined by spaces.
fn revisions(cluster: &Cluster) -> String {
    cluster.kubectl("get secrets -o jsonpath={.items[*].metadata.labels.status}").succeeds().stdout
}

fn kill_helm_once_pending(cluster: &Cluster) {
    wait_until("helm waits for the claim", || {
        revisions(cluster).contains("pending") && cluster.has("pvc/disk")
    });
    cluster[0].sh(r#"for name in $(grep -lx helm /proc/[0-9]*/comm); do
        pid=${name%/comm}; kill -KILL "${pid#/proc/}"; done"#);
}

/// Starts an upgrade by hand, which waits for a claim that is never bound.
fn start_another_helm(cluster: &Cluster, timeout: &str) {
    cluster[0].write("/srv/chart/Chart.yaml", CHART[0].1);
    cluster[0].write("/srv/chart/templates/claim.yaml", CLAIM);
    cluster[0].sh(&cluster.named(&format!(
        "setsid helm upgrade <ns> /srv/chart --namespace <ns> --wait --timeout {timeout} \
         --kubeconfig /etc/kubernetes/admin.conf </dev/null >/dev/null 2>&1 &"
    )));
    wait_until("the upgrade has begun", || revisions(cluster).ends_with("pending-upgrade"));
}

fn apply_within(cluster: &Cluster, spec: &str, timeout: &str) -> Outcome {
    cluster.clusterfile(&cluster.named(spec));
    cluster.run(&format!("apply --timeout {timeout}"))
}

#[test]
fn an_upgrade_goes_on_when_its_host_is_back_from_a_power_cut() {
    let cluster = &Cluster::at(Site::of(&[HostSpec::systemd()]), "power-cut", Helm::V4);
    build_chart(cluster, &[]);
    cluster.apply(&helm("")).succeeds();
    build_chart(cluster, &[("web/templates/claim.yaml", CLAIM)]);
    cluster.clusterfile(&cluster.named(&helm("wait: true")));
    let running = cluster.spawn("apply --reconnect-for 3m");
    wait_until("helm waits for the claim", || cluster.has("pvc/disk"));
    cluster.hosts.power_off(0);
    assert_eq!(revisions(cluster), "deployed pending-upgrade");
    let disk = cluster.uid("pvc/disk");
    let bound = json!({"status": {"phase": "Bound"}});
    cluster.kubectl(&format!("patch pvc/disk --subresource=status -p {bound}")).succeeds();
    cluster.hosts.power_on(0);

    running.finish().succeeds().says("marking revision 2 failed");
    assert_eq!(revisions(cluster), "superseded failed deployed");
    assert_eq!(cluster.uid("pvc/disk"), disk);
}

#[test]
fn a_revision_is_recovered_at_once_if_it_is_caulks_and_else_once_it_is_old() {
    let cluster = &Cluster::with_helm("cut-off", Helm::V3);
    build_chart(cluster, &[("web/templates/claim.yaml", CLAIM)]);
    cluster.clusterfile(&cluster.named(&helm("wait: true")));
    let running = cluster.spawn("apply");
    kill_helm_once_pending(cluster);
    running.finish().fails();
    assert_eq!(revisions(cluster), "pending-install");
    let disk = cluster.uid("pvc/disk");

    cluster.apply(&helm("")).succeeds().says("marking revision 1 failed");
    assert!(revisions(cluster).ends_with(" deployed"));
    assert_eq!(cluster.uid("pvc/disk"), disk);

    // It inherits the label of caulk's revision, and with its helm gone could be running anywhere.
    start_another_helm(cluster, "5m");
    kill_helm_once_pending(cluster);
    let blue = helm("values: data.colour=blue");
    apply_within(cluster, &blue, "1s").fails().says("another helm may be at work");
    assert!(revisions(cluster).ends_with("pending-upgrade"));

    cluster[0].sh(&cluster.named(
        r#"revision='secret/sh.helm.release.v1.<ns>.v3 -n <ns> --kubeconfig /etc/kubernetes/admin.conf'
        old=$(kubectl get $revision -o 'jsonpath={.data.release}' | base64 -d | base64 -d | gzip -d |
            sed 's/"last_deployed":"..../"last_deployed":"2020/' | gzip | base64 -w0 | base64 -w0)
        kubectl patch $revision -p "{\"data\": {\"release\": \"$old\"}}""#,
    ));
    cluster.apply(&blue).succeeds().says("marking revision 3 failed");
    assert_eq!(cluster.get("configmap/<ns>")["data"]["colour"], "blue");

    start_another_helm(cluster, "6s");
    cluster.apply(&helm("")).succeeds().never_says("marking revision");
    assert!(revisions(cluster).ends_with("failed deployed"));
}

fn definition(fields: &str) -> String {
    WIDGET_DEFINITION.replace("{type: object}", &format!("{{type: object, properties: {fields}}}"))
}

fn a_chart_is_upgraded_whole(cluster: &Cluster) {
    let gadgets = WIDGET_DEFINITION.replace("Widget", "Gadget").replace("widget", "gadget");
    let unwanted = gadgets.replace("adget", "izmo");
    let chart = "{apiVersion: v2, name: web, version: 1.0.0,
        dependencies: [{name: part, version: 1.0.0, condition: part.enabled}]}";
    let build = |fields: &str, image: &str, more: &[(&str, &str)]| {
        let files = [
            ("web/Chart.yaml", chart),
            ("web/values.yaml", "{data: {colour: red}, part: {enabled: false}}"),
            ("web/values.schema.json", r#"{"$ref": "http://127.0.0.1:1/schema.json"}"#),
            CHART[2],
            ("web/charts/part/Chart.yaml", "{apiVersion: v2, name: part, version: 1.0.0}"),
            ("web/charts/part/crds/gizmos.yaml", &unwanted),
            ("web/crds/widgets.yaml", &definition(fields)),
            ("web/templates/widget.yaml", WIDGET),
            ("web/templates/job.yaml", &job("migrate", image)),
        ];
        build(cluster, &[&files, more].concat());
    };
    let has_field = |name: &str| {
        let version = &cluster.get("crd/widgets.<ns>.test")["spec"]["versions"][0];
        version["schema"]["openAPIV3Schema"]["properties"][name].is_object()
    };
    build("{size: {type: string}}", "migrate:1", &[]);
    cluster.apply(&helm("")).succeeds().says("the values are not checked");
    cluster.kubectl(r#"patch configmap/<ns> -p {"data":{"colour":"green"}}"#).succeeds();

    let gadget = WIDGET.replace("Widget", "Gadget");
    let more = [("web/crds/gadgets.yaml", &*gadgets), ("web/templates/gadget.yaml", &gadget)];
    build("{size: {type: string}, shape: {type: string}}", "migrate:2", &more);
    cluster.apply(&helm("values: data.colour=blue")).succeeds().says("made anew");
    assert_eq!(revisions(cluster), "superseded deployed");
    assert_eq!(cluster.get("configmap/<ns>")["data"]["colour"], "blue");
    assert_eq!(image_of(cluster, "job/migrate"), "migrate:2");
    assert!(has_field("shape"));
    assert_eq!(cluster.names("gadgets.<ns>.test"), "knob");
    assert!(!cluster.has("crd/gizmos.<ns>.test"));

    let unchanged = cluster.uid("job/migrate");
    build("{shape: {type: string}}", "migrate:2", &more);
    cluster.apply(&helm("")).fails().says("fields of CustomResourceDefinition widgets.");
    cluster.apply(&helm("skipCRDs: true")).succeeds();
    assert!(has_field("size"));
    assert_eq!(cluster.uid("job/migrate"), unchanged);
}

#[test]
fn a_chart_is_upgraded_whole_by_helm_4() {
    a_chart_is_upgraded_whole(&Cluster::with_helm("whole4", Helm::V4));
}

#[test]
fn a_chart_is_upgraded_whole_by_helm_3_and_then_by_helm_4() {
    let cluster = Cluster::with_helm("whole3", Helm::V3);
    a_chart_is_upgraded_whole(&cluster);
    ApiServer::shared().equip(&cluster.hosts, &cluster[0], Helm::V4);
    cluster.apply_yes(&helm("")).succeeds().says("applying the chart's crds");
}

#[test]
fn large_objects_are_applied_and_still_lose_their_fields() {
    let cluster = Cluster::start("large");
    let launch = |large: serde_json::Value, small: serde_json::Value| {
        let document = |(name, data)| {
            let metadata = json!({"name": name});
            json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})
                .to_string()
        };
        let manifest = [("large", &large), ("small", &small)].map(document).join("\n---\n");
        build(&cluster, &[("web/all.yaml", &format!("---\n{manifest}"))]);
        cluster.apply(KUBE).succeeds();
        assert!(cluster.get("configmap/large")["data"] == large);
        assert_eq!(cluster.get("configmap/small")["data"], small);
    };
    launch(json!({"old": "a"}), json!({"old": "a", "kept": "a"}));
    // kubectl's copy takes six bytes for each of these.
    launch(json!({"text": "<".repeat(50_000)}), json!({"kept": "a", "new": "a"}));
    cluster.kubectl(r#"patch configmap/small -p {"data":{"kept":"theirs"}}"#).succeeds();
    launch(json!({"new": "a"}), json!({"kept": "b"}));
}

#[test]
fn a_changed_job_is_made_anew_if_it_is_caulks_and_is_not_running() {
    let cluster = Cluster::start("changed-job");
    let launch = |name: &str, image: &str| {
        build(&cluster, &[("web/job.json", &job(name, image))]);
        apply_within(&cluster, KUBE, "5s")
    };
    let set_ready = |pods: u8| {
        let status = json!({"status": {"active": 1, "ready": pods}});
        cluster.kubectl(&format!("patch job/own --subresource=status -p {status}")).succeeds();
    };
    launch("own", "migrate:1").succeeds();
    set_ready(1);
    launch("own", "migrate:2").fails().says("the old one is still running");
    set_ready(0);
    launch("own", "migrate:2").succeeds();
    assert_eq!(image_of(&cluster, "job/own"), "migrate:2");

    cluster.kubectl("create job theirs --image=migrate:1").succeeds();
    launch("theirs", "migrate:2").fails().says("not made anew, since caulk did not make it");
    assert_eq!(image_of(&cluster, "job/theirs"), "migrate:1");
}

#[test]
fn a_webhook_is_waited_for_within_a_bound() {
    let cluster = Cluster::start("late-webhook");
    let webhook = "
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: <ns>}
webhooks:
  - name: late.caulk.test
    clientConfig: {url: 'https://127.0.0.1:1'}
    sideEffects: None
    admissionReviewVersions: [v1]
    namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: <ns>}}
    rules: [{apiGroups: [''], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]";
    let file = cluster.caulk.write("webhook.yaml", cluster.named(webhook));
    cluster.kubectl(&format!("create --filename {}", file.display())).succeeds();
    wait_until("the webhook is in force", || {
        cluster.kubectl("create configmap probe --dry-run=server").code != Some(0)
    });
    build(&cluster, &[("web/a.yaml", &config_maps(&["a"]))]);
    apply_within(&cluster, KUBE, "3s").fails().says("waiting for up to 3 s");

    let outputs = || cluster[0].sh("grep -rl 'failed calling webhook' /var/lib/caulk | wc -l");
    let before = outputs();
    let running = cluster.spawn("apply").wait_until("a try has failed", || outputs() != before);
    cluster.kubectl("delete validatingwebhookconfiguration <ns>").succeeds();
    running.finish().succeeds().says("a webhook does not answer yet");
    assert_eq!(cluster.names("configmaps"), "a");
}

#[test]
fn a_missing_tool_is_named_unless_an_earlier_image_may_bring_it() {
    let site = Site::start(1);
    let manifest = config_maps(&["a"]);
    let files = [&CHART[..], &[("plain.yaml", &manifest)]].concat();
    site.caulk.build(
        "shop:1",
        "FROM scratch\nAPP web local://web\nAPP plain local://plain.yaml",
        &files,
    );
    site.image("tools:1", "CMD ./probe tools");
    site.clusterfile("image: ['shop:1']");
    site.run("plan").succeeds().says("has no helm, which the app web needs");
    site.run("apply").fails().says("has no kubectl, which the app plain needs");
    assert!(!site[0].exists("/var/lib/caulk"));

    site.clusterfile("image: ['tools:1', 'shop:1']");
    site.run("plan").succeeds().never_says("has no");
}
