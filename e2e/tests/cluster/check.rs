//! Hosts are checked before they become nodes. These hosts have no systemd, so none ever does.

use caulk_e2e::{HostSpec, Outcome, Site};

const ROOTFS: &str = r#"
    LABEL sealos.io.type=rootfs sealos.io.version=v1beta1 version=v1.34.3
    COPY kubeadm bin/kubeadm
    COPY kubeadm tools/losetup
    COPY kubeadm tools/mount"#;

/// These checks depend on the machine that the tests run on.
const OF_THE_MACHINE: &str = "cgroups,cpus,kernel,memory,modules,swap";

fn with_rootfs(site: Site) -> Site {
    site.image_with("kubernetes:1", ROOTFS, &[("kubeadm", "#!/bin/sh\nexit 1\n")]);
    site
}

/// The checks that found an error on a host.
fn errors(outcome: &Outcome, host: &str) -> Vec<String> {
    let report = outcome.json();
    let findings = report["findings"].as_array().expect("a list of findings").iter();
    let errors = findings.filter(|it| it["host"] == host && it["level"] == "error");
    let names = errors.map(|it| it["check"].as_str().expect("a name").to_owned());
    names.filter(|name| !OF_THE_MACHINE.split(',').any(|it| it == name)).collect()
}

#[test]
fn every_problem_is_reported_at_once_and_nothing_changes() {
    let site = with_rootfs(Site::of(&[
        HostSpec::debian().sshd("Port 6443"),
        HostSpec::busybox(),
        HostSpec::debian(),
    ]));
    site[0].sh("mkdir -p /etc/kubernetes && touch /etc/kubernetes/kubelet.conf");
    site[2].stop();

    let checked = site.run("check kubernetes:1 <hosts> -o json").fails();
    assert_eq!(
        errors(&checked, &site[0].address()),
        ["systemd", "ports", "leftovers"],
        "{checked}"
    );
    assert_eq!(errors(&checked, &site[1].address()), ["systemd", "tools"]);
    assert_eq!(errors(&checked, &site[2].address()), ["login"]);
    site.run("check kubernetes:1 <hosts>").fails().prints("port 6443").prints("programs: bash");

    let refused = site.run("run kubernetes:1 <hosts>").fails().says(&site[2].address());
    refused.says("port 6443").says("programs: bash").says("--ignore-check systemd");
    assert!(!site[0].exists("/var/lib/caulk") && !site[1].exists("/var/lib/caulk"));
    site.run("status").fails().says("there is no cluster");
    site[0].sh("rm -r /etc/kubernetes");
}

#[test]
fn an_ignored_check_only_warns() {
    let site = with_rootfs(Site::start(2));
    site.clusterfile("image: [kubernetes:1]");
    let ignore = format!("--ignore-check systemd --ignore-check {OF_THE_MACHINE}");

    site.run("plan -f Clusterfile").fails().says("does not run systemd");
    site.run(&format!("plan -f Clusterfile {ignore}")).succeeds().says("does not run systemd");
    site.run(&format!("check {ignore} -o json")).succeeds().prints(r#""ignored": true"#);
    site.run("check --ignore-check sytemd").exits(2).says("did you mean `systemd`?");
}

#[test]
fn a_host_must_have_its_address_and_suit_the_rootfs() {
    let site = with_rootfs(Site::start(1));
    let host = site[0].address();
    let hosts = "hosts: [{ips: ['<host1>'], roles: [master], env: [HostIP=192.0.2.9]}]";
    site.clusterfile(&format!("image: [kubernetes:1]\n{hosts}"));
    assert_eq!(errors(&site.run("check -o json").fails(), &host), ["address", "systemd"]);

    site.write("other/kubeadm", "#!/bin/sh");
    site.write("other/Kubefile", &format!("\n    FROM scratch{ROOTFS}"));
    site.run("build --platform linux/s390x -t other:1 other").succeeds();
    let checked = site.run("check other:1 <hosts> --ignore-check all -o json").fails();
    assert_eq!(errors(&checked, &host), ["architecture"]);
    site.run("run other:1 <hosts>").fails().says("[architecture]").says("[systemd]");
}

#[test]
fn without_kubernetes_hosts_are_only_logged_in_to() {
    let site = Site::start(1);
    site.image("app:1", "");
    site.run("check app:1 <hosts>").succeeds().says("a login alone");
    assert_eq!(site.ran(), [""]);
}

#[test]
fn without_kubernetes_its_upkeep_is_refused() {
    let site = Site::start(1);
    site.image("app:1", "");
    site.run("run app:1 <hosts>").succeeds();
    for command in
        ["kubeconfig", "cert", "cert --renew", "cert --alt-names a", "backup -o b", "restore b"]
    {
        site.run(command).fails().says("has no Kubernetes");
    }
    site.run("kubeconfig -o json").exits(2).says("the path of a file");
    site.run("backup -o .").exits(2).says("not a plain file");
}
