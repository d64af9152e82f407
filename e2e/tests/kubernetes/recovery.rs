//! Three masters and a worker are shipped to another subnet, and then lose all their masters.

use std::fs;
use std::process::Command;

use caulk_e2e::{Cluster, Host, NEW_KUBERNETES, Outcome, tool, wait_until};

const RUNNING: &str = "running";
const SNAPSHOTS: &str = "/var/lib/caulk/kubernetes/snapshots";
const PASSWORD: &str = "swordfish-41";

/// It serves the files of its volume, and shows the password that it was given.
const NOTES: &str = r#"apiVersion: v1
kind: Secret
metadata: {name: notes}
stringData: {PASSWORD: {{ quote .DB_PASSWORD }}}
---
apiVersion: v1
kind: Service
metadata: {name: notes}
spec: {selector: {app: notes}, ports: [{port: 80}]}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: notes}
spec:
  serviceName: notes
  selector: {matchLabels: {app: notes}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}
  template:
    metadata: {labels: {app: notes}}
    spec:
      terminationGracePeriodSeconds: 0
      containers:
        - name: server
          image: registry.example.com/shop/web:1
          command: [httpd, -f, -h, /data]
          envFrom: [{secretRef: {name: notes}}]
          volumeMounts: [{name: data, mountPath: /data}]
"#;

fn write_clusterfile(cluster: &Cluster) {
    let spec = format!(
        "image: ['kubernetes:{NEW_KUBERNETES}', web:1, {{name: 'notes:1', env: [DB_PASSWORD={PASSWORD}]}}]
         vip: {}
         etcdSnapshots: {{interval: 1m, keep: 2}}
         hosts:
           - {{ips: ['<host1>', '<host2>', '<host3>'], roles: [master, node]}}
           - {{ips: ['<host4>'], roles: [node], volumes: [/srv/volumes], labels: {{rack: b7}}}}",
        cluster.free_address()
    );
    cluster.clusterfile(&spec.replace("\n         ", "\n"));
}

fn site() -> Cluster {
    let cluster = Cluster::reuse_or_start(&[RUNNING], 4, &[NEW_KUBERNETES]);
    if cluster.state().is_none() {
        let kubefile = "FROM scratch\nAPP notes local://notes\nLAUNCH [\"notes\"]\n";
        cluster.caulk.build("notes:1", kubefile, &[("notes/notes.yaml.tmpl", NOTES)]);
        write_clusterfile(&cluster);
        cluster.run("apply").succeeds();
        cluster[0].kubectl("exec notes-0 -- sh -c 'echo milk >/data/list'");
    }
    cluster
}

/// Each node's client finds the app by its name, across the Pod network, and gets its data.
fn assert_works(cluster: &Cluster) {
    let master = &cluster[0];
    assert_eq!(master.ready_nodes(), ["host1", "host2", "host3", "host4"]);
    assert_eq!(cluster.healthy_etcd_members(), ["host1", "host2", "host3"]);
    wait_until("each node has a client", || {
        master.kubectl("get daemonset/web-client -o jsonpath={.status.numberReady}") == "4"
    });
    for client in master.fields("pods -l app=web-client", "{.metadata.name}") {
        let ask = format!("exec {client} -- timeout 3 wget -qO- notes/list");
        wait_until(&format!("{client} gets the data"), || {
            master.try_kubectl(&ask).stdout == "milk\n"
        });
    }
    let vip = cluster.free_address();
    assert_eq!(cluster[1].kubectl(&format!("--server https://{vip}:6443 get --raw /readyz")), "ok");
    write_clusterfile(cluster);
    cluster.run("plan --check").succeeds();
}

fn lose_the_laptop(cluster: &Cluster) {
    fs::remove_dir_all(cluster.caulk.state()).expect("caulk's home");
    fs::remove_file(cluster.caulk.home().join("Clusterfile")).expect("the Clusterfile");
}

