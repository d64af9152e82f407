//! Three masters and two workers, from bundles alone, through an upgrade and the loss of a master.

use std::fs;

use caulk_e2e::{Cluster, Host, NEW_KUBERNETES, OLD_KUBERNETES, wait_until};

const HOSTS: &str = "
hosts:
  - {ips: ['<host1>', '<host2>', '<host3>'], roles: [master]}
  - {ips: ['<host4>', '<host5>'], roles: [node]}";
const FIVE: [&str; 5] = ["host1", "host2", "host3", "host4", "host5"];

/// Asks twice a second, and prints each answer or complaint. Nothing evicts a Pod with no owner.
const VISITOR: &str = "run visitor --image registry.example.com/shop/web:1 --restart Never --command \
    -- sh -c 'while :; do timeout 30 wget -qO- web || echo failed; sleep 0.5; done'";

#[test]
fn a_cluster_is_created_upgraded_bereaved_reset_and_created_again() {
    let cluster = Cluster::start(6, &[OLD_KUBERNETES, NEW_KUBERNETES]);
    keep_only_bundles(&cluster);

    create(&cluster, OLD_KUBERNETES);
    upgrade_while_requests_succeed(&cluster);
    wrong_versions_are_refused(&cluster);
    it_goes_on_without_its_first_master(&cluster);
    the_first_master_is_replaced_at_its_address(&cluster);
    certificates_are_renewed_and_get_names(&cluster);

    cluster.run("reset --yes").succeeds();
    cluster.iter().for_each(|host| assert_eq!(host.leftovers(), "", "on {host}"));
    create(&cluster, NEW_KUBERNETES);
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
    assert_runs(master, version);
    assert_eq!(healthy_etcd_members(cluster), ["host1", "host2", "host3"]);
    assert!(master.answers_across_nodes("web") > 0);
}

/// The scheduler may do so by itself, and that node is the first to be drained.
fn gather_dns_on_the_first_master(master: &Host) {
    let (others, dns) = (FIVE[1..].join(" "), "pods -n kube-system -l k8s-app=kube-dns");
    master.kubectl(&format!("cordon {others}"));
    master.kubectl(&format!("delete {dns}"));
    master.kubectl("rollout status -n kube-system deployment/coredns");
    master.kubectl(&format!("uncordon {others}"));
    assert_eq!(master.fields(dns, "{.spec.nodeName}"), ["host1", "host1"]);
}

fn upgrade_while_requests_succeed(cluster: &Cluster) {
    let master = &cluster[1];
    gather_dns_on_the_first_master(master);
    master.kubectl(VISITOR);
    let visits = || master.try_kubectl("logs visitor").stdout;
    wait_until("the visitor has an answer", || visits().contains("host"));
    let (before, servers) = (visits().len(), master.fields("pods -l app=web", "{.metadata.name}"));

    cluster.run(&format!("apply --bundle {NEW_KUBERNETES}.tar -i <key>")).succeeds();
    assert_eq!(master.ready_nodes(), FIVE);
    assert_runs(master, NEW_KUBERNETES);

    let during = master.kubectl("logs visitor").split_off(before);
    let failures: Vec<_> = during.lines().filter(|line| !line.starts_with("host")).collect();
    let count = during.lines().count();
    assert!(count > 100 && failures.is_empty(), "of {count} requests: {failures:?}");
    assert_eq!(master.kubectl("get pod/visitor -o jsonpath={.status.phase}"), "Running");
    let moved = master.fields("pods -l app=web", "{.metadata.name}");
    assert!(servers.iter().all(|it| !moved.contains(it)), "the workers were not drained");
    let snapshots = |host: &Host| host.try_sh("ls /var/lib/caulk/kubernetes/snapshots").stdout;
    assert!(cluster[..3].iter().any(|host| snapshots(host).contains(".db")));
    master.kubectl("delete pod/visitor --now");
}

fn wrong_versions_are_refused(cluster: &Cluster) {
    let kubefile = format!("FROM kubernetes:{NEW_KUBERNETES}\nLABEL version=v1.36.0");
    cluster.caulk.build("kubernetes:1.36.0", &kubefile, &[]);
    cluster.run("run kubernetes:1.36.0").fails().says("skip a minor version");
    cluster.run(&format!("run kubernetes:{OLD_KUBERNETES}")).fails().says("cannot be downgraded");
    cluster.run("plan --check").succeeds();
}

fn it_goes_on_without_its_first_master(cluster: &Cluster) {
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
    assert_eq!(healthy_etcd_members(cluster), ["host2", "host3"]);
    cluster.run("plan --check").succeeds();
}

fn the_first_master_is_replaced_at_its_address(cluster: &Cluster) {
    cluster.hosts.reinstall(0);
    cluster.run("add --masters <host1>").succeeds();
    assert_eq!(cluster[0].ready_nodes(), [&FIVE[..], &["host6"]].concat());
    assert_eq!(healthy_etcd_members(cluster), ["host1", "host2", "host3"]);
    assert!(cluster[0].answers_across_nodes("web") > 0);
}

fn certificates_are_renewed_and_get_names(cluster: &Cluster) {
    let expiries = || {
        let listed = cluster.run("cert -o json").succeeds().json();
        let all = listed.as_array().expect("certificates").iter();
        let served = all.filter(|it| it["name"] == "apiserver");
        served.map(|it| it["expires"].as_str().expect("a date").to_owned()).collect::<Vec<_>>()
    };
    let before = expiries();
    cluster.run("cert --renew").succeeds();
    let after = expiries();
    assert_eq!(before.len(), 3);
    assert!(before.iter().max() < after.iter().min(), "{before:?} became {after:?}");

    cluster.run("cert --alt-names api.example.com").succeeds();
    for master in &cluster[..3] {
        let server = format!("--server https://{master}:6443 --tls-server-name api.example.com");
        assert_eq!(master.kubectl(&format!("{server} get --raw /livez")), "ok");
    }
}

#[track_caller]
fn assert_runs(master: &Host, version: &str) {
    let kubelets = master.fields("nodes", "{.status.nodeInfo.kubeletVersion}");
    assert_eq!(kubelets, [(); 5].map(|()| format!("v{version}")));
    let servers = "pods -n kube-system -l component=kube-apiserver";
    let image = format!("registry.k8s.io/kube-apiserver:v{version}");
    assert_eq!(master.fields(servers, "{.spec.containers[0].image}"), [image.as_str(); 3]);
}

/// Their names in order. No other member may be there.
#[track_caller]
fn healthy_etcd_members(cluster: &Cluster) -> Vec<String> {
    let status = cluster.run("status -o json").json();
    let members = status["kubernetes"]["etcd"].as_array().expect("etcd's members");
    assert!(members.iter().all(|member| member["healthy"] == true), "{members:?}");
    let mut names: Vec<_> = members.iter().filter_map(|it| it["name"].as_str()).collect();
    names.sort_unstable();
    names.into_iter().map(str::to_owned).collect()
}
