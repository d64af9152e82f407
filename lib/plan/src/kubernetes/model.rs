//! The Kubernetes that is wanted.

use std::collections::BTreeSet;
use std::net::IpAddr;

use caulk_kubeadm::Version;
use caulk_spec::Runtime;
use caulk_spec::record::HostId;

use super::Login;

#[derive(Clone, Debug)]
pub struct Kubernetes {
    /// The id of the entry that brings it.
    pub rootfs: String,
    pub version: Version,
    pub convention: Convention,
    pub runtime: Runtime,
    /// The names in the rootfs' `bin/`.
    pub programs: BTreeSet<String>,
    /// Where API servers listen.
    pub api_port: u16,
    /// Each subnet is one network, or two with a comma, as kubeadm takes them.
    pub pod_subnet: String,
    pub service_subnet: String,
    pub allows_swap: bool,
    pub allows_cgroup_v1: bool,
    /// Whether kubeadm is told to pass over its checks of the kernel.
    pub skips_system_verification: bool,
    /// The UDP port of the Pod network, if that is the one of caulk's own image.
    pub vxlan_port: Option<u16>,
    /// Whether its Pod network enforces no NetworkPolicy, and the Spec does not accept that.
    pub refuses_network_policy: bool,
    pub vip: Option<IpAddr>,
    pub brings_keepalived: bool,
    pub has_external_etcd: bool,
    /// The tag of the image that a local etcd will run, if that can be told.
    pub etcd_tag: Option<String>,
    /// Whether the rootfs carries that image.
    pub carries_etcd: bool,
    pub registry: Registry,
    /// The hosts that stay, in the Spec's order. A host that only runs the registry is in neither.
    pub masters: Vec<HostId>,
    pub workers: Vec<HostId>,
}

impl Kubernetes {
    /// The masters, and then the workers.
    pub fn nodes(&self) -> impl Iterator<Item = HostId> {
        self.masters.iter().chain(&self.workers).copied()
    }
}

/// Whose rules the rootfs follows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Convention {
    /// Hooks that are named by labels. caulk's own image follows it.
    Sealos,
    /// Scripts of fixed names.
    Sealer,
}

#[derive(Clone, Debug)]
pub struct Registry {
    pub kind: RegistryKind,
    pub domain: String,
    pub port: u16,
    /// An external one's prefix with a `/` before it, or nothing.
    pub path: String,
    pub login: Option<Login>,
    /// Whether it speaks plain HTTP. An external one may instead have a certificate that is not checked.
    pub insecure: bool,
    /// The hosts that run it.
    pub hosts: Vec<HostId>,
}

/// Who runs the registry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum RegistryKind {
    Caulk {
        alt_names: Vec<String>,
    },
    /// The rootfs' `init-registry` hook starts one, which serves the folder `data`.
    Rootfs {
        data: String,
    },
    External,
}
