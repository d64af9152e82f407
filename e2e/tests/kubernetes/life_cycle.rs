//! Three masters and two workers, from bundles alone, through an upgrade and the loss of a master.
//!
//! A cluster is dear, so each test passes it on to the next by number. One that runs alone, or after
//! a failure, makes its own.

use std::fs;

use caulk_e2e::{Cluster, CutOff, Host, NEW_KUBERNETES, OLD_KUBERNETES, wait_until};
use serde_json::Value;

const HOSTS: &str = "
hosts:
  - {ips: ['<host1>', '<host2>', '<host3>'], roles: [master]}
  - {ips: ['<host4>', '<host5>'], roles: [node]}";
const MASTERS: [&str; 3] = ["host1", "host2", "host3"];
const FIVE: [&str; 5] = ["host1", "host2", "host3", "host4", "host5"];

/// Asks twice a second, and prints each answer or complaint. Nothing evicts a Pod with no owner.
const VISITOR: &str = "run visitor --image registry.example.com/shop/web:1 --restart Never --command \
    -- sh -c 'while :; do timeout 30 wget -qO- web || echo failed; sleep 0.5; done'";

// The states in which the cluster is passed on. All but the first have the new version.
const OLD: &str = "five nodes of the old version";
const NEW: &str = "five nodes";
const WITHOUT_FIRST_MASTER: &str = "host1 is off and deleted, and host6 is a worker";
const REPLACED: &str = "host1 is a new machine, and host6 is a worker";

/// Either of these has three masters.
const WHOLE: [&str; 2] = [NEW, REPLACED];

/// The cluster in one of these states, or else a new one of five nodes at this version.
fn cluster_in(states: &[&str], version: &str) -> Cluster {
    let cluster = Cluster::reuse_or_start(states, 6, &[OLD_KUBERNETES, NEW_KUBERNETES]);
    if cluster.state().is_none() {
        keep_only_bundles(&cluster);
        create(&cluster, version);
    }
    cluster
}

/// Runs a test on three masters of the new version, whose nodes it must leave in service.
fn on_three_masters(test: impl FnOnce(&Cluster)) {
    let cluster = cluster_in(&WHOLE, NEW_KUBERNETES);
    let nodes = cluster[0].fields("nodes", "{.metadata.name}");
    test(&cluster);
    wait_until("every node is Ready", || cluster[0].ready_nodes() == nodes);
    assert_eq!(cluster.healthy_etcd_members(), MASTERS);
    cluster.run("plan --check").succeeds();
    let state = cluster.state().unwrap_or(NEW);
    cluster.pass_on(state);
}

fn keep_only_bundles(cluster: &Cluster) {
    for version in [OLD_KUBERNETES, NEW_KUBERNETES] {
        cluster.clusterfile(&format!("image: [kubernetes:{version}, web:1]{HOSTS}"));
        cluster.run(&format!("bundle create -f Clusterfile -o {version}.tar")).succeeds();
    }
    fs::remove_file(cluster.caulk.home().join("Clusterfile")).expect("a removed file");
    fs::remove_dir_all(cluster.caulk.state()).expect("a removed store");
}

fn create(cluster: &Cluster, version: &str) {
    let master = &cluster[0];
    cluster.run(&format!("apply --bundle {version}.tar -i <key>")).succeeds();
    assert_eq!(master.ready_nodes(), FIVE);
    master.assert_version(version, 5, 3);
    assert_eq!(cluster.healthy_etcd_members(), MASTERS);
    assert!(master.answers_across_nodes("web") > 0);
}

#[test]
fn t1_it_is_created_from_bundles_alone() {
    let cluster = Cluster::start(6, &[OLD_KUBERNETES, NEW_KUBERNETES]);
    keep_only_bundles(&cluster);
    create(&cluster, OLD_KUBERNETES);
    cluster.pass_on(OLD);
}

