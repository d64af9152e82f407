//! Where a Kubernetes cluster's Pods get their images, and what runs them.

use std::net::IpAddr;
use std::num::NonZeroU16;

use caulk_yaml::Spanned;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Secret, is_default};

/// With no field, the masters of caulk's Kubernetes run a registry with generated TLS and credentials.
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
    /// Says that an existing cluster reaches the registries that its images name, so caulk serves none.
    #[serde(skip_serializing_if = "is_default")]
    pub direct: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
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
    /// Whether an upgrade of Kubernetes leaves the container images that nothing uses.
    #[serde(skip_serializing_if = "is_default")]
    pub keep_unused: bool,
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
#[serde(rename_all = "camelCase")]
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
    /// A path to put before each repository, such as a project of Harbor's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub prefix: Option<Spanned<String>>,
    /// Leaves the names of images alone, since an existing cluster's nodes mirror this registry.
    #[serde(default, skip_serializing_if = "is_default")]
    pub mirror: bool,
    /// A Secret of the site's for Pods to pull with. Without it, caulk makes one from the login.
    #[serde(default, skip_serializing_if = "is_default")]
    pub pull_secret: Option<Spanned<String>>,
    /// Gives Pods no Secret, since an existing cluster's nodes have a login of their own.
    #[serde(default, skip_serializing_if = "is_default")]
    pub node_login: bool,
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

impl ExternalRegistry {
    /// `HOST[:PORT]`, as the name of an image starts.
    pub fn host(&self) -> String {
        let domain = self.domain.to_ascii_lowercase();
        match self.port.map_or(443, u16::from) {
            port if domain.contains(':') => format!("[{domain}]:{port}"),
            // Only a dot or a port tells a registry from a path on Docker Hub.
            443 if domain.contains('.') => domain,
            port => format!("{domain}:{port}"),
        }
    }

    /// The prefix with a `/` before it, or nothing.
    pub fn path(&self) -> String {
        let parts = self.prefix.iter().flat_map(|prefix| prefix.split('/'));
        parts.filter(|part| !part.is_empty()).map(|part| format!("/{part}")).collect()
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
