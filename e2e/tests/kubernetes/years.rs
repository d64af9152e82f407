//! A master and a worker that are three minor versions behind, and the registry that they then have.

use std::thread;
use std::time::Duration;

use caulk_e2e::{Cluster, Host, NEW_KUBERNETES, OLD_KUBERNETES, wait_until};
use serde_json::Value;

const ROUTE: [&str; 4] = ["1.31.4", "1.32.3", OLD_KUBERNETES, NEW_KUBERNETES];
const UPGRADED: &str = "a master and a worker that have been through an upgrade";
const REGISTRY: &str = "/var/lib/caulk/kubernetes/registry/pristine/docker/registry/v2";
const SHOP: &str = "registry.example.com/shop";

/// The web app's budget lets the worker be drained only if the master takes Pods.
const HOSTS: &str =
    "hosts: [{ips: ['<host1>'], roles: [master, node]}, {ips: ['<host2>'], roles: [node]}]";

/// None of these has a Pod.
const DORMANT: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: idle}
spec:
  replicas: 0
  selector: {matchLabels: {app: idle}}
  template:
    metadata: {labels: {app: idle}}
    spec: {containers: [{name: idle, image: 'registry.example.com/shop/idle:1', command: [sleep, '9999']}]}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: 0 0 * * *
  suspend: true
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'registry.example.com/shop/nightly:1'}]}}}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: tasks.example.com}
spec:
  group: example.com
  scope: Cluster
  names: {plural: tasks, kind: Task}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]
";
const TASK: &str =
    "{apiVersion: example.com/v1, kind: Task, metadata: {name: a}, runs: 'shop/task:1'}";

fn write_route(cluster: &Cluster, last: &str, via: &[&str]) {
    let via = Vec::from_iter(via.iter().map(|version| format!("kubernetes:{version}"))).join(", ");
    let rootfs = format!("{{name: kubernetes:{last}, via: [{via}]}}");
    cluster.clusterfile(&format!("image: [{rootfs}, web:1]\n{HOSTS}"));
}

/// The rootfs that each of the plan's snapshots comes before.
#[track_caller]
fn planned_passes(cluster: &Cluster) -> Vec<String> {
    let plan = cluster.run("plan -o json -f Clusterfile").succeeds().json();
    let steps = plan["steps"].as_array().expect("steps");
    assert_eq!(steps.last().expect("a step")["kind"], "pruneRegistry");
    let snapshots = steps.iter().filter(|step| step["kind"] == "snapshot");
    let version = |step: &Value| Some(step["title"].as_str()?.rsplit_once(" v")?.1.to_owned());
    snapshots.filter_map(version).collect()
}

/// The hexadecimal digests of an image's manifest and of its last layer.
#[track_caller]
fn own_blobs(master: &Host, image: &str) -> [String; 2] {
    let (repository, tag) = image.rsplit_once(':').expect("a tag");
    let link = format!("{REGISTRY}/repositories/{repository}/_manifests/tags/{tag}/current/link");
    let mut manifest = master.read(&link).replace("sha256:", "");
    loop {
        let path = format!("{REGISTRY}/blobs/sha256/{}/{manifest}/data", &manifest[..2]);
        let document: Value = serde_json::from_str(&master.read(&path)).expect("a manifest");
        let hex = |part: &Value| part["digest"].as_str().expect("a digest").replace("sha256:", "");
        match document["layers"].as_array().and_then(|layers| layers.last()) {
            Some(layer) => return [manifest, hex(layer)],
            None => manifest = hex(&document["manifests"][0]),
        }
    }
}

/// A hard link elsewhere would keep the disk as full as it was.
#[track_caller]
fn assert_gone(master: &Host, blobs: &[String]) {
    for blob in blobs {
        assert_eq!(master.sh(&format!("find /var/lib/caulk -name '{blob}*'")), "");
    }
}