fn subnet(host: &Host) -> String {
    host.address().rsplit_once('.').expect("an IPv4 address").0.to_owned()
}

#[test]
fn t1_each_master_takes_snapshots_on_a_timer_and_keeps_a_bounded_number() {
    let cluster = site();
    let master = &cluster[2];
    let list =
        || Vec::from_iter(master.sh(&format!("ls {SNAPSHOTS}/*.db")).lines().map(str::to_owned));
    let first = list().remove(0);
    master.write(&format!("{SNAPSHOTS}/20200101T000000Z-before-v1.0.0.db"), "an upgrade's");
    wait_until("the first snapshot has made way", || !list().contains(&first));
    assert_eq!(list().iter().filter(|it| it.ends_with("-timed.db")).count(), 2);
    assert_eq!(list().len(), 3);

    let status = cluster.run("status --check -o json").succeeds().json();
    let latest = &status["kubernetes"]["latestSnapshot"];
    let holder = cluster.iter().find(|host| latest["host"] == host.address()).expect("a master");
    let file = holder.sh(&format!("base64 {}", latest["path"]));
    let mut decode = Command::new("sh");
    decode.current_dir(cluster.caulk.home()).args(["-c", "base64 -d >timed.db"]);
    Outcome::with_input(&mut decode, file.as_bytes()).succeeds();
    cluster.run("restore timed.db --dry-run").succeeds();
    cluster.run("rebuild timed.db --yes").fails().says("bare snapshot");

    master.sh(&format!("mount -t tmpfs -o size=64k none {SNAPSHOTS}"));
    wait_until("a snapshot has failed", || {
        master.try_sh("systemctl is-failed caulk-snapshot").code == Some(0)
    });
    master.sh("journalctl -u caulk-snapshot | grep 'less than a tenth of the disk'");
    cluster.run("status --check").exits(3).prints("takes no snapshots");
    master.sh(&format!("umount {SNAPSHOTS}; systemctl start caulk-snapshot"));
    cluster.pass_on(RUNNING);
}

