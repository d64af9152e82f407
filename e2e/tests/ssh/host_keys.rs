use std::fs;
use std::process::Command;

use caulk_e2e::{HostSpec, Outcome, PASSWORD, user};
use caulk_host::SshTarget;

use crate::operator::Operator;

#[test]
fn a_new_key_is_shown_once_and_a_changed_one_is_refused_until_it_is_forgotten() {
    let operator = Operator::of(&[HostSpec::debian().port(2222)]);
    let target = SshTarget { port: Some(2222), ..operator.with_password(user::ROOT, PASSWORD) };
    operator.run("plan", &target).succeeds().says("not recorded");
    assert!(!operator.options.known_hosts.exists());

    let host = &operator.hosts[0];
    let fingerprint = host.sh("ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub | cut -d' ' -f2");
    assert!(operator.notes(&target).contains(fingerprint.trim()));
    let recorded = fs::read_to_string(&operator.options.known_hosts).unwrap();
    assert_eq!(recorded, format!("[{host}]:2222 {}\n", host.host_key("ed25519")));
    assert!(!operator.notes(&target).contains("host key"));

    host.replace_host_keys();
    host.sh(": >/var/log/sshd.log");
    operator.is_refused(&target, &["has changed", "known_hosts:1", "ssh-keygen -R"]);
    assert!(!host.read("/var/log/sshd.log").contains("password"));
    operator.client().forget(&target).unwrap();
    assert!(operator.notes(&target).contains("new host key"));
}

#[test]
fn the_users_hashed_entry_of_another_key_type_is_honoured() {
    let operator = Operator::debian();
    let host = &operator.hosts[0];
    let file =
        operator.caulk.write(".ssh/known_hosts", format!("{host} {}\n", host.host_key("ecdsa")));
    Outcome::of(Command::new("ssh-keygen").arg("-Hf").arg(&file)).succeeds();
    assert!(fs::read_to_string(&file).unwrap().starts_with("|1|"));
    assert!(!operator.notes(&operator.with_key(0)).contains("host key"));

    host.replace_host_keys();
    operator.is_refused(&operator.with_key(0), &["has changed", ".ssh/known_hosts:1"]);
}

#[test]
fn a_revoked_key_is_refused_although_it_is_listed() {
    let operator = Operator::debian();
    let (host, key) = (&operator.hosts[0], operator.hosts[0].host_key("ed25519"));
    operator.caulk.write(".ssh/known_hosts", format!("\u{feff}{host} {key}\r\n@revoked * {key}"));
    operator.is_refused(&operator.with_key(0), &["is revoked at", "known_hosts:2"]);
}

#[test]
fn strict_checking_refuses_a_new_key_and_an_authority_is_warned_of() {
    let operator = Operator::debian();
    operator.caulk.write(".ssh/config", "StrictHostKeyChecking yes");
    operator.is_refused(&operator.with_key(0), &["is new", "StrictHostKeyChecking"]);

    operator.caulk.write(".ssh/config", "");
    let authority = format!("@cert-authority * {}", operator.hosts[0].host_key("ecdsa"));
    operator.caulk.write(".ssh/known_hosts", authority);
    assert!(operator.notes(&operator.with_key(0)).contains("@cert-authority"));
}

#[test]
fn the_systems_files_count_below_the_users() {
    let mut operator = Operator::debian();
    let host = &operator.hosts[0];
    operator.caulk.write(
        "etc/ssh_config",
        "Include ssh_config.d/*.conf\nMatch final all\nCiphers aes256-ctr",
    );
    let site = format!("Host edge\nHostName {host}\nUser guest\nStrictHostKeyChecking yes");
    operator.caulk.write("etc/ssh_config.d/site.conf", site);
    operator.caulk.write(".ssh/config", "User admin");
    operator.options.system = operator.caulk.home().join("etc");
    let target = SshTarget { host: "edge".into(), ..operator.with_key(0) };
    let refusal = operator.client().connect(&target).err().unwrap().to_string();
    assert!(refusal.contains("StrictHostKeyChecking"), "{refusal}");

    operator.caulk.write("etc/ssh_known_hosts", format!("{host} {}", host.host_key("ed25519")));
    assert!(operator.client().connect(&target).unwrap().1.is_empty());
}
