//! Objects keep their identity when they pass between manifests, releases and apps.

use caulk_e2e::Helm;
use serde_json::Value;

use crate::cluster::{CHART, CLAIM, Cluster, WIDGET, WIDGET_DEFINITION, config_maps};
use crate::workstation::Workstation;

const SPACE: &str = "apiVersion: v1\nkind: Namespace\nmetadata: {name: <ns>-own}";
const BY_KUBE: &str = "kube: [{namespace: <ns>, fileNames: [plain.yaml]}]";
const BY_HELM: &str = "helm: {namespace: <ns>}";

fn launched_by(launch: &str) -> String {
    format!("image: ['shop:1']\napps: [{{appName: web, launch: {{{launch}}}}}]")
}

fn uids<const COUNT: usize>(cluster: &Cluster, objects: [&str; COUNT]) -> [Value; COUNT] {
    objects.map(|object| {
        assert!(cluster.has(object), "{object} has gone, or is going");
        cluster.uid(object)
    })
}

fn an_app_changes_between_manifests_and_a_chart(cluster: &Cluster, by_kube: &str) {
    let shared = [CLAIM, SPACE, WIDGET_DEFINITION].join("\n---\n");
    let manifest = format!("{shared}\n---\n{}", config_maps(&["web", "plain"]));
    let own = [("web/plain.yaml", &*manifest), ("web/templates/all.yaml", &shared)];
    cluster.build("shop:1", "APP web local://web", &[&CHART[..], &own].concat());
    cluster.apply(&launched_by(by_kube)).succeeds();
    let widget = cluster.caulk.write("widget.yaml", cluster.named(WIDGET));
    cluster.kubectl(&format!("create -f {}", widget.display())).succeeds();
    let objects = ["pvc/disk", "namespace/<ns>-own", "widgets.<ns>.test/knob", "configmap/web"];
    let before = uids(cluster, objects);

    for colour in ["blue", "green"] {
        let launch = format!("helm: {{namespace: <ns>, values: data.colour={colour}}}");
        cluster.apply(&launched_by(&launch)).succeeds().never_says("This removes");
        assert_eq!(cluster.get("configmap/web")["data"]["colour"], colour);
    }
    assert_eq!(
        (uids(cluster, objects), cluster.names("configmaps")),
        (before.clone(), "web".into())
    );

    let removal = cluster.named("This removes: release <ns>/web\n");
    cluster.apply(&launched_by(by_kube)).fails().says(&removal);
    cluster.run("apply --yes").succeeds();
    assert_eq!((uids(cluster, objects), cluster.names("secrets")), (before, String::new()));
    assert_eq!(cluster.get("configmap/web")["data"]["colour"], "red");

    cluster.run("uninstall shop --yes").succeeds().says("PersistentVolumeClaim");
    assert!(!cluster.has("pvc/disk") && !cluster.has("configmap/web"));
}

#[test]
fn applied_objects_survive_a_change_to_helm_4_and_back() {
    let cluster = Cluster::with_helm("move-applied", Helm::V4);
    an_app_changes_between_manifests_and_a_chart(&cluster, BY_KUBE);
}

#[test]
fn created_objects_survive_a_change_to_helm_3_and_back() {
    let cluster = Cluster::with_helm("move-created", Helm::V3);
    let by_kube = BY_KUBE.replace("fileNames", "action: create, fileNames");
    an_app_changes_between_manifests_and_a_chart(&cluster, &by_kube);
}

#[test]
fn definitions_survive_a_move_to_a_charts_crds_folder() {
    let cluster = Cluster::with_helm("move-crds", Helm::V3);
    let gadgets = WIDGET_DEFINITION.replace("idget", "adget");
    let manifest = [WIDGET_DEFINITION, &gadgets, WIDGET].join("\n---\n");
    let own = [
        ("web/plain.yaml", &*manifest),
        ("web/crds/a.yaml", WIDGET_DEFINITION),
        ("web/crds/b.yaml", &gadgets),
        ("web/templates/knob.yaml", WIDGET),
    ];
    cluster.build("shop:1", "APP web local://web", &[&CHART[..], &own].concat());
    cluster.apply(&launched_by(BY_KUBE)).succeeds();
    let objects = ["crd/widgets.<ns>.test", "crd/wadgets.<ns>.test", "widgets.<ns>.test/knob"];
    let before = uids(&cluster, objects);
    cluster.apply(&launched_by(BY_HELM)).succeeds();
    assert_eq!(uids(&cluster, objects), before);
}

