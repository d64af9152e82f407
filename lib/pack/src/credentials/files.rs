//! Searches one text or one variable for credentials.

use caulk_secrets::mask::{credential_in, credential_of};
use caulk_spec::Secret;

use super::logins::logins_in;
use super::search::Wanted;
use super::{Findings, Search};
use crate::bundle::SecretKey;

impl Search<'_> {
    pub(crate) fn text(&self, bytes: &[u8], place: &str, findings: &mut Findings) {
        self.bytes(bytes, place, Wanted::Everything, findings);
        let Ok(text) = str::from_utf8(bytes) else { return };
        let is_trusted =
            |key: SecretKey| key.signer().is_ok_and(|it| self.forbidden.signers.contains(&it));
        if SecretKey::in_plain_pem(text)
            .is_some_and(|key| SecretKey::is_labelled(text) || is_trusted(key))
        {
            findings.refuse(place, "a key that signs bundles");
        }
        for login in logins_in(text) {
            for secret in login.secrets() {
                let is_it =
                    |(known, _): &&(String, String)| *secret == Secret::Typed(known.clone());
                match self.forbidden.passwords.iter().find(is_it) {
                    Some((_, what)) => findings.refuse(place, what),
                    None => findings.name(place, "an SSH login"),
                }
            }
        }
        if let Some(kind) = kind_of_file(text) {
            findings.name(place, kind);
        } else if let Some(credential) = credential_in(bytes) {
            findings.name(place, credential);
        }
    }

    /// `assignment` is `KEY=value`, and `of` is empty or says whose variable it is.
    pub(super) fn variable(&self, assignment: &str, of: &str, findings: &mut Findings) {
        let Some((key, value)) = assignment.split_once('=') else { return };
        let place = format!("{key}{of}");
        self.bytes(value.as_bytes(), &place, Wanted::Everything, findings);
        if let Some(it) = credential_of(key, value) {
            findings.name(&place, it);
        }
    }

    pub(super) fn bytes(&self, bytes: &[u8], place: &str, wanted: Wanted, findings: &mut Findings) {
        // Reading from memory cannot fail.
        _ = self.stream(bytes, place, wanted, findings);
    }
}

/// Recognises the files whose tokens cannot be recognised by their own shape.
fn kind_of_file(text: &str) -> Option<&'static str> {
    let has = |key: &str| text.contains(&format!("{key}:")) || text.contains(&format!("\"{key}\""));
    if has("clusters")
        && has("users")
        && ["client-key-data", "token", "password"].into_iter().any(has)
    {
        Some("a kubeconfig with its login")
    } else {
        (text.contains("\"auths\"") && text.contains("\"auth\"")).then_some("logins at registries")
    }
}
