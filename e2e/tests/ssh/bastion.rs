use std::thread;

use caulk_e2e::HostSpec;
use caulk_host::SshTarget;

use crate::operator::{Operator, exec};

#[test]
fn much_data_passes_two_bastions_in_both_directions() {
    // Keys are exchanged anew many times on the way.
    let rekeying = HostSpec::debian().sshd("RekeyLimit 2M");
    let operator = Operator::of(&[rekeying.clone().port(2222), HostSpec::busybox(), rekeying]);
    let [outer, inner, hidden] = &*operator.hosts else { unreachable!() };
    inner.hide_behind(outer);
    hidden.hide_behind(inner);
    operator.is_refused(&operator.with_key(2), &["handshake failed"]);

    let proxy_jump = Some(format!("guest@{outer}:2222, {inner}"));
    let target = SshTarget { proxy_jump, ..operator.with_key(2) };
    assert_eq!(operator.notes(&target).matches("new host key").count(), 3);
    let text: String = (0..2_000_000).map(|number| format!("{number}\n")).collect();
    let mut host = operator.connect(&target);
    host.upload(&operator.caulk.write("numbers", &text), "/srv").unwrap();
    assert!(exec(&mut host, "cat /srv/numbers") == text);
}

#[test]
fn many_connections_pass_the_bastion_of_ssh_config_at_once() {
    let operator = Operator::of(&[HostSpec::debian(), HostSpec::debian().sshd("MaxStartups 100")]);
    let [bastion, hidden] = &*operator.hosts else { unreachable!() };
    hidden.hide_behind(bastion);
    let config = format!("Host * !gate\nProxyJump gate\nHost gate\nHostName {bastion}\nUser guest");
    operator.caulk.write(".ssh/config", config);

    let (client, target) = (operator.client(), operator.with_key(1));
    thread::scope(|scope| {
        for _ in 0..24 {
            scope.spawn(|| {
                assert_eq!(exec(&mut client.connect(&target).unwrap().0, "hostname"), "host2\n")
            });
        }
    });
    let closed = SshTarget { port: Some(23), ..target.clone() };
    operator.is_refused(&closed, &["check that the bastion reaches the host"]);
    bastion.stop();
    operator.is_refused(&target, &["at the bastion", &format!("{bastion}:22")]);
}

#[test]
fn a_bastion_that_admits_one_login_at_a_time_lets_all_through() {
    let bastion = HostSpec::debian().sshd("MaxStartups 1");
    let operator = Operator::of(&[bastion, HostSpec::debian().sshd("MaxStartups 100")]);
    let target =
        SshTarget { proxy_jump: Some(operator.hosts[0].address()), ..operator.with_key(1) };
    let client = operator.client();
    thread::scope(|scope| {
        for _ in 0..24 {
            scope.spawn(|| client.connect(&target).map(drop).unwrap());
        }
    });
}

#[test]
fn a_proxy_command_leads_to_the_host_and_its_complaint_is_shown() {
    let operator = Operator::of(&[HostSpec::debian(), HostSpec::debian()]);
    let [bastion, hidden] = &*operator.hosts else { unreachable!() };
    hidden.hide_behind(bastion);
    let ssh = format!(
        "ssh -F none -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -i '{}'",
        operator.hosts.key().display()
    );
    operator.caulk.write(".ssh/config", format!("ProxyCommand {ssh} -W '[%h]:%p' %r@{bastion}"));
    operator.gets_root(&operator.with_key(1));

    let user = Some(format!("x;touch${{IFS}}{}/ran", operator.caulk.home().display()));
    operator.is_refused(&SshTarget { user, ..operator.with_key(1) }, &["cannot be put into"]);
    assert!(!operator.caulk.home().join("ran").exists());
    bastion.stop();
    operator.is_refused(&operator.with_key(1), &["its ProxyCommand", "Connection refused"]);
}
