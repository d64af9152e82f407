//! The worker takes an image's files from the master.

use caulk_e2e::{Cluster, Outcome, noise};

const FETCHING: &str = "fetching its files from the registry";
const DIRECTLY: &str = "its files are sent directly";
const BYTES: u64 = 8_000_000;

/// Runs a new version of an image on both hosts. Gives how much the master sent meanwhile.
fn spread(cluster: &Cluster, version: u64) -> (Outcome, u64) {
    let digest = cluster.image_of_bytes("big:1", &noise(BYTES + version));
    let before = cluster[0].bytes_sent();
    let outcome = cluster.run("run big:1").succeeds();
    for host in cluster.iter() {
        assert_eq!(host.sh("sha256sum </var/lib/caulk/images/big/work/data"), digest);
    }
    assert!(!cluster[0].exists("/var/lib/caulk/kubernetes/registry/pristine/blobs"));
    (outcome, cluster[0].bytes_sent() - before)
}

pub(crate) fn files_come_from_the_registry_or_else_directly(cluster: &Cluster) {
    let worker = &cluster[1];
    let (outcome, sent) = spread(cluster, 1);
    outcome.says(FETCHING).never_says(DIRECTLY);
    assert!(sent > BYTES, "the master sent {sent} bytes");

    worker.sh("ip rule add ipproto 6 dport 5000 prohibit");
    let (outcome, sent) = spread(cluster, 2);
    outcome.says(DIRECTLY);
    assert!(sent < BYTES, "the master sent {sent} bytes");
    worker.sh("ip rule del ipproto 6 dport 5000 prohibit");
    cluster.run("uninstall big --yes").succeeds();
}
