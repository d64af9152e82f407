//! What is remembered of Kubernetes and its nodes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};

use super::{Fingerprint, HostId, Outcome, Record, StepKey, StepKind, StepState};
use crate::is_default;

/// Steps that put something on a node, each with the step that takes it off again.
const REVERSALS: [(StepKind, StepKind); 3] = [
    (StepKind::WriteFile, StepKind::RemoveFile),
    (StepKind::StartVip, StepKind::StopVip),
    (StepKind::StartSnapshots, StepKind::StopSnapshots),
];

/// A record has this from the moment that the first master is up.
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
    /// The nodes that have been put in service, with the labels and taints that caulk gave each.
    #[serde(rename = "marks")]
    pub in_service: BTreeMap<HostId, LabelsAndTaints>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub safeguards: Safeguards,
    /// The address that the masters were last told to hold.
    #[serde(default, skip_serializing_if = "is_default")]
    pub vip: Option<IpAddr>,
    /// The addresses that nodes have left, until Kubernetes knows their new ones.
    #[serde(default, skip_serializing_if = "is_default", rename = "formerAddresses")]
    pub former_addresses: BTreeMap<HostId, BTreeSet<IpAddr>>,
}

/// What a cluster has been given, and keeps while its file says nothing of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Safeguards {
    pub encryption: Encryption,
    pub audit_log: bool,
    /// Whether its API server is to refuse a NetworkPolicy that nothing would enforce.
    pub admission_policy: bool,
    pub etcd_snapshots: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Encryption {
    #[default]
    Off,
    /// Every master has the key, and etcd may hold Secrets both with and without it.
    Begun,
    On,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct LabelsAndTaints {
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
    /// A fingerprint of the rootfs and the settings that it runs with.
    #[serde(default, skip_serializing_if = "is_default")]
    pub setup: Option<Fingerprint>,
    /// A fingerprint of the names in its API server's certificate.
    #[serde(default, skip_serializing_if = "is_default")]
    pub names: Option<Fingerprint>,
    /// The firewall that was on when it was made a node, which caulk keeps open to the cluster.
    #[serde(default, skip_serializing_if = "is_default")]
    pub firewall: Option<Firewall>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Firewall {
    Firewalld,
    Ufw,
}

impl fmt::Display for Firewall {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Firewalld => "firewalld",
            Self::Ufw => "ufw",
        })
    }
}

impl KubernetesState {
    pub fn new(version: String, settings: Fingerprint) -> Self {
        Self {
            version,
            fixed: BTreeMap::new(),
            settings,
            inherited: Vec::new(),
            in_service: BTreeMap::new(),
            safeguards: Safeguards::default(),
            vip: None,
            former_addresses: BTreeMap::new(),
        }
    }

    pub fn has_external_etcd(&self) -> bool {
        self.fixed.get("etcd").is_some_and(|it| it == "external")
    }

    /// Whether `adopt` stopped before it had recorded every node.
    pub fn is_half_adopted(&self) -> bool {
        !self.inherited.is_empty() && self.in_service.is_empty()
    }
}

impl Node {
    pub fn new(name: String, address: IpAddr, is_master: bool) -> Self {
        Self { name, address, is_master, version: None, setup: None, names: None, firewall: None }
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

    pub fn masters(&self) -> impl Iterator<Item = HostId> {
        self.members().filter(|(_, node)| node.is_master).map(|(id, _)| id)
    }

    /// Once a node begins to leave, the steps that set it up are forgotten, and once it begins to be
    /// set up, those of its leaving are. Otherwise a run that turned back would skip work that was
    /// half undone.
    pub(super) fn start_node_step(&mut self, key: &StepKey) {
        let Some(host) = key.host else { return };
        let undoes = |kind: StepKind| match key.kind {
            StepKind::Evict => kind == StepKind::Enrol,
            StepKind::Clean => kind.sets_up_node(),
            _ => false,
        };
        let of_host = self.steps.range_mut(StepKey::all_of(host));
        of_host.filter(|(key, _)| undoes(key.kind)).for_each(|(_, it)| *it = StepState::default());
        if key.kind.sets_up_node() {
            self.steps.remove(&StepKey::of_host(StepKind::Clean, host));
        }
        for (making, removing) in REVERSALS {
            if key.kind == making {
                self.steps.remove(&StepKey { kind: removing, ..key.clone() });
            } else if key.kind == removing {
                self.abandon(&[StepKey { kind: making, ..key.clone() }]);
            }
        }
        if key.kind == StepKind::Enrol {
            self.steps.remove(&StepKey::of_host(StepKind::Evict, host));
            self.steps.remove(&StepKey::of_host(StepKind::ClearNode, host));
        }
    }

    pub(super) fn end_node_step(&mut self, key: &StepKey, host: HostId, outcome: &mut Outcome) {
        if let Some((node, host)) = outcome.node.take().zip(self.hosts.get_mut(&host)) {
            host.node = Some(*node);
        }
        if let Some(kubernetes) = outcome.kubernetes.take() {
            self.kubernetes = Some(*kubernetes);
        }
        self.abandon(&outcome.undone);
        self.containers.extend(std::mem::take(&mut outcome.containers));
        self.containers.outdated.retain(|name| !outcome.refreshed_tags.contains(name));
        if let Some((making, _)) = REVERSALS.iter().find(|(_, removing)| *removing == key.kind) {
            self.steps.remove(&StepKey { kind: *making, ..key.clone() });
        }
        match key.kind {
            StepKind::Clean => {
                let undone =
                    self.steps.extract_if(StepKey::all_of(host), |key, _| key.kind.sets_up_node());
                undone.for_each(drop);
            }
            StepKind::Evict => {
                if let Some((state, host)) = self.kubernetes.as_mut().zip(key.host) {
                    state.in_service.remove(&host);
                    state.former_addresses.remove(&host);
                }
            }
            StepKind::FinishReaddress => self.steps.retain(|key, _| !key.kind.is_readdress()),
            // It closes the change that these were part of.
            StepKind::Settle => {
                for kind in
                    [StepKind::Plugin, StepKind::Snapshot, StepKind::Drain, StepKind::Uncordon]
                {
                    self.steps.remove(&StepKey::of_cluster(kind));
                }
            }
            _ => {}
        }
    }
}