#[test]
fn t2_all_hosts_move_to_another_subnet_and_an_apps_data_is_whole() {
    let cluster = site();
    cluster[0].kubectl("create configmap last-word --from-literal word=bye");
    cluster.iter().for_each(|host| _ = host.sh("sync"));
    let old = subnet(&cluster[0]);
    let old_addresses = Vec::from_iter(cluster.iter().map(Host::address));
    cluster.hosts.ship();
    let new = subnet(&cluster[0]);
    assert_ne!(old, new);

    let (first, second) = (&old_addresses[0], &old_addresses[1]);
    let mixed_up = format!("readdress --yes {first}=<host2> {second}=<host1>");
    cluster.run(&mixed_up).fails().says("host key");
    let moves = format!("readdress {old}.0/24={new}.0/24");
    cluster.run(&format!("{moves} --dry-run")).succeeds();
    cluster.run(&moves).fails().says("--yes");
    cluster[3].sh(&format!("grep -F {old}. /var/lib/kubelet/kubeadm-flags.env"));

    // The site has a laptop of its own.
    lose_the_laptop(&cluster);
    write_clusterfile(&cluster);
    cluster.run("adopt -f Clusterfile").succeeds().says("caulk readdress");
    let moves = format!("{moves} --yes");
    let is_edited = || {
        cluster[1].try_sh(&format!("grep -F {new}. /etc/kubernetes/manifests/etcd.yaml")).code
            == Some(0)
    };
    cluster.spawn(&moves).wait_until("a master is edited", is_edited).kill();
    cluster.hosts.power_off(1);
    cluster.hosts.power_on(1);
    cluster.run("maintain --reboot").fails().says("caulk readdress");
    cluster.run(&moves).succeeds();

    let addresses =
        cluster[0].fields("nodes", r#"{.status.addresses[?(@.type=="InternalIP")].address}"#);
    assert_eq!(addresses, Vec::from_iter(cluster.iter().map(Host::address)));
    assert_eq!(cluster[0].kubectl("get configmap last-word -o jsonpath={.data.word}"), "bye");
    assert_works(&cluster);
    for host in cluster.iter() {
        let places = "/etc/kubernetes /etc/containerd /etc/hosts /var/lib/kubelet/kubeadm-flags.env \
                      /var/lib/caulk/kubernetes/balancer.json";
        let traces = format!(
            "grep -rlF {old}. {places} || :; {{ ip route; iptables -t nat -S; }} | grep -e READDRESS -e '{old}\\.' || :"
        );
        assert_eq!(host.sh(&traces), "", "on {host}");
    }
    cluster.run("cert -o json").succeeds().never_says(&format!("{old}."));
    cluster.run(&moves).succeeds().says("Nothing to do");
    cluster.pass_on(RUNNING);
}

#[test]
fn t3_all_masters_are_reinstalled_and_the_cluster_comes_back_from_a_backup_and_a_bundle() {
    let cluster = site();
    let age = |program: &str, words: &[&str]| {
        let mut command = Command::new(tool(&format!("sops/bin/{program}")));
        Outcome::of(command.current_dir(cluster.caulk.home()).args(words)).succeeds().stdout
    };
    age("age-keygen", &["-o", "key.txt"]);
    let recipient = age("age-keygen", &["-y", "key.txt"]);
    cluster[0].kubectl("create configmap by-hand --from-literal answer=42");
    cluster.run(&format!("bundle create -o site.tar --encrypt-to {recipient}")).succeeds();
    cluster.run(&format!("backup -o edge.age --encrypt-to {recipient}")).succeeds();
    age("age", &["--decrypt", "-i", "key.txt", "-o", "edge.tar", "edge.age"]);
    cluster.run("rebuild edge.tar --yes").fails().says("these masters are not gone");
    // The worker now remembers a run that the backup lacks.
    cluster.run(&format!("run kubernetes:{NEW_KUBERNETES}")).succeeds();
    let server = cluster[3].sh("pgrep -f '^httpd -f -h /data'");

    for master in 0..3 {
        cluster.hosts.power_off(master);
        cluster.hosts.reinstall(master);
    }
    lose_the_laptop(&cluster);
    let rebuild = "rebuild edge.age --bundle site.tar -i <key> --yes";
    cluster.run(rebuild).fails().says("no age key");
    cluster.caulk.write(
        ".config/sops/age/keys.txt",
        fs::read(cluster.caulk.home().join("key.txt")).unwrap(),
    );
    cluster.run(&format!("{rebuild} --dry-run")).succeeds();
    cluster.run("status").fails().says("there is no cluster");
    cluster.run("rebuild edge.age -i <key> --yes").fails().says("the store lacks").says("notes:1");
    let has_begun = || cluster[0].exists("/etc/kubernetes/manifests/etcd.yaml");
    cluster.spawn(rebuild).wait_until("kubeadm runs", has_begun).kill();
    cluster.hosts.power_off(0);
    cluster.hosts.power_on(0);
    cluster.run(rebuild).succeeds().never_says(PASSWORD);

    let master = &cluster[2];
    assert_eq!(master.kubectl("get configmap by-hand -o jsonpath={.data.answer}"), "42");
    assert_eq!(
        master.kubectl("get secret notes -o 'go-template={{.data.PASSWORD | base64decode}}'"),
        PASSWORD
    );
    assert_eq!(master.fields("nodes -l rack=b7", "{.metadata.name}"), ["host4"]);
    assert_eq!(
        cluster[3].sh("pgrep -f '^httpd -f -h /data'"),
        server,
        "the worker's Pod was restarted"
    );
    assert_works(&cluster);
    cluster.run(rebuild).fails().says("these masters are not gone");
    cluster.run("reset --yes").succeeds();
    cluster.iter().for_each(|host| assert_eq!(host.leftovers(), "", "on {host}"));
}
