//! Rebooting three masters and a worker, and the support file of a cluster with faults.

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use caulk_e2e::{Cluster, NEW_KUBERNETES, wait_until};

const RUNNING: &str = "running";
const NOTE: &str = "echo ran >>/srv/maintained";

fn site() -> Cluster {
    let cluster = Cluster::reuse_or_start(&[RUNNING], 4, &[NEW_KUBERNETES]);
    if cluster.state().is_none() {
        let spec = format!(
            "image: ['kubernetes:{NEW_KUBERNETES}', web:1]
             vip: {}
             hosts:
               - {{ips: ['<host1>', '<host2>', '<host3>'], roles: [master, node]}}
               - {{ips: ['<host4>'], roles: [node]}}",
            cluster.free_address()
        );
        cluster.apply(&spec.replace("\n             ", "\n")).succeeds();
        cluster[0].kubectl("patch service/web -p '{\"spec\": {\"type\": \"NodePort\", \"ports\": [{\"port\": 80, \"nodePort\": 30080}]}}'");
    }
    cluster
}

/// A container stays off after a reboot, so this stands in for its firmware. It counts the boots.
fn boot_what_is_off(cluster: &Cluster, is_over: &AtomicBool) -> Vec<usize> {
    let mut booted = Vec::new();
    while !is_over.load(Ordering::Relaxed) {
        for (index, host) in cluster.iter().enumerate() {
            if host.try_sh("true").stderr.contains("is not running") {
                cluster.hosts.power_on(index);
                booted.push(index);
            }
        }
        thread::sleep(Duration::from_secs(1));
    }
    booted
}

/// A client that gives each request five tries of two seconds, as one behind a moving address must.
fn count_requests(cluster: &Cluster, is_over: &AtomicBool) -> (usize, usize) {
    let url = format!("http://{}:30080/", cluster.free_address());
    let (mut succeeded, mut failed) = (0, 0);
    while !is_over.load(Ordering::Relaxed) {
        let mut curl = std::process::Command::new("curl");
        curl.args([
            "-sf",
            "--noproxy",
            "*",
            "--max-time",
            "2",
            "--retry",
            "4",
            "--retry-delay",
            "1",
        ]);
        let answer = curl.args(["--retry-all-errors", &url]).output().expect("curl");
        *if answer.stdout.starts_with(b"host") { &mut succeeded } else { &mut failed } += 1;
        thread::sleep(Duration::from_millis(300));
    }
    (succeeded, failed)
}

#[test]
fn t1_all_nodes_are_rebooted_while_a_clients_requests_keep_succeeding() {
    let cluster = site();
    cluster.run_with("maintain --reboot --dry-run --", &[NOTE]).succeeds().prints("drain host4");
    assert!(!cluster[0].exists("/srv/maintained"));

    cluster[2].write("/srv/broken", "");
    let command = format!("test ! -e /srv/broken && {NOTE}");
    let is_over = AtomicBool::new(false);
    let (booted, (succeeded, failed), [stopped, finished]) = thread::scope(|scope| {
        let firmware = scope.spawn(|| boot_what_is_off(&cluster, &is_over));
        let client = scope.spawn(|| count_requests(&cluster, &is_over));
        let outcomes = [(); 2].map(|()| {
            let outcome = cluster.run_with("maintain --reboot --", &[&command]);
            cluster[2].try_sh("rm -f /srv/broken");
            outcome
        });
        is_over.store(true, Ordering::Relaxed);
        (firmware.join().unwrap(), client.join().unwrap(), outcomes)
    });
    stopped.fails().says("maintain host3");
    finished.succeeds().never_says("drain host1");
    assert_eq!(booted, [0, 1, 2, 3]);
    assert!(succeeded > 100 && failed == 0, "{succeeded} requests succeeded, and {failed} failed");
    cluster.iter().for_each(|host| assert_eq!(host.read("/srv/maintained"), "ran\n"));
    assert_eq!(cluster[0].ready_nodes().len(), 4);
    assert_eq!(cluster.healthy_etcd_members().len(), 3);
    cluster.run("plan --check -f Clusterfile").succeeds();
    cluster.pass_on(RUNNING);
}

