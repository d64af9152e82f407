//! Kustomizations in `launch.kube`, on a host that has no kustomize.

use serde_json::json;

use crate::cluster::{Cluster, config_maps};
use crate::local::Local;

const OVERLAY: &str = "
resources: [../base]
namePrefix: site-
configMapGenerator: [{name: settings, envs: [settings.env]}]
secretGenerator: [{name: login, literals: [user=hush], options: {disableNameSuffixHash: true}}]";

#[test]
fn an_overlay_is_rendered_built_pruned_and_deleted() {
    let cluster = Cluster::start("kustomize-overlay");
    let files = [
        ("web/base/kustomization.yaml", "resources: [maps.yaml]"),
        ("web/base/maps.yaml", &*config_maps(&["a"])),
        ("web/site/kustomization.yaml", OVERLAY),
        ("web/site/settings.env.tmpl", "REGION={{ .REGION }}"),
    ];
    cluster.build("shop:1", "APP web local://web", &files);
    let spec = |region: &str| {
        let launch = "{kube: [{directory: site, namespace: <ns>}]}";
        format!(
            "image: ['shop:1']\napps: [{{appName: web, env: [REGION={region}], launch: {launch}}}]"
        )
    };
    let settings = || {
        let names = cluster.names("configmaps");
        let name = names.strip_prefix("site-a ").expect("the base's object, and one more");
        cluster.get(&format!("configmap/{name}"))["data"].take()
    };
    cluster.apply(&spec("eu")).succeeds();
    assert_eq!(settings(), json!({"REGION": "eu"}));
    let kept = cluster.uid("configmap/site-a");
    cluster.run("plan --check").succeeds();

    // The hash in its name changes, so the old ConfigMap must go.
    cluster.clusterfile(&spec("us").replace("<ns>", "kustomize-overlay"));
    let plan = cluster.run("plan -v").succeeds().prints("file site/kustomization.built");
    plan.prints("-  REGION: eu").prints("+  REGION: us").never_says("aHVzaA");
    cluster.apply_yes(&spec("us")).succeeds();
    assert_eq!(settings(), json!({"REGION": "us"}));
    assert_eq!(cluster.uid("configmap/site-a"), kept);

    cluster.run("uninstall shop --yes").succeeds();
    assert_eq!(cluster.names("configmaps,secrets"), "");
}

#[test]
fn an_app_that_is_a_kustomization_needs_no_launch() {
    let cluster = Cluster::start("kustomize-plain");
    let kustomization = "namespace: <ns>\nresources: [a.yaml]\nconfigMapGenerator:
      [{name: notes, files: [notes.txt], options: {disableNameSuffixHash: true}}]";
    let files = [
        ("web/kustomization.yaml", kustomization),
        ("web/a.yaml", &config_maps(&["a"])),
        ("web/unused.yaml", &config_maps(&["unused"])),
        ("web/notes.txt", "text"),
    ];
    cluster.build("shop:1", "APP web local://web", &files);
    cluster.apply("image: ['shop:1']").succeeds();
    assert_eq!(cluster.names("configmaps"), "a notes");
}

#[test]
fn what_cannot_be_built_is_refused_in_the_plan() {
    let cases = [
        ("kustomization.yaml", "resources:\n- gone.yaml", "kustomization.yaml:2"),
        ("kustomization.yaml", "resources: [../../../other]", "outside the app's folder"),
        ("kustomization.yaml", "resources: ['http://127.0.0.1:1/a/b']", "localize"),
        ("kustomization.yaml", "helmCharts: [{name: a}]", "put its output in the image"),
        ("north/kustomization.yaml", "resources: []", "choose from: north"),
    ];
    for (name, text, words) in cases {
        let local = Local::with_app(&[(&format!("web/{name}"), text)]);
        local.apply("apps: [{appName: web, launch: {kube: [{}]}}]").fails().says(words);
    }
}
