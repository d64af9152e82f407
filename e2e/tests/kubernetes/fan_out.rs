//! Files that cross the operator's link once, however many hosts want them.

use caulk_e2e::{Cluster, Host, NEW_KUBERNETES, noise};

const BYTES: u64 = 200_000_000;
const DATA: &str = "/var/lib/caulk/images/big/pristine/data";

/// What the hosts have received and not from each other.
fn bytes_from_the_operator(cluster: &Cluster) -> u64 {
    let received: u64 = cluster.iter().map(Host::bytes_received).sum();
    received.saturating_sub(cluster.iter().map(Host::bytes_sent).sum())
}

#[test]
fn new_nodes_get_files_that_the_seed_has_lost_or_damaged() {
    let cluster = Cluster::start(4, &[NEW_KUBERNETES]);
    let master = &cluster[0];
    let digest = cluster.image_of_bytes("big:1", &noise(BYTES));
    let images = format!("kubernetes:{NEW_KUBERNETES} big:1");
    cluster.run(&format!("run {images} -i <key> --masters <host1>")).succeeds();

    master.sh(&format!("printf damage | dd of={DATA} bs=1 seek=1000 conv=notrunc 2>&1"));
    cluster.run("add --nodes <host2>").succeeds().says("its files are sent directly");
    assert_eq!(cluster[1].sh(&format!("sha256sum <{DATA}")), digest);

    // It stands in for an image of another architecture, whose files the master never had.
    master.sh("echo caulk-manifest 1 >/var/lib/caulk/images/big/manifest");
    let before = bytes_from_the_operator(&cluster);
    cluster.run("add --nodes <host3>,<host4>").succeeds().never_says("sent directly");
    let crossed = bytes_from_the_operator(&cluster) - before;
    assert!((BYTES..BYTES * 3 / 2).contains(&crossed), "{crossed} bytes crossed the link");
    for host in &cluster[2..] {
        assert_eq!(host.sh(&format!("sha256sum <{DATA}")), digest);
    }
    assert!(!master.exists("/var/lib/caulk/kubernetes/outbox"));
}

#[test]
fn three_masters_share_one_copy_of_the_containers_and_of_an_app() {
    let cluster = Cluster::start(3, &[NEW_KUBERNETES]);
    let masters = "--masters <host1>,<host2>,<host3>";
    let created = cluster.run(&format!("run kubernetes:{NEW_KUBERNETES} -i <key> {masters}"));
    let created = created.succeeds().never_says("directly");
    // Two masters fetch the rootfs, and then the container images.
    assert_eq!(created.stderr.matches("fetching its files").count(), 4, "{}", created.stderr);

    cluster.write("app/Kubefile", "FROM scratch\nCOPY data data\nCMD [\"true\"]");
    cluster.caulk.write("app/data", noise(BYTES));
    let before = bytes_from_the_operator(&cluster);
    cluster.run("run ./app").succeeds();
    let crossed = bytes_from_the_operator(&cluster) - before;
    assert!(crossed < BYTES * 3 / 2, "{crossed} bytes crossed the link");
    for master in cluster.iter() {
        master.sh(&format!("find /var/lib/caulk -name data -size {BYTES}c | grep pristine"));
    }
}