#[test]
fn t2_a_drain_names_the_budget_that_holds_it_and_no_master_goes_without_a_quorum() {
    let cluster = site();
    let master = &cluster[0];
    let budget = |count| {
        master.kubectl(&format!("patch pdb/web -p '{{\"spec\": {{\"maxUnavailable\": {count}}}}}'"))
    };
    let node = master.fields("pods -l app=web", "{.spec.nodeName}").remove(0);
    let held = format!("maintain <{node}> --timeout 40s -- true");
    budget(0);
    cluster.run(&held).fails().says("the PodDisruptionBudget default/web");
    budget(1);
    cluster.run(&held.replace("--timeout 40s ", "")).succeeds();

    // SSH answers there, so only etcd itself can tell that a member is missing.
    cluster[2].sh("mv /etc/kubernetes/manifests/etcd.yaml /srv/");
    wait_until("its etcd has stopped", || cluster[2].try_sh("pgrep -x etcd").code == Some(1));
    cluster
        .run("maintain <host2> -- touch /srv/risked")
        .fails()
        .says("a quorum without this master");
    assert!(!cluster[1].exists("/srv/risked"));
    cluster[2].sh("mv /srv/etcd.yaml /etc/kubernetes/manifests/");
    cluster.run("maintain <host2> -- touch /srv/risked").succeeds();
    cluster.pass_on(RUNNING);
}

#[test]
fn t3_a_support_file_names_the_causes_and_holds_no_secret() {
    let cluster = site();
    let (master, worker) = (&cluster[0], &cluster[3]);
    master.kubectl("create secret generic planted --from-literal WORD=swordfish-41");
    let on_master = r#""nodeName": "host1""#;
    let leaky = r#"{"name": "leaky", "image": "registry.example.com/shop/web:1", "command": ["sh", "-c", "echo cannot log in with $WORD; exit 3"], "envFrom": [{"secretRef": {"name": "planted"}}]}"#;
    master.kubectl(&format!(
        r#"run leaky --image x --overrides '{{"spec": {{{on_master}, "containers": [{leaky}]}}}}'"#
    ));
    master.kubectl(&format!(r#"run lost --image registry.example.com/shop/lost:1 --overrides '{{"spec": {{{on_master}}}}}'"#));
    wait_until("both Pods fail", || {
        let listed = master.kubectl("get pods leaky lost");
        listed.contains("CrashLoopBackOff") && listed.contains("ImagePullBackOff")
    });
    worker.sh("systemctl stop kubelet");
    cluster[1].sh("mount -t tmpfs -o size=1m none /var/log; cat /dev/zero >/var/log/all || :");
    let file = |flags: &str| {
        cluster.run(&format!("support -o fault.txt {flags}")).succeeds().never_says("swordfish");
        fs::read_to_string(cluster.caulk.home().join("fault.txt")).unwrap()
    };

    let text = file("");
    let (causes, rest) = text.split_once("\nIndex\n").unwrap();
    for cause in [
        format!("{worker}: kubelet does not run"),
        format!("{}: the disk at /var/log is full", cluster[1]),
        "default/lost lacks an image".to_owned(),
        "registry.example.com/shop/lost:1".to_owned(),
    ] {
        assert!(causes.contains(&cause), "no {cause:?} in {causes}");
    }
    for secret in ["swordfish", "c3dvcmRmaXNo"] {
        assert_eq!(text.lines().find(|line| line.contains(secret)), None);
    }
    let log = text.split("==== ").find(|part| part.contains("Log of default/leaky ===="));
    assert!(log.is_some_and(|log| log.contains("cannot log in with ********")), "{log:?} {causes}");
    let lines: Vec<&str> = text.lines().collect();
    for (title, line) in rest.lines().map_while(|entry| entry.trim().rsplit_once(": line ")) {
        assert_eq!(lines[line.parse::<usize>().unwrap() - 1], format!("==== {title} ===="));
    }

    let text = file("--anonymize");
    let site = cluster
        .iter()
        .map(|host| host.address())
        .chain(["host1", "host4", "example.com"].map(str::to_owned));
    site.for_each(|name| assert_eq!(text.lines().find(|line| line.contains(&name)), None));
    assert!(text.contains("]: kubelet does not run"));

    cluster.hosts.power_off(1);
    cluster.hosts.power_off(2);
    let text = file("");
    let (causes, _) = text.split_once("\nIndex\n").unwrap();
    assert!(
        causes.contains(&cluster[2].address()) && causes.contains("etcd on host1 is not healthy"),
        "{causes}"
    );
    assert!(
        text.contains(&format!("{master}: logs of the control plane"))
            && !text.contains("swordfish")
    );
}
