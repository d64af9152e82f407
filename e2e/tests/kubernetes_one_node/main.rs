//! One node, which is as much as an emulated virtual machine can carry.

use caulk_e2e::{Cluster, NEW_KUBERNETES};

#[test]
fn one_host_becomes_a_cluster_that_runs_an_app_and_is_reset() {
    let cluster = Cluster::start(1, &[NEW_KUBERNETES]);
    let host = &cluster[0];
    host.write("/srv/data/mine", "not containerd's");

    cluster.run("run kubernetes:1.34.3 <hosts> -e criData=/srv/data").succeeds();
    assert_eq!(host.ready_nodes(), ["host1"]);
    assert!(host.exists("/srv/data/io.containerd.content.v1.content/blobs"));

    cluster.run("run web:1 -e REPLICAS=1").succeeds();
    assert_eq!(host.answers_across_nodes("web"), 0);

    cluster.run("reset --yes").succeeds();
    assert_eq!(host.leftovers(), "");
    assert_eq!(host.sh("ls /srv/data"), "mine\n");
}
