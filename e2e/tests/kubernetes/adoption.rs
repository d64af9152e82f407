//! A cluster that caulk did not make.

use std::process::Command;

use caulk_e2e::{Cluster, NEW_KUBERNETES, Outcome, repo_file};

/// As sealos saves it, with the env that `-e` gave each image.
const SAVED: &str = "
    apiVersion: apps.sealos.io/v1beta1
    kind: Cluster
    metadata: {name: default, creationTimestamp: '2025-03-01T09:00:00Z'}
    spec:
      image: [kubernetes:1.34.3]
      ssh: {pk: <key>}
      hosts:
        - {ips: ['<host1>:22'], roles: [master, amd64]}
        - {ips: ['<host2>:22'], roles: [node, amd64]}
    status:
      phase: ClusterSuccess
      mounts:
        - {name: default-x7k2m9qa, type: rootfs, imageName: 'kubernetes:1.34.3', env: {criData: /srv/cri}}";

#[test]
fn a_cluster_of_plain_kubeadm_is_adopted_and_gets_a_worker_and_an_app() {
    let cluster = Cluster::start(3, &[NEW_KUBERNETES]);
    let master = &cluster[0];
    let mut plain = Command::new(repo_file("e2e/kubernetes/plain"));
    plain
        .arg(NEW_KUBERNETES)
        .arg(cluster.hosts.key())
        .args([master.address(), cluster[1].address()]);
    Outcome::of(&mut plain).succeeds();
    let daemons = || {
        let pids = "pgrep -x 'kubelet|containerd|etcd|kube-apiserver'";
        cluster[..2].iter().map(|host| host.sh(pids)).collect::<Vec<_>>()
    };
    let before = daemons();

    cluster.write("saved", SAVED);
    cluster.run("adopt -f saved").succeeds();
    cluster.run("history 1").succeeds();
    assert_eq!(daemons(), before);
    assert!(!master.exists("/etc/systemd/system/caulk-balancer.service"));

    cluster.run("add --nodes <host3>").succeeds();
    assert_eq!(master.ready_nodes(), ["host1", "host2", "host3"]);
    assert!(cluster[2].exists("/srv/cri/io.containerd.content.v1.content"), "the remembered env");

    cluster.run("run web:1").succeeds();
    assert!(master.answers_across_nodes("web") > 0);
    assert_eq!(daemons(), before);
}

#[test]
fn an_adopted_node_is_reset_with_the_hooks_of_the_rootfs() {
    let cluster = Cluster::start(2, &[NEW_KUBERNETES]);
    let mut plain = Command::new(repo_file("e2e/kubernetes/plain"));
    plain.arg(NEW_KUBERNETES).arg(cluster.hosts.key());
    Outcome::of(plain.args([cluster[0].address(), cluster[1].address()])).succeeds();
    cluster.write("saved", &SAVED.replace(", env: {criData: /srv/cri}", ""));
    cluster.run("adopt -f saved").succeeds();

    cluster.run("delete --nodes <host2> --yes").succeeds();
    assert_eq!(cluster[1].leftovers(), "");
    cluster.run("reset --yes").succeeds();
    assert_eq!(cluster[0].leftovers(), "");
    cluster.run("check -f saved").succeeds();
}
