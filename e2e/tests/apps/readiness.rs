//! A run ends by waiting for its apps, and `status` says how they stand now.
//!
//! The API server has no controllers and no kubelet. These tests write the status that those would,
//! and `kubernetes_small` has the real ones.

use std::thread;

use caulk_e2e::wait_until;
use serde_json::Value;

use crate::cluster::{Cluster, DEPLOYMENT, JOB, NO_IMAGES, app_states, config_maps};

const ROLLED_OUT: &str = r#"{"observedGeneration":1,"replicas":1,"updatedReplicas":1,"readyReplicas":1,"availableReplicas":1}"#;

fn start(namespace: &'static str, manifest: &str) -> Cluster {
    let cluster = Cluster::start(namespace);
    cluster.caulk.wait_for_apps();
    cluster.build("shop:1", "APP web local://web", &[("web/all.yaml", manifest), NO_IMAGES]);
    cluster
}

fn spec(ready: &str) -> String {
    let launch = "{kube: [{namespace: <ns>}]}";
    format!("image: [shop:1]\napps: [{{appName: web, launch: {launch}, ready: {{{ready}}}}}]")
}

fn set_status(cluster: &Cluster, object: &str, status: &str) {
    let patch = format!(r#"--subresource status --type merge -p {{"status":{status}}}"#);
    cluster.kubectl(&format!("patch {object} {patch}")).succeeds();
}

/// The exit status of `status --check`, and each app's health.
fn health(cluster: &Cluster) -> (Option<i32>, Vec<Value>) {
    let status = cluster.run("status --check -o json");
    let apps = status.json()["apps"].take();
    (status.code, apps.as_array().expect("apps").iter().map(|it| it["health"].clone()).collect())
}

#[test]
fn an_app_that_is_not_ready_fails_the_run_and_the_next_one_waits_again() {
    let pod = "apiVersion: v1\nkind: Pod\nmetadata: {name: web-1, labels: {app: web}}\n\
               spec: {containers: [{name: web, image: 'a.example/web:1'}]}";
    let cluster = start("ready-wait", DEPLOYMENT);
    let file = cluster.caulk.write("pod.yaml", pod);
    cluster.kubectl(&format!("create -f {}", file.display())).succeeds();
    let unpulled = r#"{"containerStatuses":[{"name":"web","image":"a.example/web:1","imageID":"","ready":false,
        "restartCount":0,"state":{"waiting":{"reason":"ImagePullBackOff"}}}]}"#;
    set_status(&cluster, "pod/web-1", &unpulled.replace(['\n', ' '], ""));

    let failed = cluster.apply(&spec("timeout: 1s"));
    assert_eq!(failed.code, Some(1), "{}", failed.stderr);
    for shown in [
        "the app web is not ready",
        "Deployment ready-wait/web",
        "a.example/web:1: ImagePullBackOff",
    ] {
        assert!(failed.stderr.contains(shown), "{shown} is not in {}", failed.stderr);
    }
    assert_eq!(app_states(&cluster), ["web failed"]);
    assert_eq!(health(&cluster), (Some(3), vec!["unhealthy".into()]));
    cluster.run("apply --no-wait").succeeds();
    assert_eq!(app_states(&cluster), ["web failed"]);

    set_status(&cluster, "deployment/web", ROLLED_OUT);
    let again = cluster.run("apply").succeeds();
    assert!(
        again.stderr.contains("wait for web") && !again.stderr.contains("launch"),
        "{}",
        again.stderr
    );
    assert_eq!(health(&cluster), (Some(0), vec!["healthy".into()]));

    // Health is of this moment, whatever the record says.
    set_status(&cluster, "deployment/web", r#"{"readyReplicas":0,"availableReplicas":0}"#);
    assert_eq!(app_states(&cluster), ["web succeeded"]);
    assert_eq!(health(&cluster), (Some(3), vec!["unhealthy".into()]));
}

#[test]
fn a_job_that_fails_ends_the_wait_at_once() {
    let cluster = start("ready-job", JOB);
    let conditions = ["FailureTarget", "Failed"].map(|name| {
        format!(r#"{{"type":"{name}","status":"True","reason":"BackoffLimitExceeded"}}"#)
    });
    let status = format!(
        r#"{{"startTime":"2026-01-01T00:00:00Z","conditions":[{}]}}"#,
        conditions.join(",")
    );
    let failed = thread::scope(|scope| {
        let run = scope.spawn(|| cluster.apply(&spec("timeout: 1h")));
        wait_until("the Job to be made", || cluster.has("job/migrate"));
        set_status(&cluster, "job/migrate", &status);
        run.join().expect("the run")
    });
    assert_eq!(failed.code, Some(1), "{}", failed.stderr);
    assert!(failed.stderr.contains("BackoffLimitExceeded"), "{}", failed.stderr);
}

#[test]
fn an_apps_own_check_runs_after_all_launches_and_an_app_with_none_is_unchecked() {
    let cluster = start("ready-cmds", &config_maps(&["a"]));
    cluster.build("later:1", "APP db local://db.sh", &[("db.sh", "touch /srv/db-is-up")]);
    let check = "cmds: ['test -f all.yaml && cat /srv/db-is-up']";
    cluster.apply(&spec(check).replace("[shop:1]", "[shop:1, later:1]")).succeeds();
    assert_eq!(health(&cluster), (Some(0), vec!["healthy".into(), "unchecked".into()]));

    cluster[0].sh("rm /srv/db-is-up");
    let status = cluster.run("status --check");
    assert_eq!(status.code, Some(3));
    assert!(status.stdout.contains("No such file"), "{}", status.stdout);

    cluster[0].stop();
    assert_eq!(health(&cluster), (Some(3), vec!["unknown".into(), "unchecked".into()]));
}
