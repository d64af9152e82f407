//! Checks a host's certificate, of which libssh2 reads only the key.

use std::time::{SystemTime, UNIX_EPOCH};

use ssh_key::public::KeyData;
use ssh_key::{Certificate, HashAlg, PublicKey};

use super::known_hosts_file::HostKey;
use super::pattern;

pub(super) struct HostCertificate {
    /// The host has proved that it holds this.
    pub(super) key: HostKey,
    pub(super) authority: HostKey,
    certificate: Certificate,
}

impl HostCertificate {
    pub(super) fn parse(shown: &HostKey) -> ssh_key::Result<Self> {
        let certificate = Certificate::from_bytes(&shown.0)?;
        let encode = |key: &KeyData| PublicKey::from(key.clone()).to_bytes().map(HostKey);
        let key = encode(certificate.public_key())?;
        Ok(Self { key, authority: encode(certificate.signature_key())?, certificate })
    }

    /// Says what is wrong with it, given that its authority is trusted.
    pub(super) fn check(&self, name: &str) -> Result<(), String> {
        let certificate = &self.certificate;
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_secs();
        let principals = certificate.valid_principals();
        let authority = certificate.signature_key().fingerprint(HashAlg::Sha256);
        let is_for_name = |principal: &String| pattern::matches(&principal.to_lowercase(), name);
        Err(if !certificate.cert_type().is_host() {
            "is a user's".to_owned()
        } else if now < certificate.valid_after() {
            "is not valid yet, by this machine's clock".to_owned()
        } else if now >= certificate.valid_before() {
            "has expired, by this machine's clock".to_owned()
        } else if !principals.is_empty() && !principals.iter().any(is_for_name) {
            format!("is for {}, and not for {name}", principals.join(", ").escape_debug())
        } else if !certificate.critical_options().is_empty() {
            "has a critical option".to_owned()
        } else if certificate.validate_at(now, [&authority]).is_err() {
            "has a signature that is false, or is made with SHA-1".to_owned()
        } else {
            return Ok(());
        })
    }
}
