//! One master and one worker, from bare hosts and back.
//!
//! A cluster is dear, so each test passes it on to the next by number. One that runs alone, or after
//! a failure, makes its own.

mod fan_out;
mod updates;

use std::process::Command;

use caulk_e2e::{Cluster, NEW_KUBERNETES, OLD_KUBERNETES, Outcome, tool, wait_until};

const SPEC: &str = "
    image: [kubernetes:<version>, web:1, ledger:1]
    files:
      - {path: /etc/motd, data: ours, mode: 0644}
      - {path: /etc/site/only/key, roles: [master], data: !!binary AP8=}
    env: [CertSANS=api.example.com, CertSANS=192.0.2.7]
    hosts:
      - {ips: ['<host1>'], roles: [master, node]}
      - ips: ['<host2>']
        roles: [node]
        labels: {rack: b7}
        taints: ['slow=disk:PreferNoSchedule']
        volumes: [{path: /srv/disk, count: 2, size: 2Gi}]
    kubeadm:
      - apiVersion: kubeadm.k8s.io/v1beta2
        kind: ClusterConfiguration
        networking: {podSubnet: 10.244.0.0/16}
        apiServer: {extraArgs: {service-node-port-range: 20000-20100}}
      - {apiVersion: kubelet.config.k8s.io/v1beta1, kind: KubeletConfiguration, maxPods: 42}";

