//! `examples/shop`, with a test host in place of its own.

use std::fs;

use caulk_e2e::repo_file;

use crate::cluster::{Cluster, app_states};

#[test]
fn the_shop_is_launched_and_deleted() {
    let cluster = Cluster::start("example");
    // Bazel's runfiles are links, which a build would not follow out of its folder.
    let kubefile = repo_file("examples/shop/Kubefile").canonicalize().unwrap();
    let folder = kubefile.with_file_name("");
    cluster.run_with("build -t shop:1.0", &[&folder.to_string_lossy()]).succeeds();
    let clusterfile = fs::read_to_string(folder.join("Clusterfile")).unwrap();
    let clusterfile = clusterfile.replace("192.0.2.2", "<host1>");
    cluster.write("Clusterfile", &clusterfile.replace("~/.ssh/id_ed25519", "<key>"));

    cluster.run("apply -f Clusterfile").succeeds().never_says("warning");
    assert_eq!(app_states(&cluster), ["db succeeded", "catalogue succeeded", "web succeeded"]);
    assert_eq!(cluster.names("statefulsets,deployments,services -n shop"), "db web db web");
    assert_eq!(cluster.get("deployment/web -n shop")["spec"]["replicas"], 2);
    assert_eq!(cluster.get("secret/db-login -n shop")["data"]["POSTGRES_USER"], "c2hvcA==");
    let page = cluster.get("configmap/catalogue -n shop")["data"]["index.html"].to_string();
    assert!(page.contains("Rope: 12 EUR"), "{page}");
    cluster.run("plan -f Clusterfile --check").succeeds();

    cluster.run("uninstall shop --yes").succeeds().never_says("warning");
    assert_eq!(cluster.names("statefulsets,deployments,services,configmaps,secrets -n shop"), "");
}