fn a_release_goes_only_after_its_successor_is_installed(cluster: &Cluster) {
    let own = [("web/templates/claim.yaml", CLAIM)];
    cluster.build("shop:1", "APP web local://web", &[&CHART[..], &own].concat());
    cluster.apply(&launched_by(BY_HELM)).succeeds();
    let objects = ["pvc/disk", "configmap/web"];
    let before = uids(cluster, objects);

    let mistyped = launched_by("helm: {namespace: <ns>-typo}");
    let refusal = cluster.apply(&mistyped).fails().says("needs a yes");
    refusal.says(&cluster.named("release <ns>/web, PersistentVolumeClaim <ns>/disk"));
    cluster.apply_yes(&mistyped).fails().says("not found");
    assert_eq!(uids(cluster, objects), before);
    cluster.apply(&launched_by(BY_HELM)).succeeds();

    let renamed = cluster.apply_yes(&launched_by("helm: {namespace: <ns>, chartName: next}"));
    renamed.succeeds().says(&cluster.named("This removes: release <ns>/web\n"));
    assert_eq!(uids(cluster, ["pvc/disk"])[0], before[0]);
    assert_eq!(cluster.names("configmaps,secrets"), "next sh.helm.release.v1.next.v1");
    cluster.run("uninstall shop --yes").succeeds();
    assert!(!cluster.has("pvc/disk"));
}

#[test]
fn a_release_of_helm_3_goes_only_after_its_successor_is_installed() {
    a_release_goes_only_after_its_successor_is_installed(&Cluster::with_helm(
        "move-release3",
        Helm::V3,
    ));
}

#[test]
fn a_release_of_helm_4_goes_only_after_its_successor_is_installed() {
    a_release_goes_only_after_its_successor_is_installed(&Cluster::with_helm(
        "move-release4",
        Helm::V4,
    ));
}

#[test]
fn a_release_stays_when_its_namespace_is_only_spelt_out() {
    let station = Workstation::start("move-spelt", Helm::V4);
    for launch in ["{}", "{namespace: <ns>}", "{}"] {
        let apps = format!("- {{appName: web, launch: {{helm: {launch}}}}}");
        station.want("APP web local://web", &CHART, &apps);
        station.run("apply").succeeds();
        assert_eq!(station.config_maps()[0], "web");
    }
}

#[test]
fn a_claim_survives_moves_between_apps_of_every_kind() {
    let cluster = Cluster::start("move-apps");
    let give_to = |holder: &str| {
        let held = |app: &str| if app == holder { CLAIM.to_owned() } else { config_maps(&[app]) };
        let files = [
            ("a/Chart.yaml", CHART[0].1),
            ("a/templates/all.yaml", &held("a")),
            ("b.yaml", &held("b")),
            ("c/Chart.yaml", CHART[0].1),
            ("c/templates/all.yaml", &held("c")),
            ("d.yaml", &held("d")),
        ];
        let lines = "APP a local://a\nAPP b local://b.yaml\nAPP c local://c\nAPP d local://d.yaml";
        cluster.build("shop:1", lines, &files);
        cluster.clusterfile(&cluster.named(
            "
            image: ['shop:1']
            apps:
              - {appName: a, launch: {helm: {namespace: <ns>}}}
              - {appName: b, launch: {kube: [{namespace: <ns>}]}}
              - {appName: c, launch: {helm: {namespace: <ns>}}}
              - {appName: d, launch: {kube: [{namespace: <ns>, action: create}]}}",
        ));
    };
    give_to("a");
    cluster.run("apply").succeeds();
    let before = uids(&cluster, ["pvc/disk"]);
    for holder in ["c", "a", "b", "c", "b", "a", "d", "b"] {
        give_to(holder);
        cluster.run("apply").succeeds();
        assert_eq!(uids(&cluster, ["pvc/disk"]), before, "moved to {holder}");
    }
    cluster.run("uninstall --app b --yes").succeeds();
    assert!(!cluster.has("pvc/disk"));
}

