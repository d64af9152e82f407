//! A rootfs in sealos' manner, which runs a registry of its own. Its files are in `sealos/`.

use std::fs;

use caulk_e2e::{Cluster, NEW_KUBERNETES, Registry, wait_until};

use crate::copy_recipe;

#[test]
fn its_hooks_env_and_registry_work_by_its_own_conventions() {
    let cluster = Cluster::start(2, &[NEW_KUBERNETES]);
    let (master, worker) = (&cluster[0], &cluster[1]);
    build(&cluster);

    cluster.run("run legacy:1.34.3 web:1 <hosts> -e registryPassword=s3cret").succeeds();
    let [check, init] = ["check /var/lib/registry", "init-cri sealos.hub 5000"];
    let registry = "init-registry /var/lib/registry /etc/registry";
    assert_eq!(master.read("/srv/hooks"), format!("{check}\n{registry}\n{init}\n"));
    assert_eq!(worker.read("/srv/hooks"), format!("{check}\n{init}\n"));
    assert_eq!(master.read("/srv/facts"), "v1.34.3 master v1.34.3\n");
    assert_eq!(worker.read("/srv/facts"), "v1.34.3 node v1.34.3\n");

    assert!(!master.exists("/etc/systemd/system/caulk-registry.service"));
    worker.try_sh("busybox wget -qO- http://sealos.hub:5000/v2/").fails().says("401");
    master.answers_across_nodes("web");
    master.kubectl("run old --image sealos.hub:5000/shop/old:1 --command -- sleep 1000");
    wait_until("a Pod runs from the `registry` folder", || {
        master.kubectl("get pod/old -o jsonpath={.status.phase}") == "Running"
    });

    master.sh("grep sealos.hub /var/lib/sealos/data/default/rootfs/etc/registry.yml");
    let for_pods = master.sh("grep sealos.hub /etc/hosts | awk '{print $1}'");
    assert_eq!(for_pods.trim(), master.address());

    let kubefile = "FROM scratch\nLABEL sealos.io.type=patch\nCOPY up.sh .\nCMD [\"sh up.sh\"]";
    let script =
        "set -e; kubectl label node $(uname -n) patched=yes; echo $KUBECONFIG >/srv/kubeconfig";
    cluster.caulk.build("patch:1", kubefile, &[("up.sh", script)]);
    cluster.run("run patch:1").succeeds();
    assert_eq!(master.fields("nodes", "{.metadata.labels.patched}"), ["yes", "yes"]);
    assert!(!worker.exists(worker.read("/srv/kubeconfig").trim()));

    cluster.run("reset --yes").succeeds();
    assert!(!master.exists("/var/lib/sealos"));
    assert!(master.read("/srv/hooks").ends_with("clean-registry /var/lib/registry\n"));
    cluster.iter().for_each(|host| assert_eq!(host.leftovers(), "", "on {host}"));
}

/// Debian's registry is the image's program, and also writes its `registry` folder.
fn build(cluster: &Cluster) {
    let folder = copy_recipe(cluster, "sealos");
    fs::copy("/usr/bin/docker-registry", folder.join("docker-registry")).expect("run e2e/setup");

    let registry = Registry::debian(&folder.join("registry"));
    cluster.run(&format!("push registry.example.com/shop/web:1 {registry}/shop/old:1")).succeeds();
    cluster.run("build -t legacy:1.34.3 sealos").succeeds();
}
