//! Where a Kubernetes cluster's Pods get their images, and what runs them.

use std::net::IpAddr;
use std::num::NonZeroU16;

use caulk_yaml::Spanned;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Secret, is_default};

/// With neither field, the masters run a registry with generated TLS and credentials.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct Registry {
    /// A registry that caulk runs on the masters.
    #[serde(skip_serializing_if = "is_default")]
    pub local_registry: Option<LocalRegistry>,
    /// A registry of the site's, to which caulk pushes the container images.
    #[serde(skip_serializing_if = "is_default")]
    pub external_registry: Option<ExternalRegistry>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct LocalRegistry {
    /// The default is registry.cluster.local, or sea.hub under a sealer image.
    #[serde(skip_serializing_if = "is_default")]
    pub domain: Option<Spanned<String>>,
    /// The default is 5000.
    #[serde(skip_serializing_if = "is_default")]
    pub port: Option<NonZeroU16>,
    #[serde(skip_serializing_if = "is_default")]
    pub username: Option<String>,
    /// The default is a generated one.
    #[serde(skip_serializing_if = "is_default")]
    pub password: Option<Secret>,
    /// Whether every master runs it, which is the default. Otherwise the first does.
    #[serde(skip_serializing_if = "is_default")]
    pub ha: Option<bool>,
    /// Serves plain HTTP.
    #[serde(skip_serializing_if = "is_default")]
    pub insecure: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub cert: RegistryCert,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct RegistryCert {
    /// Further names for the registry's certificate.
    pub subject_alt_name: AltNames,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct AltNames {
    #[serde(skip_serializing_if = "is_default")]
    pub dns_names: Vec<Spanned<String>>,
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Vec<String>")]
    pub ips: Vec<IpAddr>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct ExternalRegistry {
    /// Its name or address.
    pub domain: Spanned<String>,
    /// The default is 443.
    #[serde(default, skip_serializing_if = "is_default")]
    pub port: Option<NonZeroU16>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub username: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub password: Option<Secret>,
    /// Allows plain HTTP, or a certificate that the hosts do not trust.
    #[serde(default, skip_serializing_if = "is_default")]
    pub insecure: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields)]
pub struct ContainerRuntime {
    #[serde(rename = "type")]
    pub kind: Runtime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Runtime {
    Containerd,
    Docker,
}

impl Registry {
    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        let local = self.local_registry.iter().flat_map(|it| &it.password);
        local.chain(self.external_registry.iter().flat_map(|it| &it.password))
    }

    pub(crate) fn secrets_mut(&mut self) -> impl Iterator<Item = &mut Secret> {
        let local = self.local_registry.iter_mut().flat_map(|it| &mut it.password);
        local.chain(self.external_registry.iter_mut().flat_map(|it| &mut it.password))
    }
}

impl Runtime {
    pub fn name(self) -> &'static str {
        match self {
            Self::Containerd => "containerd",
            Self::Docker => "docker",
        }
    }
}