#[test]
fn an_object_is_still_caulks_when_a_run_fails_between_its_two_holders() {
    let cluster = Cluster::start("move-halted");
    let apply = |first: &str, last: &str, gate: &str| {
        let files = [("a.yaml", &*config_maps(&[first])), ("c.yaml", &config_maps(&[last]))];
        cluster.build(
            "shop:1",
            "APP a local://a.yaml\nAPP b local://a.yaml\nAPP c local://c.yaml",
            &files,
        );
        let kube = "launch: {kube: [{namespace: <ns>}]}";
        let gate = format!("launch: {{cmds: ['{gate}']}}");
        cluster.apply(&format!(
            "image: ['shop:1']\napps: [{{appName: a, {kube}}}, {{appName: b, {gate}}}, {{appName: c, {kube}}}]"
        ))
    };
    apply("moved", "c", "true").succeeds();
    apply("a", "moved", "false").fails();
    apply("a", "moved", "true").succeeds();
    cluster.run("uninstall shop --yes").succeeds();
    assert_eq!(cluster.names("configmaps"), "");
}

#[test]
fn an_atomic_release_that_fails_leaves_what_it_took_over() {
    let cluster = Cluster::with_helm("move-atomic", Helm::V3);
    // With no controllers, the claim never becomes ready.
    let helmfile = "releases: [{name: db, namespace: <ns>, chart: ./db, atomic: true, timeout: 1}]";
    let files = [
        ("web/helmfile.yaml", helmfile),
        ("web/db/Chart.yaml", CHART[0].1),
        ("web/db/templates/claim.yaml", CLAIM),
        ("web/plain.yaml", CLAIM),
    ];
    cluster.build("shop:1", "APP web local://web", &files);
    cluster.apply(&launched_by(BY_KUBE)).succeeds();
    let before = uids(&cluster, ["pvc/disk"]);
    cluster.apply(&launched_by("helmfile: {}")).fails().says("deadline exceeded");
    cluster.apply_yes(&launched_by(BY_KUBE)).succeeds();
    assert_eq!((uids(&cluster, ["pvc/disk"]), cluster.names("secrets")), (before, String::new()));
}

#[test]
fn a_launch_that_caulk_0_1_left_after_its_pruning_resumes_at_the_next_line() {
    /// Of the attempt that caulk 0.1 records for the second launch below, in which it prunes first.
    const FINGERPRINT: &str = "v1:67504b57e4c184bc45cab3abcac27de9b15d5d8f42c870bb85f8a31843322995";
    let station = Workstation::start("move-resumed", Helm::V4);
    let manifest = config_maps(&["plain"]);
    let files = [&CHART[..], &[("web/plain.yaml", &manifest)]].concat();
    let want = |launch: &str| {
        station.want(
            "APP web local://web",
            &files,
            &format!("- {{appName: web, launch: {{{launch}}}}}"),
        );
    };
    want(BY_KUBE);
    station.run("apply").succeeds();
    want("helm: {namespace: <ns>-later}");
    station.run("apply").fails();
    station.edit_record(|record| {
        let steps = record["steps"].as_array_mut().expect("steps").iter_mut();
        let mut attempts = steps.filter_map(|step| step["state"].get_mut("attempt"));
        let attempt = attempts.next().expect("an attempt");
        (attempt["fingerprint"], attempt["linesDone"]) = (FINGERPRINT.into(), 1.into());
    });

    station.kubectl("create namespace <ns>-later");
    station.run("plan -v").succeeds().prints("(resumed)");
    station.run("apply").succeeds().says("helm upgrade").never_says("delete ConfigMap");
    station.kubectl("get configmap web --namespace <ns>-later");
}
