use std::fs;

use caulk_e2e::{HostSpec, PASSWORD, user};
use caulk_host::SshTarget;

use crate::operator::Operator;

#[test]
fn keys_of_every_type_open_with_their_passphrase() {
    let operator = Operator::debian();
    for (name, kind) in [
        ("ed25519", "-t ed25519"),
        ("ecdsa", "-t ecdsa"),
        ("rsa", "-t rsa -b 2048"),
        ("pem", "-t rsa -b 2048 -m PEM"),
    ] {
        let arguments: Vec<_> = kind.split(' ').chain(["-a", "1", "-N", "open $esame"]).collect();
        operator.authorize(&operator.new_key(name, &arguments));
        let with = |passphrase: Option<&str>| SshTarget {
            key_file: Some(format!("~/.ssh/{name}").into()),
            key_passphrase: passphrase.map(String::from),
            ..operator.bare(0)
        };
        operator.gets_root(&with(Some("open $esame")));
        operator.is_refused(&with(Some("wrong")), &[name, "does not open with the passphrase"]);
        operator.is_refused(&with(None), &[name, "needs a passphrase"]);
    }
}

#[test]
fn a_key_works_however_it_was_saved() {
    let operator = Operator::debian();
    let key = fs::read_to_string(operator.hosts.key()).unwrap();
    let windows = format!("\u{feff}{}", key.trim_end().replace('\n', "\r\n"));
    for text in [&key, &windows, &key.replace('\n', "\n    ")] {
        operator.gets_root(&SshTarget { key_data: Some(text.clone()), ..operator.bare(0) });
    }
    let utf16: Vec<_> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    operator.caulk.write(".ssh/id_ed25519", utf16);
    operator.gets_root(&operator.bare(0));

    let public = Some(operator.hosts.key().with_extension("pub"));
    operator.is_refused(&SshTarget { key_file: public, ..operator.bare(0) }, &["is a public key"]);
}

#[test]
fn a_failed_login_names_all_that_was_tried() {
    let operator = Operator::debian();
    operator.is_refused(&operator.bare(0), &["as root", "no key, agent or password"]);

    let with = |password| SshTarget {
        key_file: Some("~/.ssh/absent".into()),
        ..operator.with_password(user::ROOT, password)
    };
    operator.gets_root(&with(PASSWORD));
    operator.new_key("id_ecdsa", &["-t", "ecdsa", "-N", ""]);
    let causes =
        ["absent is not found", "password was refused", "id_ecdsa was refused", "single quotes"];
    operator.is_refused(&with("ab"), &causes);

    let closed = SshTarget { port: Some(23), ..operator.with_key(0) };
    operator.is_refused(&closed, &["cannot connect to", ":23", "refused"]);
}

#[test]
fn a_password_is_typed_where_the_host_only_asks_questions() {
    let spec = HostSpec::debian()
        .sshd("PasswordAuthentication no")
        .sshd("KbdInteractiveAuthentication yes");
    let operator = Operator::of(&[spec]);
    operator.gets_root(&operator.with_password(user::PASSWORD_SUDOER, PASSWORD));
    operator.is_refused(&operator.with_password(user::ROOT, "ab"), &["single quotes"]);
}

#[test]
fn a_host_may_ask_for_a_key_and_then_a_password() {
    let operator =
        Operator::of(&[HostSpec::debian().sshd("AuthenticationMethods publickey,password")]);
    operator.gets_root(&SshTarget { password: Some(PASSWORD.into()), ..operator.with_key(0) });
}

#[test]
fn every_key_of_the_agent_is_tried_although_sshd_hangs_up_after_two() {
    let mut operator = Operator::of(&[HostSpec::debian().sshd("MaxAuthTries 2")]);
    operator.options.agent = Some(operator.caulk.home().join("agent"));
    operator.is_refused(&operator.bare(0), &["agent at", "does not answer"]);

    let others =
        (0..5).map(|n| operator.new_key(&format!("other{n}"), &["-t", "ed25519", "-N", ""]));
    let keys: Vec<_> = others.chain([operator.hosts.key()]).collect();
    let _agent = operator.start_agent(keys);
    operator.gets_root(&operator.bare(0));

    operator.caulk.write(".ssh/config", "IdentitiesOnly yes\nIdentityFile ~/.ssh/other1.pub");
    operator.is_refused(&operator.bare(0), &["the agent's key"]);
}

#[test]
fn ssh_config_fills_in_what_the_target_leaves_open() {
    let operator = Operator::of(&[HostSpec::debian().port(2222)]);
    let (address, key) = (operator.hosts[0].address(), operator.hosts.key());
    operator
        .caulk
        .write(".ssh/config", "Include conf.d/*\r\nHost *\r\n  User guest\r\n  BindInterface lo");
    let edge =
        format!("Host ed?e\nHostName {address}\nPort=2222\nUser admin\nIdentityFile {key:?}");
    operator.caulk.write(".ssh/conf.d/edge", edge);

    let target = SshTarget { host: "edge".into(), ..SshTarget::default() };
    operator.run("apply", &target).succeeds().says("not support BindInterface").says("config:4:3");
    operator.is_refused(&SshTarget { port: Some(22), ..target }, &[":22:", "BindInterface"]);
}