#[test]
fn t1_one_apply_crosses_three_minor_versions_though_it_is_killed() {
    let cluster = Cluster::start(2, &ROUTE);
    let (master, worker) = (&cluster[0], &cluster[1]);
    cluster.apply(&format!("image: [kubernetes:{}, web:1]\n{HOSTS}", ROUTE[0])).succeeds();
    master.assert_version(ROUTE[0], 2, 1);
    let api_server = |version: &str| format!("registry.k8s.io/kube-apiserver:v{version}");
    let mut old_blobs = own_blobs(master, &api_server(ROUTE[0])).to_vec();

    let history = || cluster.run("history -o json").succeeds().stdout;
    let before = history();
    write_route(&cluster, NEW_KUBERNETES, &ROUTE[1..2]);
    cluster.run("apply -f Clusterfile").fails().says("no rootfs of 1.33");
    let documents = "{apiVersion: kubeadm.k8s.io/v1beta4, kind: ClusterConfiguration, etcd: {local: {imageTag: 3.6.5-0}}}";
    let kubefile = format!("FROM kubernetes:{NEW_KUBERNETES}\nCOPY kubeadm.yml etc/");
    cluster.caulk.build("kubernetes:leap", &kubefile, &[("kubeadm.yml", documents)]);
    write_route(&cluster, "leap", &ROUTE[1..3]);
    cluster.run("apply -f Clusterfile").fails().says("etcd 3.5.16-0 cannot be upgraded to 3.6.5-0");
    assert_eq!(history(), before);

    write_route(&cluster, NEW_KUBERNETES, &ROUTE[1..3]);
    assert_eq!(planned_passes(&cluster), ROUTE[1..]);
    let mut apply = cluster.spawn("apply -f Clusterfile");
    // The first pass alone may take longer than `wait_until` waits.
    let second_pass = format!("pgrep -f '^bin/kubeadm upgrade apply v{OLD_KUBERNETES}'");
    while master.try_sh(&second_pass).code != Some(0) {
        assert!(!apply.has_ended(), "it ended before its second pass\n{}", apply.finish());
        thread::sleep(Duration::from_secs(3));
    }
    apply.kill();
    assert_eq!(worker.sh("kubelet --version").trim(), format!("Kubernetes v{}", ROUTE[1]));
    old_blobs.extend(ROUTE[1..3].iter().flat_map(|it| own_blobs(master, &api_server(it))));

    // The record keeps the images of an unfinished upgrade.
    cluster.run(&format!("rmi --force kubernetes:{OLD_KUBERNETES}")).succeeds();
    cluster.run("prune").succeeds();
    assert_eq!(planned_passes(&cluster), [NEW_KUBERNETES]);
    cluster.run("apply -f Clusterfile").succeeds();

    assert_eq!(master.ready_nodes(), ["host1", "host2"]);
    master.assert_version(NEW_KUBERNETES, 2, 1);
    let snapshots = master.sh("ls /var/lib/caulk/kubernetes/snapshots");
    let before =
        snapshots.lines().filter_map(|it| it.split_once("-before-v")?.1.strip_suffix(".db"));
    assert_eq!(Vec::from_iter(before), ROUTE[1..]);
    master.kubectl("rollout status --timeout=280s deployment/web");
    assert!(master.answers_across_nodes("web") > 0);
    cluster.run("plan --check -f Clusterfile").succeeds();

    assert_gone(master, &old_blobs);
    // The worker has never had these, so every blob must come from the registry.
    let pull = "ctr --namespace trial content fetch --hosts-dir /etc/containerd/certs.d";
    worker.sh(&format!("{pull} {} >/dev/null", api_server(NEW_KUBERNETES)));
    assert_ne!(worker.try_sh(&format!("{pull} {}", api_server(OLD_KUBERNETES))).code, Some(0));
    cluster.pass_on(UPGRADED);
}

/// Builds `NAME:1`, which has the layer of the web app and one of its own.
fn build_container(cluster: &Cluster, name: &str) -> String {
    let image = format!("{SHOP}/{name}:1");
    cluster.caulk.build(&image, &format!("FROM {SHOP}/web:1\nCOPY name /name"), &[("name", name)]);
    image
}

/// Builds and runs `tools:VERSION`, which carries these container images and starts nothing.
fn run_tools(cluster: &Cluster, version: u32, names: &[&str]) {
    let images = Vec::from_iter(names.iter().map(|name| build_container(cluster, name)));
    let kubefile = format!("FROM scratch\nLABEL number={version}\nCOPY images images");
    let tools = format!("tools:{version}");
    cluster.caulk.build(&tools, &kubefile, &[("images/shim/tools", &images.join("\n"))]);
    cluster.run(&format!("run {tools}")).succeeds();
}

/// No node has had these images, so the Pod gets its own from the registry.
#[track_caller]
fn assert_runs(master: &Host, name: &str) {
    let flags = format!("--image {SHOP}/{name}:1 --restart Never --command");
    master.kubectl(&format!("run {name}-trial {flags} -- busybox cat /name"));
    wait_until(&format!("a Pod of {name} has run"), || {
        master.try_kubectl(&format!("logs {name}-trial")).stdout == name
    });
}

#[test]
fn t2_the_registry_loses_only_what_nothing_uses() {
    let cluster = Cluster::reuse_or_start(&[UPGRADED], 2, &[NEW_KUBERNETES]);
    if cluster.state().is_none() {
        cluster.apply(&format!("image: [kubernetes:{NEW_KUBERNETES}, web:1]\n{HOSTS}")).succeeds();
    }
    let master = &cluster[0];
    run_tools(&cluster, 1, &["idle", "nightly", "task", "unused"]);
    cluster.run(&format!("registry add {}", build_container(&cluster, "fix"))).succeeds();
    // A rollback can return to the last three of these.
    for (version, name) in [(2, "earliest"), (3, "earlier"), (4, "present")] {
        run_tools(&cluster, version, &[name]);
    }
    master.write("/srv/dormant.yaml", DORMANT);
    master.write("/srv/task.yaml", TASK);
    master.kubectl("apply -f /srv/dormant.yaml");
    wait_until("Tasks are served", || {
        master.try_kubectl("apply -f /srv/task.yaml").code == Some(0)
    });
    let unused = own_blobs(master, &format!("{SHOP}/unused:1"));

    let files = || master.sh(&format!("find {REGISTRY} -type f | sort"));
    let before = files();
    cluster.run("registry prune --dry-run").succeeds().prints("shop/unused:1");
    cluster.run("registry prune").fails().says("needs a yes");
    master.sh("mv /etc/kubernetes/admin.conf /srv/");
    cluster.run("registry prune --yes").fails().says("nothing is deleted");
    master.sh("mv /srv/admin.conf /etc/kubernetes/");
    assert_eq!(files(), before);

    cluster.cut_off_at_every_step("registry prune --yes");
    assert_gone(master, &unused);
    let after = files();
    let lost = before.lines().filter(|file| !after.contains(file));
    let lost = Vec::from_iter(lost.filter(|file| !file.contains("/shop/unused/")));
    assert_eq!(lost.len(), 3, "only its manifest, its configuration and its layer go: {lost:?}");
    for name in ["idle", "nightly", "task", "fix", "earliest"] {
        assert_runs(master, name);
    }
    cluster.run("registry prune").succeeds();
    cluster.run("plan --check -f Clusterfile").succeeds();

    cluster.run("run tools:1").succeeds();
    assert_runs(master, "unused");
}
