//! Objects that were deleted or changed since their launch are shown, and put back.

use caulk_e2e::Helm;
use serde_json::json;

use crate::cluster::{CHART, Cluster, DEPLOYMENT, JOB, NO_IMAGES, config_maps};

const SECRET: &str =
    "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {word: open-sesame}\n";
const KUBE: &str = "
    image: [shop:1]
    apps: [{appName: web, launch: {kube: [{namespace: <ns>}]}}]";

#[test]
fn a_manifests_objects_are_put_back_and_what_is_not_the_apps_is_left_alone() {
    let cluster = Cluster::start("drift-kube");
    // So many are listed, and not asked for by name.
    let maps = config_maps(&["a", "b", "c", "d", "e", "f", "g", "h", "i"]);
    let all = [&maps, SECRET, DEPLOYMENT, JOB].join("\n---\n");
    cluster.build("shop:1", "APP web local://web", &[("web/all.yaml", &all), NO_IMAGES]);
    cluster.apply(KUBE).succeeds();
    cluster.kubectl("delete job/migrate").succeeds();
    cluster.kubectl("label deployment/web team=ours").succeeds();
    // This stands in for an autoscaler, under the name that the real one has.
    let scale =
        r#"--subresource scale --field-manager kube-controller-manager -p {"spec":{"replicas":4}}"#;
    cluster.kubectl(&format!("patch deployment/web {scale}")).succeeds();
    cluster.run("plan --check").succeeds();

    cluster.kubectl("delete configmap/b").succeeds();
    cluster.kubectl("set image deployment/web web=a.example/web:hotfix").succeeds();
    cluster.kubectl(r#"patch secret/login -p {"stringData":{"word":"let-me-in"}}"#).succeeds();
    let plan = cluster.run("plan --check");
    assert_eq!(plan.code, Some(3), "{}", plan.stderr);
    for shown in [
        "ConfigMap drift-kube/b is missing",
        "-a.example/web:hotfix",
        "+a.example/web:1",
        "data.word",
    ] {
        assert!(plan.stdout.contains(shown), "{shown} is not in {}", plan.stdout);
    }
    for secret in ["open-sesame", "let-me-in", "b3Blbi1zZXNhbWU", "bGV0LW1lLWlu"] {
        assert!(!plan.stdout.contains(secret), "{}", plan.stdout);
    }

    cluster.run("apply").succeeds();
    let web = cluster.get("deployment/web");
    assert_eq!(web["spec"]["template"]["spec"]["containers"][0]["image"], "a.example/web:1");
    assert_eq!(
        json!([web["spec"]["replicas"], web["metadata"]["labels"]["team"]]),
        json!([4, "ours"])
    );
    assert_eq!(cluster.get("secret/login")["data"]["word"], "b3Blbi1zZXNhbWU=");
    assert!(cluster.has("configmap/b") && !cluster.has("job/migrate"));
    cluster.run("plan --check").succeeds();
}

fn a_charts_objects_and_its_release_are_put_back(namespace: &'static str, helm: Helm) {
    let cluster = Cluster::with_helm(namespace, helm);
    let spec = |colour: &str| {
        let launch = format!("{{helm: {{namespace: <ns>, values: data.colour={colour}}}}}");
        format!("image: [shop:1]\napps: [{{appName: web, launch: {launch}}}]")
    };
    let colour = || cluster.get("configmap/web")["data"]["colour"].take();
    cluster.build("shop:1", "APP web local://web", &CHART);
    cluster.apply(&spec("blue")).succeeds();
    for damage in [
        "delete configmap/web",
        r#"patch configmap/web -p {"data":{"colour":"grey"}}"#,
        "delete configmap,secret --all",
    ] {
        cluster.kubectl(damage).succeeds();
        cluster.run("apply").succeeds();
        assert_eq!(colour(), "blue", "{damage}");
    }
    // helm still takes an object that was made again for its own.
    cluster.kubectl("delete configmap/web").succeeds();
    cluster.run("apply").succeeds();
    cluster.apply(&spec("green")).succeeds();
    assert_eq!(colour(), "green");
}

#[test]
fn helm_3s_objects_are_put_back() {
    a_charts_objects_and_its_release_are_put_back("drift-helm3", Helm::V3);
}

#[test]
fn helm_4s_objects_are_put_back() {
    a_charts_objects_and_its_release_are_put_back("drift-helm4", Helm::V4);
}

#[test]
fn what_a_run_itself_has_changed_is_no_drift_and_does_not_hide_any() {
    let cluster = Cluster::start("drift-own");
    cluster.build("shop:1", "APP web local://web", &[("web/a.yaml", &config_maps(&["a", "b"]))]);
    let patch = r#"kubectl --namespace <ns> patch configmap/a -p '{"data":{"colour":"tuned"}}'"#;
    cluster.build("tune:1", "COPY tune .\nCMD [\"sh tune\"]", &[("tune", patch)]);
    cluster.apply(KUBE).succeeds();
    cluster.kubectl(r#"patch configmap/b -p {"data":{"colour":"grey"}}"#).succeeds();
    cluster.run("run tune:1").succeeds();

    cluster.run("apply").succeeds();
    let colours =
        ["a", "b"].map(|name| cluster.get(&format!("configmap/{name}"))["data"]["colour"].take());
    assert_eq!(colours, ["tuned", "red"]);
}
