//! What the other suites take for granted about their hosts, checked with OpenSSH and not caulk.

use std::process::Command;

use caulk_e2e::{ApiServer, Helm, Host, HostSpec, Hosts, Outcome, PASSWORD, user};

const NOT_CONNECTED: i32 = 255;

fn ssh_line(hosts: &Hosts, host: &Host, user: &str) -> String {
    format!(
        "ssh -F none -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null \
         -o IdentityAgent=none {} -p {} -l {user} {host}",
        hosts.login(),
        host.port(),
    )
}

fn ssh(hosts: &Hosts, host: &Host, user: &str, arguments: &[&str]) -> Outcome {
    let line = ssh_line(hosts, host, user);
    Outcome::of(Command::new("ssh").args(line.split(' ').skip(1)).args(arguments))
}

#[test]
fn each_user_has_the_promised_rights() {
    let hosts = Hosts::start(1);
    let run = |user, line: &str| ssh(&hosts, &hosts[0], user, &[line]);
    let with_password = format!("echo '{PASSWORD}' | sudo -S id");

    run(user::ROOT, "id").succeeds().prints("uid=0");
    run(user::NOPASSWD_SUDOER, "sudo -n id").succeeds().prints("uid=0");
    run(user::PASSWORD_SUDOER, "sudo -n id").fails();
    run(user::PASSWORD_SUDOER, &with_password).succeeds().prints("uid=0");
    run(user::NO_SUDO, &with_password).fails().says("sudoers");
}

#[test]
fn a_stopped_host_loses_its_jobs_and_keeps_its_disk() {
    let hosts = Hosts::start(1);
    let host = &hosts[0];
    let run = |line| ssh(&hosts, host, user::ROOT, &[line]);
    run("echo kept >/srv/file; setsid sleep 1234 >/dev/null 2>&1 &").succeeds();
    run("pgrep -fx 'sleep 1234'").succeeds();

    host.stop();
    run("true").exits(NOT_CONNECTED);

    host.start();
    run("cat /srv/file").prints("kept");
    run("pgrep -fx 'sleep 1234'").fails();
}

#[test]
fn only_the_bastion_reaches_a_hidden_host() {
    let hosts = Hosts::of(&[HostSpec::debian().port(2222), HostSpec::debian()]);
    let (bastion, hidden) = (&hosts[0], &hosts[1]);
    hidden.hide_behind(bastion);
    let proxy = format!("-oProxyCommand={} -W %h:%p", ssh_line(&hosts, bastion, user::ROOT));

    ssh(&hosts, hidden, user::ROOT, &["hostname"]).exits(NOT_CONNECTED);
    ssh(&hosts, hidden, user::ROOT, &[&proxy, "hostname"]).succeeds().prints("host2");
    assert_ne!(bastion.host_key("ed25519"), hidden.host_key("ed25519"));
}

#[test]
fn the_busybox_host_has_no_bash_and_answers_on_ipv6() {
    let hosts = Hosts::of(&[HostSpec::busybox().ipv6()]);
    let run = |line| ssh(&hosts, &hosts[0], user::ROOT, &[line]);

    run("readlink $(which tar); echo $SSH_CONNECTION").prints("busybox").prints("fdca:");
    run("which bash").fails();
}

#[test]
fn a_host_reaches_the_api_server_with_either_helm() {
    let (hosts, server) = (Hosts::start(1), ApiServer::shared());
    for (helm, version) in [(Helm::V3, "v3"), (Helm::V4, "v4")] {
        server.equip(&hosts, &hosts[0], helm);
        hosts[0]
            .try_sh(&format!(
                "export KUBECONFIG=/etc/kubernetes/admin.conf
                 kubectl create namespace {version}; helm list; helm version"
            ))
            .succeeds()
            .prints(&format!("Version:\"{version}."));
        server.kubectl(&format!("get namespace {version}")).succeeds();
    }
}
