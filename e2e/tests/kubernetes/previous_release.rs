//! A cluster that the previous release made, in the hands of the binary under test.

use std::collections::BTreeMap;
use std::fs;

use caulk_e2e::{Cluster, Host, NEW_KUBERNETES, OLD_KUBERNETES, Outcome, previous_caulk_binary};

// The states in which the cluster is passed on.
const MADE: &str = "one master of the previous release";
const GROWN: &str = "one master of the previous release, and a new worker";

const UNITS: [&str; 4] = ["kubelet", "containerd", "caulk-balancer", "caulk-registry"];
const CONTROL_PLANE: [&str; 4] =
    ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];

fn cluster_in(states: &[&str]) -> Cluster {
    let previous = previous_caulk_binary();
    let cluster = Cluster::reuse_or_start(states, 2, &[OLD_KUBERNETES, NEW_KUBERNETES]);
    if cluster.state().is_none() {
        cluster.clusterfile(&format!(
            "image: [kubernetes:{OLD_KUBERNETES}, web:1]\n\
             hosts: [{{ips: ['<host1>'], roles: [master, node]}}]"
        ));
        // Under its usual name, a command that names no file would read it instead of the record.
        let home = cluster.caulk.home();
        fs::rename(home.join("Clusterfile"), home.join("site.yaml")).expect("a renamed file");
        Outcome::of(&mut cluster.caulk.command_of(&previous, "apply -f site.yaml")).succeeds();
    }
    cluster
}

#[track_caller]
fn pids(master: &Host) -> BTreeMap<&'static str, u32> {
    let mut pids = BTreeMap::from(CONTROL_PLANE.map(|name| (name, master.pid(name))));
    for unit in UNITS {
        let shown = master.sh(&format!("systemctl show --property MainPID --value {unit}"));
        let pid = shown.trim().parse().expect("a process id");
        assert_ne!(pid, 0, "{unit} is not running");
        pids.insert(unit, pid);
    }
    pids
}

#[test]
fn t1_it_plans_to_nothing_new() {
    let cluster = cluster_in(&[]);
    let before = pids(&cluster[0]);

    for file in ["", "-f site.yaml"] {
        let plan = cluster.run(&format!("plan --check -o json {file}")).succeeds().json();
        assert_eq!(plan["steps"], serde_json::json!([]));
    }
    cluster.run("apply -f site.yaml").succeeds();
    assert_eq!(pids(&cluster[0]), before);
    cluster.pass_on(MADE);
}

#[test]
fn t2_it_grows_with_no_restart() {
    let cluster = cluster_in(&[MADE]);
    let master = &cluster[0];
    let before = pids(master);

    cluster.run("add --nodes <host2>").succeeds();
    assert_eq!(master.ready_nodes(), ["host1", "host2"]);
    master.kubectl("rollout status --timeout=280s daemonset/web-client");
    assert!(master.answers_across_nodes("web") > 0);
    assert_eq!(pids(master), before);
    cluster.run("plan --check").succeeds();
    cluster.pass_on(GROWN);
}

#[test]
fn t3_it_is_upgraded() {
    let cluster = cluster_in(&[GROWN]);
    if cluster.state().is_none() {
        cluster.run("add --nodes <host2>").succeeds();
    }
    let master = &cluster[0];
    master.assert_version(OLD_KUBERNETES, 2, 1);

    cluster.run(&format!("run kubernetes:{NEW_KUBERNETES}")).succeeds();
    assert_eq!(master.ready_nodes(), ["host1", "host2"]);
    master.assert_version(NEW_KUBERNETES, 2, 1);
    master.kubectl("rollout status --timeout=280s deployment/web");
    assert!(master.answers_across_nodes("web") > 0);
    cluster.run("plan --check").succeeds();
}
