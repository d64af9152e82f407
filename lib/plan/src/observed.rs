//! What was found on the hosts and in the cluster, just before planning.

use std::collections::{BTreeMap, BTreeSet};

use caulk_image::Platform;
use caulk_kubeadm::probe::{
    Certificate, EtcdMember, LocalVolume, RegistryContents, VolumeDirectory,
};
use caulk_spec::Record;
use caulk_spec::record::{
    ApiServer, Custody, Event, HostId, KubernetesState, Node, Revision, RunId, StepKey,
};
use jiff::Timestamp;

use crate::{AppDrift, Damage, ImageUses};

/// A plan that is made offline has observed nothing but the time.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    pub now: Timestamp,
    /// The hosts that were asked and did not answer.
    pub unreachable: BTreeSet<HostId>,
    /// The changes to images' files, by host and entry id.
    pub damage: BTreeMap<(HostId, String), Damage>,
    /// The apps that are not as their launch left them, by the key of that launch.
    pub drifted_apps: BTreeMap<StepKey, AppDrift>,
    /// These are read only for a renewal.
    pub certificates: BTreeMap<HostId, Vec<Certificate>>,
    /// These are read only for a restore.
    pub etcd_members: BTreeMap<HostId, EtcdMember>,
    /// The PersistentVolumes that are tied to a node, if the API was asked and has answered.
    pub volumes: Option<Vec<LocalVolume>>,
    /// The directories of the Spec's volumes, by host and path.
    pub volume_directories: BTreeMap<(HostId, String), VolumeDirectory>,
    /// What each node's registry holds, and what the cluster names. These are read only for a prune.
    pub registries: BTreeMap<HostId, RegistryContents>,
    pub image_uses: Option<ImageUses>,
    /// What the record lacks or has otherwise, in the order in which it was found.
    pub facts: Vec<Fact>,
}

#[derive(Clone, Debug)]
pub enum Fact {
    Platform(HostId, Platform),
    /// The name and the address that Kubernetes knows a host by, or will.
    Node(HostId, Box<Node>),
    /// The host has lost all that caulk put there.
    Reinstalled(HostId),
    /// The host is back at `revision`, at which the record was `past`.
    Behind {
        host: HostId,
        revision: Revision,
        past: Box<Record>,
    },
    /// What the host has noted of other operators' runs, by their numbers, while it was away.
    Notes(HostId, Vec<(u64, Vec<Event>)>),
    /// A host remembers a run that no record has, and the user goes on without it.
    UnknownRun(RunId),
    /// The Kubernetes that is being adopted.
    RunningKubernetes(Box<KubernetesState>),
    /// Where a kubeconfig leads, under the name that the record has for it.
    ApiServer(String, ApiServer),
    /// The Kubernetes in which these steps ran has been rebuilt.
    Rebuilt(Vec<StepKey>),
    /// How the objects of an app that was never looked at differ from their manifests.
    ObjectsFirstSeen(StepKey, BTreeSet<String>),
}

impl Observed {
    /// A copy of `record` that agrees with the facts. A plan starts from it, and only the executor
    /// of that plan stores it.
    pub fn correct(&self, record: &Record) -> Record {
        let mut corrected = record.clone();
        self.facts.iter().for_each(|fact| fact.apply_to(&mut corrected));
        corrected
    }
}

impl Fact {
    pub fn apply_to(&self, record: &mut Record) {
        match self {
            Self::Platform(host, platform) => record.hosts[host].platform = Some(platform.clone()),
            Self::Node(host, node) => record.hosts[host].node = Some(Node::clone(node)),
            Self::Reinstalled(host) => record.forget_host(*host),
            Self::Behind { host, revision, past } => record.rewind(*host, *revision, past),
            Self::Notes(host, notes) => {
                notes.iter().for_each(|(serial, events)| replay(record, *serial, events));
                record.hosts[host].unread_notes.clear();
            }
            Self::UnknownRun(run) => record.pass_over(run.clone()),
            Self::RunningKubernetes(state) => {
                record.kubernetes = Some(KubernetesState::clone(state));
            }
            Self::ApiServer(name, server) => {
                record.api_servers.insert(name.clone(), server.clone());
            }
            Self::ObjectsFirstSeen(key, differences) => {
                record.apply(Event::ObjectsLeft {
                    key: key.clone(),
                    differences: differences.clone(),
                });
            }
            Self::Rebuilt(steps) => {
                steps.iter().for_each(|key| record.forget_work_in_kubernetes(key));
                if record.apps.iter().all(|app| app.created.is_empty()) {
                    record.custody = Custody::default();
                }
            }
        }
    }
}

/// Applies one task's events of the run `serial`, unless a later run has taken up that step.
fn replay(record: &mut Record, serial: u64, events: &[Event]) {
    let Some(Event::Started { key, .. }) = events.first() else { return };
    let is_superseded = record.success(key).is_some_and(|success| success.serial >= serial)
        || record.attempt(key).is_some_and(|attempt| attempt.serial > serial);
    if !is_superseded {
        events.iter().cloned().for_each(|event| record.apply(event));
    }
}
