//! Certificates of users and of hosts, which the real ssh-keygen signs.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use caulk_e2e::{HostSpec, Outcome};
use caulk_host::SshTarget;

use crate::operator::Operator;

const KEY_TYPES: [(&str, &str); 5] =
    [("ed25519", "256"), ("ecdsa", "256"), ("ecdsa", "384"), ("ecdsa", "521"), ("rsa", "2048")];

fn new_key(operator: &Operator, name: &str, (kind, bits): (&str, &str)) -> PathBuf {
    operator.new_key(&format!("{name}-{kind}{bits}"), &["-t", kind, "-b", bits, "-N", ""])
}

fn public(key: &Path) -> String {
    fs::read_to_string(key.with_extension("pub")).unwrap()
}

/// Writes the certificate beside the key, and returns its path.
fn sign(authority: &Path, key: &Path, flags: &str) -> PathBuf {
    let mut sign = Command::new("ssh-keygen");
    sign.args(["-I", "test", "-s"]).arg(authority).args(flags.split(' '));
    Outcome::of(sign.arg(key.with_extension("pub"))).succeeds();
    format!("{}-cert.pub", key.display()).into()
}

#[test]
fn a_users_certificate_of_any_type_opens_from_a_file_or_from_the_agent() {
    let mut operator = Operator::of(&[HostSpec::debian().sshd("TrustedUserCAKeys /etc/ssh/ca")]);
    let authority = new_key(&operator, "ca", KEY_TYPES[0]);
    operator.hosts[0].write("/etc/ssh/ca", public(&authority));
    for key_type in KEY_TYPES {
        let key = new_key(&operator, "id", key_type);
        let target = SshTarget { key_file: Some(key.clone()), ..operator.bare(0) };
        operator.options.agent = None;
        sign(&authority, &key, "-n other");
        operator.is_refused(&target, &["with the certificate", "-cert.pub was refused"]);

        let certificate = sign(&authority, &key, "-n root");
        operator.gets_root(&target);
        let agent = operator.start_agent([&key]);
        operator.gets_root(&operator.bare(0));
        drop(agent);

        operator.options.agent = None;
        fs::rename(certificate, key.with_file_name("elsewhere")).unwrap();
        operator.caulk.write(".ssh/config", "CertificateFile ~/.ssh/elsewhere");
        operator.gets_root(&target);
    }
}

/// Gives the host a new key of this type, with a certificate.
fn certify_host(operator: &Operator, authority: &Path, key: &Path, flags: &str) {
    let host = &operator.hosts[0];
    let certificate = sign(authority, key, flags);
    host.stop();
    host.write("/etc/ssh/key", fs::read(key).unwrap());
    host.write("/etc/ssh/key-cert.pub", fs::read(certificate).unwrap());
    host.sh("chmod 600 /etc/ssh/key
        printf '%s\n' 'HostKey /etc/ssh/key' 'HostCertificate /etc/ssh/key-cert.pub' 'Port 2222' >/etc/ssh/test.conf");
    host.start();
}

#[test]
fn a_hosts_certificate_is_checked_against_its_authority() {
    let operator = Operator::of(&[HostSpec::debian().port(2222)]);
    let target = SshTarget { port: Some(2222), ..operator.with_key(0) };
    let own = format!("-h -n other,{}", operator.hosts[0]);
    let trust = |authority: &Path, more: &str| {
        let line = format!("@cert-authority {} {}", operator.hosts[0], public(authority));
        operator.caulk.write(".ssh/known_hosts", line + more);
    };
    operator.caulk.write(".ssh/config", "StrictHostKeyChecking yes");
    let pairs = KEY_TYPES.map(|it| (new_key(&operator, "ca", it), new_key(&operator, "host", it)));
    for (authority, key) in &pairs {
        certify_host(&operator, authority, key, &own);
        operator.is_refused(&target, &["is new"]);
        trust(authority, "");
        assert!(!operator.notes(&target).contains("host key"));
    }
    assert!(!operator.options.known_hosts.exists());

    // A bad certificate is refused also where a new key would be taken.
    operator.caulk.write(".ssh/config", "");
    let (authority, key) = &pairs[0];
    trust(authority, "");
    for (flags, cause) in [
        ("-h -n other", "is for other, and not for"),
        ("-h -V 20200101:20210101", "has expired"),
        ("-h -V +52w:+53w", "is not valid yet"),
    ] {
        certify_host(&operator, authority, key, flags);
        operator.is_refused(&target, &[cause]);
    }
    certify_host(&operator, authority, key, &own);
    for revoked in [authority, key] {
        trust(authority, &format!("@revoked * {}", public(revoked)));
        operator.is_refused(&target, &["is revoked at", "known_hosts:2"]);
    }
    trust(authority, "");
    operator.caulk.write(".ssh/config", format!("RevokedHostKeys {}.pub", key.display()));
    operator.is_refused(&target, &["is revoked at", ".pub:1"]);
}
