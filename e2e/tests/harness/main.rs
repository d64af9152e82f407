//! What the other suites take for granted about their hosts, checked with OpenSSH and not caulk.

use std::process::Command;

use caulk_e2e::{
    ApiServer, Helm, Host, HostSpec, Hosts, Outcome, PASSWORD, Shell, repo_file, user,
};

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
fn a_host_starts_clean_and_has_no_route_out() {
    for _ in 0..2 {
        let hosts = Hosts::start(1);
        let host = &hosts[0];
        assert!(!host.exists("/srv/file") && !host.exists("/var/lib/caulk"));
        host.sh("touch /srv/file; mkdir /var/lib/caulk");
        host.try_sh("busybox ip route").prints("eth0").never_says("default");
    }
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
    run("ip -6 route").prints("fdca:").never_says("default");
    run("which bash").fails();
}

#[test]
fn a_debian_host_can_have_any_of_three_shells() {
    for (shell, name) in [(Shell::Dash, "dash"), (Shell::Busybox, "busybox"), (Shell::Bash, "bash")]
    {
        let hosts = Hosts::of(&[HostSpec::debian().shell(shell)]);
        let run = |line| ssh(&hosts, &hosts[0], user::ROOT, &[line]);

        run("readlink /proc/$$/exe; true").prints(name);
        assert_eq!(run("which bash").code == Some(0), shell == Shell::Bash);
    }
}

#[test]
fn the_probe_notes_its_calls_and_waits_or_fails_when_asked() {
    let hosts = Hosts::start(1);
    let host = &hosts[0];
    host.write("/srv/probe", std::fs::read(repo_file("e2e/hosts/probe")).unwrap());

    host.sh("cd /tmp; K='a=\nb' sh /srv/probe one '' 'x y'");
    let call = host.take_call();
    assert_eq!(call.arguments, ["one", "", "x y"]);
    assert_eq!((call.var("K"), &*call.folder, &*call.user_id), (Some("a=\nb"), "/tmp", "0"));

    host.fail("two");
    host.try_sh("sh /srv/probe two").exits(7);
    host.hold("three");
    assert!(!host.is_holding("three"));
    std::thread::scope(|scope| {
        scope.spawn(|| host.sh("sh /srv/probe three 3"));
        caulk_e2e::wait_until("the probe waits", || host.is_holding("three"));
        host.release("three");
    });
    assert_eq!(host.ran(), "two; three 3");
    assert_eq!(host.ran(), "");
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