/// The scheduler may do so by itself, and that node is the first to be drained.
fn gather_dns_on_the_first_master(master: &Host) {
    let others = FIVE[1..].join(" ");
    let dns = "pods -n kube-system -l k8s-app=kube-dns";
    master.kubectl(&format!("cordon {others}"));
    master.kubectl(&format!("delete {dns}"));
    master.kubectl("rollout status -n kube-system deployment/coredns");
    master.kubectl(&format!("uncordon {others}"));
    assert_eq!(master.fields(dns, "{.spec.nodeName}"), ["host1", "host1"]);
}

#[test]
fn t2_it_is_upgraded_while_requests_succeed() {
    let cluster = cluster_in(&[OLD], OLD_KUBERNETES);
    let master = &cluster[1];
    gather_dns_on_the_first_master(master);
    master.kubectl(VISITOR);
    let visits = || master.try_kubectl("logs visitor").stdout;
    wait_until("the visitor has an answer", || visits().contains("host"));
    let before = visits().len();
    let servers = master.fields("pods -l app=web", "{.metadata.name}");

    cluster.run(&format!("apply --bundle {NEW_KUBERNETES}.tar -i <key>")).succeeds();
    assert_eq!(master.ready_nodes(), FIVE);
    master.assert_version(NEW_KUBERNETES, 5, 3);

    let during = master.kubectl("logs visitor").split_off(before);
    let failures: Vec<_> = during.lines().filter(|line| !line.starts_with("host")).collect();
    let count = during.lines().count();
    assert!(count > 100 && failures.is_empty(), "of {count} requests: {failures:?}");
    assert_eq!(master.kubectl("get pod/visitor -o jsonpath={.status.phase}"), "Running");
    let moved = master.fields("pods -l app=web", "{.metadata.name}");
    assert!(servers.iter().all(|it| !moved.contains(it)), "the workers were not drained");
    let snapshots = |host: &Host| host.try_sh("ls /var/lib/caulk/kubernetes/snapshots").stdout;
    assert!(cluster[..3].iter().any(|host| snapshots(host).contains("-before-")));
    master.kubectl("delete pod/visitor --now");
    cluster.pass_on(NEW);
}

#[test]
fn t3_wrong_versions_are_refused() {
    on_three_masters(|cluster| {
        let kubefile = format!("FROM kubernetes:{NEW_KUBERNETES}\nLABEL version=v1.36.0");
        cluster.caulk.build("kubernetes:1.36.0", &kubefile, &[]);
        cluster.run("run kubernetes:1.36.0").fails().says("skip a minor version");

        // A cluster that was not upgraded has never had the old image.
        if cluster.state().is_none() {
            cluster.run(&format!("load -i {OLD_KUBERNETES}.tar")).succeeds();
        }
        let downgrade = format!("run kubernetes:{OLD_KUBERNETES}");
        cluster.run(&downgrade).fails().says("cannot be downgraded");
    });
}

#[test]
fn t4_it_goes_on_without_its_first_master() {
    let cluster = cluster_in(&[NEW], NEW_KUBERNETES);
    let master = &cluster[1];
    cluster.hosts.power_off(0);

    cluster.run("add --nodes <host6>").succeeds();
    cluster.run("run web:1 --id blog -e NAME=blog -e REPLICAS=3").succeeds();
    assert_eq!(master.fields("pods -l app=blog-client", "{.spec.nodeName}").len(), 3);
    assert!(master.answers_across_nodes("blog") > 0);
    cluster.run("kubeconfig").succeeds().prints(&cluster.fill("https://<host2>:"));

    cluster.run("delete --masters <host2> --yes").fails().says("quorum");
    cluster.run("delete --masters <host1> --yes").succeeds();
    assert_eq!(master.fields("nodes", "{.metadata.name}")[0], "host2");
    assert_eq!(cluster.healthy_etcd_members(), ["host2", "host3"]);
    cluster.run("plan --check").succeeds();
    cluster.pass_on(WITHOUT_FIRST_MASTER);
}

