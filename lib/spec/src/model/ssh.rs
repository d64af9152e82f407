//! How to log in to a host.

use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Secret, is_default};

/// What is left out comes from ~/.ssh/config, and then from ssh's defaults.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct Ssh {
    /// The default is root. Any other user needs sudo.
    #[serde(skip_serializing_if = "is_default")]
    pub user: Option<String>,
    /// The password for the login and for sudo.
    #[serde(skip_serializing_if = "is_default")]
    pub passwd: Option<Secret>,
    /// The path of a private key.
    #[serde(skip_serializing_if = "is_default")]
    pub pk: Option<String>,
    /// A private key itself.
    #[serde(skip_serializing_if = "is_default")]
    pub pk_data: Option<Secret>,
    /// The passphrase of the private key.
    #[serde(skip_serializing_if = "is_default")]
    pub pk_passwd: Option<Secret>,
    #[serde(skip_serializing_if = "is_default")]
    pub port: Option<NonZeroU16>,
    /// Bastions to go through, as for `ssh -J`.
    #[serde(skip_serializing_if = "is_default")]
    pub proxy_jump: Option<String>,
    /// sealer's mark on a password that it has scrambled. It cannot be applied.
    #[serde(skip_serializing_if = "is_default")]
    pub encrypted: bool,
}

impl Ssh {
    /// These settings, with those of `lower` where these have none.
    #[must_use]
    pub fn over(&self, lower: &Self) -> Self {
        self.combine(lower, &Self::default())
    }

    /// Like [`Self::over`], leaving out of `lower` each field that `dropped` sets.
    pub(crate) fn combine(&self, lower: &Self, dropped: &Self) -> Self {
        fn pick<T: Clone>([upper, lower, dropped]: [&Option<T>; 3]) -> Option<T> {
            upper.as_ref().or(lower.as_ref().filter(|_| dropped.is_none())).cloned()
        }
        let all = [self, lower, dropped];
        Self {
            user: pick(all.map(|ssh| &ssh.user)),
            passwd: pick(all.map(|ssh| &ssh.passwd)),
            pk: pick(all.map(|ssh| &ssh.pk)),
            pk_data: pick(all.map(|ssh| &ssh.pk_data)),
            pk_passwd: pick(all.map(|ssh| &ssh.pk_passwd)),
            port: pick(all.map(|ssh| &ssh.port)),
            proxy_jump: pick(all.map(|ssh| &ssh.proxy_jump)),
            encrypted: self.encrypted,
        }
    }

    pub(crate) fn port_or_default(&self) -> u16 {
        self.port.map_or(22, u16::from)
    }

    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        [&self.passwd, &self.pk_data, &self.pk_passwd].into_iter().flatten()
    }

    pub fn secrets_mut(&mut self) -> impl Iterator<Item = &mut Secret> {
        [&mut self.passwd, &mut self.pk_data, &mut self.pk_passwd].into_iter().flatten()
    }
}