/// Each Pod that starts adds a line to a file on its volume.
const LEDGER: &str = "
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: ledger}
spec:
  selector: {matchLabels: {app: ledger}}
  template:
    metadata: {labels: {app: ledger}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: ledger
          image: registry.example.com/shop/web:1
          command: [sh, -c, 'echo started >>/data/ledger; exec sleep 2147483647']
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";

/// Stands in front of systemctl once. It notes the join token, lets the kubelet register its node,
/// and then kills kubeadm.
const SABOTEUR: &str = r#"#!/bin/sh
[ "$*" = "restart kubelet" ] || exec /usr/bin/systemctl "$@"
rm "$0"
sed -n 's/^ *token: //p' /etc/kubernetes/bootstrap-kubelet.conf >/srv/token
/usr/bin/systemctl "$@"
until kubectl --kubeconfig /etc/kubernetes/kubelet.conf get node/host2; do sleep 1; done
kill -KILL "$PPID"
"#;

/// The worker has it before it joins, in a folder that is emptied when a node leaves.
const SITE_FILE: &str = "/etc/cni/net.d/notes.txt";

/// Mounts a volume where the kubelet would, keeps it busy, and mounts it in a folder of the rootfs too.
const MOUNT_VOLUME: &str = "mkdir -p /srv/volume /var/lib/kubelet/plugins/disk /var/cache/pod-network/disk
    echo orders >/srv/volume/db
    for point in /var/lib/kubelet/plugins/disk /var/cache/pod-network/disk; do mount --bind /srv/volume $point; done
    systemd-run --quiet --working-directory /var/lib/kubelet/plugins/disk sleep infinity";

const VERSIONS: [&str; 2] = [OLD_KUBERNETES, NEW_KUBERNETES];

/// The state of a cluster whose worker was deleted. Any other is passed on under its version.
const WITHOUT_WORKER: &str = "without its worker";

fn spec(version: &str) -> String {
    SPEC.replace("<version>", version)
}

fn cluster_at(version: &str) -> Cluster {
    let cluster = Cluster::reuse_or_start(&[version], 2, &VERSIONS);
    if cluster.state().is_none() {
        prepare(&cluster);
        cluster.apply(&spec(version)).succeeds();
    }
    cluster
}

fn prepare(cluster: &Cluster) {
    cluster.image_with(
        "ledger:1",
        "APP ledger local://ledger.yaml\nLAUNCH ledger",
        &[("ledger.yaml", LEDGER)],
    );
    for path in [SITE_FILE, "/etc/motd"] {
        cluster[1].write(path, "theirs");
    }
}

/// How many Pods have written to the worker's volume.
fn ledger_lines(cluster: &Cluster) -> usize {
    cluster[1].sh("cat /srv/disk/caulk-volumes/*/ledger").lines().count()
}

#[track_caller]
fn assert_last_run_is(cluster: &Cluster, word: &str) {
    let history = cluster.run("history -o json").succeeds().json();
    let run = history.as_array().and_then(|runs| runs.last()).expect("a run");
    assert!(run["request"].as_str().is_some_and(|it| it.contains(word)), "{run}");
    assert_eq!(run["state"], "succeeded", "{run}");
    assert!(run["steps"].as_array().is_some_and(|steps| !steps.is_empty()), "{run}");
}

#[test]
fn t1_a_failed_join_is_finished_and_its_token_stays_secret() {
    let cluster = Cluster::start(2, &VERSIONS);
    let master = &cluster[0];
    let worker = &cluster[1];
    worker.write("/usr/local/sbin/systemctl", SABOTEUR);
    worker.sh("chmod +x /usr/local/sbin/systemctl");
    prepare(&cluster);

    let failed = cluster
        .apply(&spec(OLD_KUBERNETES))
        .fails()
        .says("kubeadm join")
        .says("journalctl --unit kubelet")
        .never_says("sent directly");
    let programs = worker.sh("cat /var/lib/caulk/images/kubernetes/pristine/bin/* | wc -c");
    assert!(master.bytes_sent() > programs.trim().parse().unwrap(), "the rootfs came from here");
    let founded = master.read("/etc/kubernetes/pki/ca.crt");
    let finished = cluster.run("apply -f Clusterfile").succeeds();
    assert_eq!(master.ready_nodes(), ["host1", "host2"]);
    assert_eq!(master.read("/etc/kubernetes/pki/ca.crt"), founded);

    let token = worker.read("/srv/token");
    let (id, secret) = token.trim().split_once('.').expect("a token");
    failed.never_says(secret);
    finished.never_says(secret);
    cluster.run("logs").succeeds().never_says(secret);
    let mut grep = Command::new("grep");
    let folders = ["clusters", "logs"].map(|name| cluster.caulk.state().join(name));
    Outcome::of(grep.args(["-rl", secret]).args(folders)).exits(1);
    for host in cluster.iter() {
        host.try_sh(&format!("grep -rIl {secret} /var/lib/caulk /etc/kubernetes")).exits(1);
        host.try_sh(&format!("journalctl | grep {secret}")).exits(1);
    }
    master.try_kubectl(&format!("get -n kube-system secret/bootstrap-token-{id}")).says("NotFound");
    cluster.pass_on(OLD_KUBERNETES);
}

#[test]
fn t2_the_settings_apply() {
    let cluster = cluster_at(OLD_KUBERNETES);
    assert_settings_apply(&cluster);
    let (master, worker) = (&cluster[0], &cluster[1]);
    assert_eq!(worker.sh("stat -c %a /etc/motd; cat /etc/motd"), "644\nours");
    assert_eq!(
        master.sh("stat -c %a /etc/site/only/key; base64 /etc/site/only/key"),
        "600\nAP8=\n"
    );
    assert!(!worker.exists("/etc/site"));
    assert_eq!(master.fields("persistentvolumes", "{.spec.capacity.storage}"), ["2Gi"; 2]);

    master.kubectl("create secret generic sealed --from-literal it=swordfish-41");
    master.kubectl("create configmap open --from-literal it=marlin-42");
    assert!(
        cluster.backup_holds("first.tar", "marlin-42")
            && !cluster.backup_holds("first.tar", "swordfish-41")
    );
    master.sh(
        r#"grep '"verb":"create"' /var/log/kubernetes/audit/audit.log | grep -q '"name":"sealed"'"#,
    );
    let policy = "{apiVersion: networking.k8s.io/v1, kind: NetworkPolicy, metadata: {name: deny}, spec: {podSelector: {}}}";
    master.write("/srv/deny.yaml", policy);
    master.try_kubectl("create -f /srv/deny.yaml").fails().says("does not enforce NetworkPolicy");
    cluster.pass_on(OLD_KUBERNETES);
}

fn assert_settings_apply(cluster: &Cluster) {
    let master = &cluster[0];
    assert_eq!(master.fields("nodes -l rack=b7", "{.metadata.name}"), ["host2"]);
    assert!(master.kubectl("get node/host2 -o jsonpath={.spec.taints[*].key}").contains("slow"));
    assert_eq!(master.fields("nodes", "{.status.capacity.pods}"), ["42", "42"]);
    let addresses = master.fields("pods", "{.status.podIP}");
    assert!(addresses.iter().all(|it| it.starts_with("10.244.")), "{addresses:?}");
    let port = "create service nodeport outside --tcp 80 --node-port 30000";
    master.try_kubectl(port).fails().says("20000-20100");
    for name in ["api.example.com", "192.0.2.7"] {
        assert_eq!(master.kubectl(&format!("--tls-server-name {name} get --raw /livez")), "ok");
    }
    master.try_kubectl("--tls-server-name other.example.com get --raw /livez").fails();
}

#[test]
fn t3_an_app_answers_across_nodes_and_nothing_is_left_to_do() {
    let cluster = cluster_at(OLD_KUBERNETES);
    assert!(cluster[0].answers_across_nodes("web") > 0);
    cluster.run("plan --check -f Clusterfile").succeeds();
    cluster.pass_on(OLD_KUBERNETES);
}

#[test]
fn t3a_an_image_crosses_the_link_once() {
    let cluster = cluster_at(OLD_KUBERNETES);
    fan_out::files_come_from_the_registry_or_else_directly(&cluster);
    cluster.pass_on(OLD_KUBERNETES);
}

#[test]
fn t4_an_upgrade_drains_the_nodes_and_keeps_the_settings() {
    let cluster = cluster_at(OLD_KUBERNETES);
    let master = &cluster[0];
    master.assert_version(OLD_KUBERNETES, 2, 1);
    let servers = master.fields("pods -l app=web", "{.metadata.name}");

    let runtimes = || master.fields("nodes", "{.status.nodeInfo.containerRuntimeVersion}");
    let etcd = || master.sh("chroot /proc/$(pgrep -x etcd)/root etcd --version | head -n 1");
    let old_etcd = etcd();
    assert!(runtimes().iter().all(|it| it.starts_with("containerd://1.7.")));
    // An owner that is no controller would not start this Pod again.
    let uid = master.kubectl("get service/web -o jsonpath={.metadata.uid}");
    let owner =
        format!(r#"{{"apiVersion": "v1", "kind": "Service", "name": "web", "uid": "{uid}"}}"#);
    let overrides = format!(r#"'{{"metadata": {{"ownerReferences": [{owner}]}}}}'"#);
    master.kubectl(&format!("run owned --image registry.example.com/shop/web:1 --overrides {overrides} --command -- sleep 9999"));

    let leap = "etcd: {local: {imageTag: 3.6.5-0}}\n        networking:";
    let leap = spec(NEW_KUBERNETES).replace("networking:", leap);
    cluster.apply(&leap).fails().says("etcd 3.5.16-0 cannot be upgraded to 3.6.5-0");

    cluster.apply(&spec(NEW_KUBERNETES)).succeeds();
    assert_eq!(master.ready_nodes(), ["host1", "host2"]);
    master.assert_version(NEW_KUBERNETES, 2, 1);
    assert!(runtimes().iter().all(|it| it.starts_with("containerd://2.")));
    assert_ne!(etcd(), old_etcd);
    master.kubectl("delete pod/owned --force");
    let moved = master.fields("pods -l app=web", "{.metadata.name}");
    assert!(servers.iter().all(|it| !moved.contains(it)), "the nodes were not drained");
    assert!(master.sh("ls /var/lib/caulk/kubernetes/snapshots").contains("-before-"));

    wait_until("a second Pod has the first one's data", || ledger_lines(&cluster) > 1);
    master.kubectl("rollout status --timeout=280s deployment/web");
    assert!(master.answers_across_nodes("web") > 0);
    assert_settings_apply(&cluster);
    cluster.run("plan --check -f Clusterfile").succeeds();
    cluster.pass_on(NEW_KUBERNETES);
}

#[test]
fn t5_status_and_kubeconfig_describe_it() {
    let cluster = cluster_at(NEW_KUBERNETES);
    let status = cluster.run("status -o json").succeeds().json()["kubernetes"].take();
    let nodes = status["nodes"].as_array().expect("nodes");
    assert_eq!(nodes.len(), 2);
    for node in nodes {
        assert_eq!(node["version"], "v1.34.3", "{node}");
        assert!(node["ready"] == true && node["balancer"] == true, "{node}");
    }
    assert!(nodes[0]["registry"] == true && status["etcd"][0]["healthy"] == true, "{status}");

    cluster.run("kubeconfig -o admin.conf").succeeds();
    let mut kubectl = Command::new(tool("kubernetes/bin/kubectl"));
    kubectl.env_clear().env("HOME", cluster.caulk.home()).current_dir(cluster.caulk.home());
    Outcome::of(kubectl.args(["--kubeconfig=admin.conf", "get", "nodes"]))
        .succeeds()
        .prints("host2");
    cluster.pass_on(NEW_KUBERNETES);
}

#[test]
fn t6_certificates_are_renewed() {
    let cluster = cluster_at(NEW_KUBERNETES);
    let certificates = || cluster[0].sh("cat /etc/kubernetes/pki/*.crt");
    let before = certificates();
    cluster.run("cert --renew --dry-run").succeeds();
    assert_eq!(certificates(), before);

    cluster.assert_renews(&cluster[..1], || cluster.run("cert --renew").succeeds());
    assert_last_run_is(&cluster, "renew");
    assert_eq!(cluster.healthy_etcd_members(), ["host1"]);
    assert_eq!(cluster[0].ready_nodes(), ["host1", "host2"]);
    cluster.run("plan --check -f Clusterfile").succeeds();
    cluster.pass_on(NEW_KUBERNETES);
}

#[test]
fn t7_a_restore_brings_back_a_deleted_object() {
    let cluster = cluster_at(NEW_KUBERNETES);
    let master = &cluster[0];
    let status = cluster.run("status -o json").succeeds().json();
    assert!(master.exists(status["kubernetes"]["latestSnapshot"]["path"].as_str().unwrap()));
    master.sh("systemctl is-active caulk-snapshot.timer; ls /var/lib/caulk/kubernetes/snapshots/*-timed.db");
    master.kubectl("create configmap precious --from-literal answer=42");
    cluster.run("backup -o etcd.db").succeeds();
    master.kubectl("delete configmap precious");
    cluster.image("later:1", r#"CMD ["kubectl create configmap later"]"#);
    cluster.run("run later:1").succeeds();

    cluster.run("restore etcd.db --dry-run").succeeds();
    master.kubectl("get configmap later");

    master.sh("cd /var/lib/caulk/lease; ln -s another.operator 99; touch renewed");
    for command in ["restore etcd.db --yes", "cert --renew"] {
        cluster.run(command).fails().says("is changing the cluster");
    }
    master.sh("touch -d '-5 min' /var/lib/caulk/lease/renewed");
    cluster.run("restore etcd.db --yes").succeeds().says("taking over from");
    assert_last_run_is(&cluster, "restore");
    assert_eq!(master.kubectl("get configmap precious -o jsonpath={.data.answer}"), "42");
    master.try_kubectl("get configmap later").fails().says("NotFound");
    cluster.run("apply").succeeds().says("run later:1").never_says("run web:1");
    master.kubectl("get configmap later");
    cluster.pass_on(NEW_KUBERNETES);
}

#[test]
fn t7a_an_update_that_crashes_is_rolled_back_and_a_deleted_deployment_is_put_back() {
    let cluster = cluster_at(NEW_KUBERNETES);
    updates::a_crash_is_shown_and_rolled_back(&cluster);
    cluster.pass_on(NEW_KUBERNETES);
}

#[test]
fn t7b_a_rebuilt_tag_reaches_the_pods_and_so_does_its_rollback() {
    let cluster = cluster_at(NEW_KUBERNETES);
    updates::a_rebuilt_tag_reaches_the_pods(&cluster);
    cluster.pass_on(NEW_KUBERNETES);
}

#[test]
fn t7c_an_upgrade_of_a_release_resumes_after_a_power_cut() {
    let cluster = cluster_at(NEW_KUBERNETES);
    updates::an_upgrade_resumes_after_a_power_cut(&cluster);
    cluster.pass_on(NEW_KUBERNETES);
}

#[test]
fn t8_a_deleted_worker_is_left_clean_and_keeps_its_data() {
    let cluster = cluster_at(NEW_KUBERNETES);
    let master = &cluster[0];
    let worker = &cluster[1];
    let routes_to_others = || master.sh("ip route show dev pod-vxlan").matches(" via ").count();
    assert_eq!(routes_to_others(), 1);
    assert_ne!(worker.leftovers(), "");

    worker.sh(MOUNT_VOLUME);
    cluster.run("delete --nodes <host2>").fails().says("of the claim default/data-ledger-0");
    cluster.run("delete --nodes <host2> --yes").succeeds();
    assert!(ledger_lines(&cluster) > 0);
    assert_eq!(
        worker.sh("cat /srv/disk/caulk-volumes/*.claim /etc/motd"),
        "default/data-ledger-0\ntheirs"
    );
    assert_eq!(master.fields("persistentvolumes -l caulk/volume", "{.status.phase}"), ["Bound"]);
    assert_eq!(
        worker.sh(&format!("cat /srv/volume/db {SITE_FILE}; rm {SITE_FILE}")),
        "orders\ntheirs"
    );
    assert_eq!(master.fields("nodes", "{.metadata.name}"), ["host1"]);
    assert_eq!(worker.leftovers(), "");
    wait_until("the route to the worker is gone", || routes_to_others() == 0);
    cluster.pass_on(WITHOUT_WORKER);
}

#[test]
fn t9_a_reset_leaves_hosts_that_can_be_installed_again() {
    let cluster = Cluster::reuse_or_start(&[WITHOUT_WORKER, NEW_KUBERNETES], 2, &VERSIONS);
    if cluster.state().is_none() {
        prepare(&cluster);
        cluster.apply(&spec(NEW_KUBERNETES)).succeeds();
    }
    let master = &cluster[0];
    assert_ne!(master.leftovers(), "");

    cluster.run("reset --yes").succeeds();
    assert_eq!(master.leftovers(), "");
    assert!(!master.exists("/etc/site"));
    cluster.run("check kubernetes:1.34.3 <hosts>").succeeds();
}
