//! One host. Files write hosts in groups that share their settings.

use std::collections::BTreeMap;
use std::num::NonZeroU16;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Ssh, Volume, volume};
use crate::{Address, Env, is_default};

pub const MASTER: &str = "master";
pub const NODE: &str = "node";
pub const REGISTRY: &str = "registry";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host {
    pub address: Address,
    pub roles: Vec<String>,
    pub env: Env,
    pub ssh: Ssh,
    pub labels: BTreeMap<String, String>,
    pub taints: Vec<String>,
    pub volumes: Vec<Volume>,
}

impl Host {
    pub fn new(address: Address, role: &str) -> Self {
        Group { roles: vec![role.to_owned()], ..Group::default() }.host(address)
    }

    pub fn has_role(&self, role: &str) -> bool {
        self.roles.iter().any(|own| own == role)
    }

    /// The host's SSH settings over the cluster's. A port in its address wins over both.
    pub fn login(&self, cluster: &Ssh) -> Ssh {
        let ssh = self.ssh.over(cluster);
        Ssh { port: self.address.port().and_then(NonZeroU16::new).or(ssh.port), ..ssh }
    }
}

/// Hosts that share their settings.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields, rename = "Hosts")]
pub(super) struct Group {
    /// Addresses or names, each perhaps with a port; ranges `FIRST-LAST`; networks `BASE/BITS`.
    #[schemars(with = "Vec<String>")]
    ips: Vec<Address>,
    /// `master`, `node`, `registry`, or any word to select hosts by.
    roles: Vec<String>,
    /// Variables for every image on these hosts.
    #[serde(skip_serializing_if = "is_default")]
    env: Env,
    /// Overrides `spec.ssh`, field by field.
    #[serde(skip_serializing_if = "is_default")]
    ssh: Ssh,
    /// Labels for the Kubernetes nodes.
    #[serde(skip_serializing_if = "is_default")]
    labels: BTreeMap<String, String>,
    /// Taints for the Kubernetes nodes, as `key=value:Effect`. A `-` at the end removes one.
    #[serde(skip_serializing_if = "is_default")]
    taints: Vec<String>,
    /// Directories or mounted disks that become local PersistentVolumes.
    #[serde(skip_serializing_if = "is_default")]
    #[schemars(with = "Vec<volume::Written>")]
    volumes: Vec<Volume>,
}

impl Group {
    fn host(&self, address: Address) -> Host {
        Host {
            address,
            roles: self.roles.clone(),
            env: self.env.clone(),
            ssh: self.ssh.clone(),
            labels: self.labels.clone(),
            taints: self.taints.clone(),
            volumes: self.volumes.clone(),
        }
    }
}

pub(super) mod in_groups {
    use serde::{Deserialize, Deserializer, Serializer};

    use super::{Group, Host};

    pub(crate) fn serialize<S: Serializer>(hosts: &[Host], to: S) -> Result<S::Ok, S::Error> {
        let alike = |a: &Host, b: &Host| *a == Host { address: a.address.clone(), ..b.clone() };
        to.collect_seq(hosts.chunk_by(alike).map(|hosts| {
            let Host { roles, env, ssh, labels, taints, volumes, .. } = hosts[0].clone();
            let ips = hosts.iter().map(|host| host.address.clone()).collect();
            Group { ips, roles, env, ssh, labels, taints, volumes }
        }))
    }

    pub(crate) fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Host>, D::Error> {
        let groups = Vec::<Group>::deserialize(from)?;
        let hosts =
            groups.iter().flat_map(|group| group.ips.iter().map(|ip| group.host(ip.clone())));
        Ok(hosts.collect())
    }
}
