//! Hosts with what a cloud image brings. See `e2e/hosts/debian13`.

use caulk_e2e::{Cluster, HostSpec, NEW_KUBERNETES, PASSWORD, user, wait_until};

/// The worker has the other firewall and the other coreutils, and no systemd-resolved.
const AS_UBUNTU: &str = r#"
    systemctl --quiet disable --now firewalld && systemctl --quiet mask --now systemd-resolved
    ufw logging off; ufw allow 22/tcp; ufw --force enable
    rm /etc/resolv.conf; touch /etc/resolv.conf
    for program in /usr/lib/cargo/bin/coreutils/*; do
        [ ! -e "/usr/bin/${program##*/}" ] || busybox ln -sf "$program" /usr/bin/
    done
    install --version | grep -v GNU"#;

#[test]
fn a_cluster_is_made_behind_firewalls_and_survives_a_reboot() {
    let cluster =
        Cluster::start_on(&[HostSpec::debian13(), HostSpec::debian13()], &[NEW_KUBERNETES]);
    let (master, worker) = (&cluster[0], &cluster[1]);
    for host in cluster.iter() {
        host.sh("systemctl is-system-running --wait || systemctl is-active firewalld NetworkManager systemd-resolved
            sudo --version 2>&1 | grep sudo-rs; grep manage_etc_hosts /etc/hosts");
    }
    worker.sh(AS_UBUNTU);
    // The site has made one of the rules itself.
    worker.sh(&format!("ufw allow from {master}"));
    let rules = || {
        [
            master.sh("firewall-cmd --list-all-zones; firewall-cmd --permanent --list-all-zones"),
            worker.sh("ufw show added"),
        ]
    };
    let before = rules();

    let spec = |password: &str| {
        format!(
            "image: ['kubernetes:{NEW_KUBERNETES}', web:1]\nssh: {{user: {}, pk: '{}'{password}}}\n\
             hostAliases: [{{ip: 192.0.2.9, hostnames: [harbor.example]}}]\n\
             hosts: [{{ips: ['<host1>'], roles: [master, node]}}, {{ips: ['<host2>'], roles: [node]}}]",
            user::PASSWORD_SUDOER,
            cluster.hosts.key().display(),
        )
    };
    cluster.apply(&spec("")).fails().says("give the user's password");
    cluster
        .apply(&spec(&format!(", passwd: '{PASSWORD}'")))
        .succeeds()
        .says("open the firewall")
        .says("fetching its files")
        .never_says("sent directly");
    assert!(master.answers_across_nodes("web") > 0);
    assert!(master.sh("nmcli --terse device").contains("cni0:bridge:unmanaged"));

    for index in 0..2 {
        cluster.hosts.power_off(index);
        cluster.hosts.power_on(index);
    }
    wait_until("the Pods run again", || {
        let listed = master.try_kubectl("get pods --no-headers").stdout;
        !listed.is_empty() && listed.lines().all(|pod| pod.contains("1/1") && pod.contains(" ago)"))
    });
    assert!(master.answers_across_nodes("web") > 0);
    master.sh("systemctl is-active firewalld");
    worker.sh("ufw status | grep -x 'Status: active'");
    for host in cluster.iter() {
        host.sh(
            "grep manage_etc_hosts /etc/hosts; getent hosts harbor.example apiserver.cluster.local",
        );
    }
    cluster.run("check").succeeds();
    cluster.run("plan --check -f Clusterfile").succeeds();

    cluster.run("reset --yes").succeeds();
    assert_eq!(rules(), before);
    for host in cluster.iter() {
        assert_eq!(host.leftovers(), "", "on {host}");
        host.try_sh("grep -r caulk /etc/cloud/templates /etc/NetworkManager").exits(1);
    }
}

#[test]
fn check_names_the_pair_that_is_blocked_and_a_rule_against_the_pods() {
    let cluster =
        Cluster::start_on(&[HostSpec::debian13(), HostSpec::debian13()], &[NEW_KUBERNETES]);
    let (master, worker) = (&cluster[0], &cluster[1]);
    cluster.iter().for_each(|host| {
        host.sh("systemctl is-system-running --wait || :; systemctl stop firewalld");
    });
    let check = || cluster.run(&format!("check kubernetes:{NEW_KUBERNETES} <hosts>"));
    check().succeeds().never_says("connectivity");

    master.sh("iptables -A INPUT -p tcp --dport 5000 -j REJECT; iptables -A INPUT -p udp -j DROP");
    worker.sh("iptables -A INPUT -p tcp --dport 10250 -j DROP
        iptables -A INPUT -s 100.64.0.0/10 ! -i tailscale0 -j DROP");
    check()
        .fails()
        .prints(&format!("reach host1 at {master} on TCP 5000 (the registry), UDP 4789"))
        .prints(&format!("reach host2 at {worker} on TCP 10250 (the kubelet)"))
        .prints("drops what comes from 100.64.0.0/10")
        .never_says("6443");
    cluster.iter().for_each(|host| _ = host.try_sh("pgrep -f '[s]ocket-activate'").exits(1));
}
