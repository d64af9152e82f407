//! What is remembered of Kubernetes and its nodes.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::{Fingerprint, HostId, Record, StepKey, StepKind};
use crate::is_default;

/// It is there from the moment that the first master is up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct KubernetesState {
    /// The version that all nodes last had.
    pub version: String,
    /// The settings that cannot change, by the names that users know them by.
    pub fixed: BTreeMap<String, String>,
    /// The kubeadm settings that the cluster was last given.
    pub settings: Fingerprint,
    /// An adopted cluster's own kubeadm documents, which stand in for caulk's and the image's.
    #[serde(default, skip_serializing_if = "is_default")]
    pub inherited: Vec<caulk_yaml::Node>,
    /// The nodes whose joining has been finished off, with what each was given.
    pub marks: BTreeMap<HostId, Marks>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Marks {
    #[serde(skip_serializing_if = "is_default")]
    pub labels: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "is_default")]
    pub taints: Vec<String>,
}

/// A host as Kubernetes knows it, or is about to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Node {
    pub name: String,
    /// Where other nodes reach it, which need not be where SSH does.
    pub address: IpAddr,
    pub is_master: bool,
    /// `None` until it has joined.
    #[serde(default, skip_serializing_if = "is_default")]
    pub version: Option<String>,
    /// The rootfs and settings that it runs with.
    #[serde(default, skip_serializing_if = "is_default")]
    pub setup: Option<Fingerprint>,
    /// The names in its API server's certificate.
    #[serde(default, skip_serializing_if = "is_default")]
    pub names: Option<Fingerprint>,
}

impl Node {
    pub fn new(name: String, address: IpAddr, is_master: bool) -> Self {
        Self { name, address, is_master, version: None, setup: None, names: None }
    }
}

impl Record {
    /// Whether the host is a node of the cluster's Kubernetes.
    pub fn is_member(&self, host: HostId) -> bool {
        self.success(&StepKey::of_host(StepKind::Enrol, host)).is_some()
    }

    /// The nodes, in the order of the hosts. Some may be leaving.
    pub fn members(&self) -> impl Iterator<Item = (HostId, &Node)> {
        let nodes = self.hosts.iter().filter_map(|(id, host)| Some((*id, host.node.as_ref()?)));
        nodes.filter(|(id, _)| self.is_member(*id))
    }

    /// Half of a host's leaving leaves nothing that may be taken as done, and the other way round.
    pub(super) fn start_node_step(&mut self, key: &StepKey) {
        let of_kind = |kind| StepKey::of_host(kind, key.host.unwrap_or(HostId(0)));
        match key.kind {
            StepKind::Evict => {
                let enrolment = self.steps.get_mut(&of_kind(StepKind::Enrol));
                enrolment.into_iter().for_each(|state| *state = Default::default());
            }
            StepKind::Enrol => _ = self.steps.remove(&of_kind(StepKind::Evict)),
            StepKind::Clean => {
                let of_host = key.host.map(StepKey::all_of).into_iter();
                let keys = of_host.flat_map(|range| self.steps.range(range)).map(|(key, _)| key);
                let undone: Vec<StepKey> =
                    keys.filter(|key| key.kind.sets_up_node()).cloned().collect();
                undone.iter().for_each(|key| _ = self.steps.remove(key));
            }
            _ => {}
        }
        if key.kind.sets_up_node() {
            self.steps.remove(&of_kind(StepKind::Clean));
        }
    }
}