#[test]
fn t5_the_first_master_is_replaced_at_its_address() {
    let cluster = cluster_in(&[WITHOUT_FIRST_MASTER, NEW], NEW_KUBERNETES);
    if cluster.state() != Some(WITHOUT_FIRST_MASTER) {
        cluster.run("add --nodes <host6>").succeeds();
        cluster.hosts.power_off(0);
        cluster.run("delete --masters <host1> --yes").succeeds();
    }

    cluster.hosts.reinstall(0);
    cluster.run("add --masters <host1>").succeeds();
    assert_eq!(cluster[0].ready_nodes(), [&FIVE[..], &["host6"]].concat());
    assert_eq!(cluster.healthy_etcd_members(), MASTERS);
    assert!(cluster[0].answers_across_nodes("web") > 0);
    cluster.pass_on(REPLACED);
}

#[test]
fn t6_a_renewal_that_is_cut_off_at_every_step_is_finished() {
    on_three_masters(|cluster| {
        let earlier = history(cluster).len();
        let renew = || cluster.cut_off_at_every_step("cert --renew");
        let cut = cluster.assert_renews(&cluster[..3], renew);
        assert!(cut.steps.len() >= 3, "it was cut off only at {:?}", cut.steps);
        assert_history_lists(&history(cluster)[earlier..], &cut, "renew");
    });
}

#[test]
fn t7_the_api_servers_get_another_name() {
    on_three_masters(|cluster| {
        cluster.run("cert --alt-names api.example.com").succeeds();
        for master in &cluster[..3] {
            let server =
                format!("--server https://{master}:6443 --tls-server-name api.example.com");
            assert_eq!(master.kubectl(&format!("{server} get --raw /livez")), "ok");
        }
    });
}

#[test]
fn t8_a_restore_that_is_cut_off_at_every_step_is_finished() {
    on_three_masters(|cluster| {
        cluster[0].kubectl("create configmap precious --from-literal answer=42");
        cluster.run("backup -o etcd.tar").succeeds();
        cluster[0].kubectl("delete configmap precious");
        cluster[0].kubectl("create configmap later");
        let earlier = history(cluster).len();

        let cut = cluster.cut_off_at_every_step("restore etcd.tar --yes");
        assert!(cut.steps.len() >= 5, "it was cut off only at {:?}", cut.steps);
        // Each API server reads from the member beside it.
        for master in &cluster[..3] {
            let get = format!("--server https://{master}:6443 get configmap");
            assert_eq!(
                master.kubectl(&format!("{get} precious -o jsonpath={{.data.answer}}")),
                "42"
            );
            master.try_kubectl(&format!("{get} later")).fails().says("NotFound");
            let old_data = master.sh("ls -d /var/lib/etcd/member-before-*");
            assert_eq!(old_data.lines().count(), 1, "{master} swapped its data more than once");
        }
        assert_history_lists(&history(cluster)[earlier..], &cut, "restore");

        // The backup says that the nodes were Ready. Only a new Pod shows that they are.
        cluster[0].kubectl("rollout restart deployment/web");
        cluster[0].kubectl("rollout status --timeout=280s deployment/web");
        assert!(cluster[0].answers_across_nodes("web") > 0);
    });
}

#[test]
fn t9_a_reset_leaves_hosts_on_which_it_is_created_again() {
    let cluster = cluster_in(&WHOLE, NEW_KUBERNETES);
    cluster.run("reset --yes").succeeds();
    cluster.iter().for_each(|host| assert_eq!(host.leftovers(), "", "on {host}"));
    create(&cluster, NEW_KUBERNETES);
}

#[track_caller]
fn history(cluster: &Cluster) -> Vec<Value> {
    cluster.run("history -o json").succeeds().json().as_array().expect("runs").clone()
}

#[track_caller]
fn assert_history_lists(listed: &[Value], cut: &CutOff, word: &str) {
    assert_eq!(listed.len(), cut.runs.len(), "{listed:#?}");
    for (entry, run) in listed.iter().zip(&cut.runs) {
        assert!(entry["request"].as_str().is_some_and(|it| it.contains(word)), "{entry}");
        assert_eq!(entry["state"] == "succeeded", run.code == Some(0), "{entry}\n{run}");
    }
}
