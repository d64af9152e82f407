//! Who may use the registry.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::{Diagnostic, Source};
use caulk_image::Digest;

use crate::lock;

#[derive(Default)]
pub struct Passwords {
    /// Each user's bcrypt hash.
    hashes: BTreeMap<Vec<u8>, String>,
    /// The digests of `USER:PASSWORD` that are right. bcrypt is too slow to run on each request.
    admitted: Mutex<BTreeSet<Digest>>,
    /// Held while bcrypt runs, so that many clients with the same login cause one check.
    verifying: Mutex<()>,
}

impl Passwords {
    pub fn single(user: &str, password: &str) -> Self {
        let admitted = BTreeSet::from([Digest::of(format!("{user}:{password}").as_bytes())]);
        Self { admitted: Mutex::new(admitted), ..Self::default() }
    }

    /// Reads what `htpasswd -B` writes. No error quotes a line, which may hold a plain password.
    pub fn from_htpasswd(source: &Arc<Source>) -> Result<Self, Diagnostic> {
        let wrong =
            |problem: String| Diagnostic::error(problem).help("write it with `htpasswd -B`");
        let mut passwords = Self::default();
        for (line, number) in source.text().lines().map(str::trim).zip(1..) {
            match line.split_once(':') {
                _ if line.is_empty() || line.starts_with('#') => {}
                Some((user, hash)) if hash.parse::<bcrypt::HashParts>().is_ok() => {
                    passwords.hashes.insert(user.into(), hash.to_owned());
                }
                _ => {
                    return Err(wrong(format!(
                        "{}:{number}: expected USER:BCRYPT-HASH",
                        source.name()
                    )));
                }
            }
        }
        if passwords.hashes.is_empty() {
            return Err(wrong(format!("{} names no user", source.name())));
        }
        Ok(passwords)
    }

    pub(super) fn admit(&self, authorization: Option<&str>) -> bool {
        let encoded = authorization.and_then(|value| value.split_once(' '));
        let encoded = encoded.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("basic"));
        let Some(Ok(login)) = encoded.map(|(_, login)| BASE64_STANDARD.decode(login.trim())) else {
            return false;
        };
        let digest = Digest::of(&login);
        let is_known = || lock(&self.admitted).contains(&digest);
        if is_known() {
            return true;
        }
        let _alone = lock(&self.verifying);
        let is_right = is_known() || self.verify(&login);
        lock(&self.admitted).extend(is_right.then_some(digest));
        is_right
    }

    fn verify(&self, login: &[u8]) -> bool {
        let mut parts = login.splitn(2, |&byte| byte == b':');
        let own = parts.next().and_then(|user| self.hashes.get(user));
        let password = parts.next();
        // An unknown user takes as long as a known one, so that names cannot be guessed.
        let hash = own.or(self.hashes.values().next());
        let fits =
            hash.zip(password).is_some_and(|(hash, it)| bcrypt::verify(it, hash).unwrap_or(false));
        fits && own.is_some()
    }
}
