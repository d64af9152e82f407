//! The registry's login and keys, as the env of a task's lines.

use std::net::SocketAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::{Diagnostic, random};
use caulk_plan::kubernetes::{Login, RegistryAccess};
use caulk_registry::seed::SeedAccess;
use caulk_spec::{Credentials, KeyPair};

use super::certificates;

/// That of `htpasswd -B`. Docker's registry pays it on every request.
const BCRYPT_COST: u32 = 5;

pub(in crate::execute) struct RegistrySecrets(Credentials);

impl RegistrySecrets {
    /// Makes the password and the authority, if they are wanted and the cluster has none yet.
    pub(super) fn prepare<'a>(
        accesses: impl Iterator<Item = &'a RegistryAccess>,
        credentials: &mut Credentials,
    ) -> Result<Self, Diagnostic> {
        for RegistryAccess { login, authority, serves_as, .. } in accesses {
            let wants_password = login.as_ref().is_some_and(|login| login.password.is_none());
            if wants_password && credentials.registry_password.is_none() {
                credentials.registry_password = Some(random::hex(24)?);
            }
            if (*authority || !serves_as.is_empty()) && credentials.registry_authority.is_none() {
                credentials.registry_authority = Some(certificates::authority()?);
            }
        }
        Ok(Self(credentials.clone()))
    }

    pub(super) fn env(&self, access: &RegistryAccess) -> Result<Vec<(String, String)>, Diagnostic> {
        let mut env = Vec::new();
        let mut give = |name: &str, value| env.push((format!("CAULK_REGISTRY_{name}"), value));
        if let Some(login @ Login { username, .. }) = &access.login {
            let password = self.password(login)?;
            give("USERNAME", username.clone());
            give("AUTH", BASE64_STANDARD.encode(format!("{username}:{password}")));
            if access.htpasswd {
                give("HTPASSWD", format!("{username}:{}", self.hash(&password)?));
            }
            give("PASSWORD", password);
        }
        let authority = || self.0.registry_authority.as_ref().ok_or_else(unprepared);
        if access.authority {
            give("CA", authority()?.certificate.clone());
        }
        if !access.serves_as.is_empty() {
            let issued = certificates::issue(authority()?, &access.serves_as)?;
            give("CERT", issued.certificate);
            give("KEY", issued.key);
        }
        Ok(env)
    }

    /// How to reach the registry at `address`, and the keys with which to stand in for it.
    pub(in crate::execute) fn for_seed(
        &self,
        login: &Login,
        address: SocketAddr,
    ) -> Result<(SeedAccess, KeyPair), Diagnostic> {
        let authority = self.0.registry_authority.as_ref().ok_or_else(unprepared)?;
        let access = SeedAccess {
            address,
            authority: authority.certificate.clone(),
            username: login.username.clone(),
            password: self.password(login)?,
        };
        Ok((access, certificates::issue(authority, &[address.ip().to_string()])?))
    }

    pub(super) fn password(&self, login: &Login) -> Result<String, Diagnostic> {
        match &login.password {
            Some(typed) => self.0.reveal(typed),
            None => self.0.registry_password.clone().ok_or_else(unprepared),
        }
    }

    /// The salt is the cluster's own, so that a host's file changes only when the password does.
    fn hash(&self, password: &str) -> Result<String, Diagnostic> {
        let seed = openssl::sha::sha256(format!("htpasswd {}", self.0.template_seed).as_bytes());
        let salt = std::array::from_fn(|index| seed[index]);
        let hash = bcrypt::hash_with_salt(password, BCRYPT_COST, salt).map_err(|error| {
            Diagnostic::error(format!("cannot hash the registry's password: {error}"))
        })?;
        Ok(hash.format_for_version(bcrypt::Version::TwoY))
    }
}

fn unprepared() -> Diagnostic {
    Diagnostic::error("the cluster's credentials lack the registry's")
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use caulk_spec::Secret;

    use super::*;

    fn env(access: &RegistryAccess, credentials: &mut Credentials) -> BTreeMap<String, String> {
        let secrets = RegistrySecrets::prepare([access].into_iter(), credentials).unwrap();
        let env = secrets.env(access).unwrap().into_iter();
        env.map(|(key, value)| (key.replace("CAULK_REGISTRY_", ""), value)).collect()
    }

    #[test]
    fn a_host_gets_only_what_it_asks_for_and_nothing_else_is_made() {
        let mut credentials = Credentials::default();
        let password = Some(Secret::Typed("s3:cret".to_owned()));
        let login = Some(Login { username: "ops".to_owned(), password });
        let env = env(&RegistryAccess { login, ..Default::default() }, &mut credentials);
        let expected = [("AUTH", "b3BzOnMzOmNyZXQ="), ("PASSWORD", "s3:cret"), ("USERNAME", "ops")];
        assert_eq!(env, expected.map(|(key, value)| (key.to_owned(), value.to_owned())).into());
        assert!(credentials == Credentials::default());
    }

    #[test]
    fn what_is_generated_stays_the_same_from_run_to_run() {
        let access = RegistryAccess {
            login: Some(Login { username: "caulk".to_owned(), password: None }),
            htpasswd: true,
            authority: true,
            serves_as: vec!["hub.example".to_owned()],
        };
        let mut credentials = Credentials::default();
        let first = env(&access, &mut credentials);
        let second = env(&access, &mut credentials);
        for key in ["PASSWORD", "HTPASSWD", "CA"] {
            assert_eq!(first[key], second[key]);
        }
        let hash = first["HTPASSWD"].strip_prefix("caulk:").unwrap();
        assert!(bcrypt::verify(&first["PASSWORD"], hash).unwrap());
        assert_ne!(env(&access, &mut Credentials::default())["PASSWORD"], first["PASSWORD"]);
    }
}
