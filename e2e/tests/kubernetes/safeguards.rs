//! A cluster of two masters that was made without encryption, and whose API servers need a file.

use std::thread;
use std::time::Duration;

use caulk_e2e::{Cluster, NEW_KUBERNETES};

const SPEC: &str = "
    image: [kubernetes:1.34.3<images>]
    hosts: [{ips: ['<host1>', '<host2>'], roles: [master]}]
    files:
      - {path: /etc/kubernetes/pki/tokens.csv, roles: [master], data: 'ref+file://tokens.csv'}
    kubeadm:
      - kind: ClusterConfiguration
        apiServer: {extraArgs: {token-auth-file: /etc/kubernetes/pki/tokens.csv}}
    <more>";
const PLAIN: &str = "secretsEncryption: false\n    auditLog: false";
const POLICY: &str = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}}}";

fn spec(images: &str, more: &str) -> String {
    SPEC.replace("<images>", images).replace("<more>", more)
}

fn cluster_in(states: &[&str]) -> Cluster {
    let cluster = Cluster::reuse_or_start(states, 2, &[NEW_KUBERNETES]);
    if cluster.state().is_none() {
        cluster.write("tokens.csv", "first-token-7,ada,1");
        cluster.apply(&spec("", PLAIN)).succeeds().never_says("first-token-7");
    }
    cluster
}

#[test]
fn t1_each_master_has_the_file_when_it_starts_and_takes_up_a_new_one() {
    let cluster = cluster_in(&[]);
    let is_taken = |token: &str| {
        for host in cluster.iter() {
            let own = format!(
                "--server https://{host}:6443 --certificate-authority /etc/kubernetes/pki/ca.crt"
            );
            let ask = format!(
                "/usr/local/bin/kubectl --kubeconfig /dev/null {own} --token {token} auth whoami"
            );
            assert!(host.sh(&ask).contains("ada"), "on {host}");
        }
    };
    is_taken("first-token-7");
    cluster.write("tokens.csv", "second-token-8,ada,1");
    cluster
        .run("plan -v -f Clusterfile")
        .succeeds()
        .never_says("token-8")
        .never_says("kubeadm upgrade");
    cluster.run("apply -f Clusterfile").succeeds();
    is_taken("second-token-8");
    cluster.run("config").succeeds().never_says("token-8");
    cluster.run("plan --check -f Clusterfile").succeeds();
    cluster.pass_on("plain");
}

#[test]
fn t2_a_network_policy_is_refused_however_it_comes_until_the_file_accepts_it() {
    let cluster = cluster_in(&["plain"]);
    let chart = [
        ("chart/Chart.yaml", "{apiVersion: v2, name: chart, version: 1.0.0}"),
        ("chart/templates/deny.yaml", POLICY),
    ];
    cluster.image_with("chart:1", "APP chart local://chart\nLAUNCH chart", &chart);
    cluster.image_with(
        "manifest:1",
        "APP plain local://deny.yaml\nLAUNCH plain",
        &[("deny.yaml", POLICY)],
    );
    cluster.image_with(
        "script:1",
        "COPY deny.yaml .\nCMD [\"kubectl apply -n kube-public -f deny.yaml\"]",
        &[("deny.yaml", POLICY)],
    );
    for image in ["chart:1", "manifest:1"] {
        cluster
            .run(&format!("run {image}"))
            .fails()
            .says("does not enforce NetworkPolicy")
            .never_says("copy");
    }
    cluster.apply(&spec(", script:1", PLAIN)).fails().says("does not enforce NetworkPolicy");
    assert_eq!(cluster[0].kubectl("get networkpolicies -A -o name"), "");

    let accepting = format!("{PLAIN}\n    allowUnenforcedNetworkPolicy: true");
    cluster.apply(&spec(", script:1, chart:1", &accepting)).succeeds();
    assert_eq!(cluster[0].fields("networkpolicies -A", "{.metadata.name}"), ["deny", "deny"]);
    cluster.clusterfile(&spec("", PLAIN));
    cluster.run("apply -f Clusterfile --yes").succeeds();
    cluster.pass_on("plain");
}

#[test]
fn t3_encryption_is_turned_on_and_also_covers_an_earlier_backup() {
    let cluster = cluster_in(&["plain"]);
    let master = &cluster[0];
    let secret = "{apiVersion: v1, kind: Secret, metadata: {name: old}, immutable: true, stringData: {it: swordfish-41}}";
    master.write("/srv/secret.yaml", secret);
    master.kubectl("apply -f /srv/secret.yaml");
    assert!(cluster.backup_holds("plain.tar", "swordfish-41"));
    assert!(!master.exists("/var/log/kubernetes/audit"));

    cluster.clusterfile(&spec("", "secretsEncryption: true\n    auditLog: true"));
    let writes = || {
        master
            .try_sh("grep -m 1 ' - .*: {' /etc/kubernetes/pki/caulk-encryption.yaml")
            .stdout
            .contains("secretbox")
    };
    // kubeadm takes minutes for each master, which is longer than a wait may be.
    let mut running = cluster.spawn("apply -f Clusterfile");
    while !writes() {
        assert!(!running.has_ended(), "it ended before the first master encrypted");
        thread::sleep(Duration::from_secs(1));
    }
    running.kill();
    cluster.run("apply -f Clusterfile --take-over").succeeds();
    let is_readable = || {
        for host in cluster.iter() {
            let read = format!(
                "--server https://{host}:6443 get secret/old -o jsonpath={{.data.it}} | base64 -d"
            );
            assert_eq!(host.kubectl(&read), "swordfish-41");
        }
    };
    is_readable();
    assert!(!cluster.backup_holds("sealed.tar", "swordfish-41"));
    cluster.iter().for_each(|host| _ = host.sh("test -s /var/log/kubernetes/audit/audit.log"));
    cluster.apply(&spec("", "")).succeeds().says("Nothing to do");
    cluster.apply(&spec("", PLAIN)).fails().says("cannot be undone");

    let rename = |from, to| {
        cluster[1].sh(&format!(
            "sed -i 's/name: {from}/name: {to}/' /etc/kubernetes/pki/caulk-encryption.yaml"
        ))
    };
    rename("caulk-", "caulk-0");
    cluster.run("restore sealed.tar --yes").fails().says("a key that it does not have");
    rename("caulk-0", "caulk-");
    cluster.run("restore plain.tar --yes").succeeds();
    is_readable();
    assert!(!cluster.backup_holds("restored.tar", "swordfish-41"));
}
