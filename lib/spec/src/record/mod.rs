//! What has been asked of a cluster, and how far it has got.
//!
//! A record changes in two ways. Before a run, the methods of `intent` write down what is wanted.
//! During it, each [`Event`] goes to a journal and is then applied, so replaying the journal over
//! the record that the run began with gives the record at the moment when it stopped.

mod api_server;
mod app;
mod containers;
mod event;
mod good_state;
mod intent;
mod kubernetes;
mod maintenance;
mod readdress;
mod rebuild;
mod revision;
mod run;
mod step;
mod times;

use std::collections::BTreeMap;
use std::fmt;

use caulk_image::{Digest, Platform, Reference};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

pub use api_server::ApiServer;
pub use app::{Created, Custody, InstalledApp, Object};
pub use containers::ContainerTags;
pub use event::{Event, Outcome};
pub use good_state::{GoodState, PinnedImage};
pub use kubernetes::{Encryption, Firewall, KubernetesState, LabelsAndTaints, Node, Safeguards};
pub use maintenance::{Maintenance, MaintenanceJob};
pub use readdress::HOST_IP;
pub use revision::Revision;
pub use run::{AppliedBundle, RunId};
pub use step::{Attempt, Fingerprint, PlacedFile, StepKey, StepKind, StepState, Success};
pub use times::TemplateTimes;

use crate::{Address, ClusterName, Command, Secret, Spec, Ssh, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Record {
    pub name: ClusterName,
    /// Tells this cluster from any other of its name. Its hosts carry it too.
    pub id: String,
    /// The number of the latest run.
    pub serial: u64,
    /// The ids of the latest runs on SSH hosts, oldest first. Hosts remember the last that they saw.
    #[serde(default, skip_serializing_if = "is_default")]
    pub runs: Vec<RunId>,
    /// Other operators' runs that no master had, and that were given up.
    #[serde(default, skip_serializing_if = "is_default")]
    passed_over: Vec<RunId>,
    /// Whether the latest run's journal has still to be replayed.
    pub running: bool,
    /// The Spec last asked for.
    pub spec: Spec,
    /// The part of the Spec that the last Clusterfile gave.
    pub last_file: Spec,
    /// The Spec's hosts in its order, and then those that have left it and are not yet released.
    pub hosts: IndexMap<HostId, HostState>,
    hosts_issued: u32,
    /// The key is the id of an entry. An image stays here until the last of its files is removed.
    pub images: IndexMap<String, ImageState>,
    /// The apps stand in the order of their first launch.
    pub apps: Vec<InstalledApp>,
    #[serde(with = "step::as_list")]
    pub steps: BTreeMap<StepKey, StepState>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub kubernetes: Option<KubernetesState>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub maintenance: Option<Maintenance>,
    /// Where apps were launched by a kubeconfig, under the keys that [`ApiServer`] gives.
    #[serde(default, skip_serializing_if = "is_default")]
    pub api_servers: BTreeMap<String, ApiServer>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub custody: Custody,
    #[serde(default, skip_serializing_if = "is_default")]
    pub template_times: TemplateTimes,
    #[serde(default, skip_serializing_if = "is_default")]
    pub containers: ContainerTags,
    /// What a rollback can return to, oldest first.
    #[serde(default, skip_serializing_if = "is_default")]
    pub good_states: Vec<GoodState>,
    /// The run that the latest rollback went to, until images, env or files are changed again.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rolled_back_to: Option<u64>,
}

/// Stays with a host when its address is spelt another way, and is never given to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct HostId(pub u32);

/// As a JSON key it is text, which serde does not read as a number inside a tagged enum.
impl<'de> Deserialize<'de> for HostId {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Written {
            Number(u32),
            Key(String),
        }
        match Written::deserialize(deserializer)? {
            Written::Number(number) => Ok(Self(number)),
            Written::Key(text) => text.parse().map(Self).map_err(serde::de::Error::custom),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct HostState {
    /// `None` is this machine.
    pub address: Option<Address>,
    /// It is stored here too, since a host that has left the Spec must still be reached.
    pub login: Ssh,
    pub platform: Option<Platform>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub node: Option<Node>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub leaving: bool,
    /// The latest revision that the host is known to have reached.
    #[serde(default, skip_serializing_if = "is_default")]
    pub revision: Revision,
    /// The headings of notes that it may have, which `adopt` could not read because it was away.
    #[serde(default, skip_serializing_if = "is_default")]
    pub unread_notes: Vec<String>,
    #[serde(skip)]
    pub change: Option<HostChange>,
}

/// What a request says has become of a host. It bears only on the next login.
#[derive(Clone, Debug, PartialEq)]
pub enum HostChange {
    /// It is on another port.
    Port,
    /// It is at another address. This is the host as it was, whose key it must show.
    Address(Box<HostState>),
    /// It has been installed anew, and so has another key.
    Reinstalled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ImageState {
    pub name: Reference,
    pub digest: Digest,
    #[serde(default, skip_serializing_if = "is_default")]
    pub is_rootfs: bool,
    /// The user's command, once it has succeeded.
    #[serde(default, skip_serializing_if = "is_default")]
    pub command: Option<Command>,
    /// A `run` that has not finished.
    #[serde(default, skip_serializing_if = "is_default")]
    pub rerun: Option<Rerun>,
    /// The images under its entry's `via`, until the upgrade through them is done.
    #[serde(default, skip_serializing_if = "is_default")]
    pub via: Vec<PinnedImage>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Rerun {
    /// Results from before this run do not count.
    pub since: u64,
    pub request: Fingerprint,
}

impl Record {
    pub fn new(name: ClusterName, id: String) -> Self {
        Self {
            name,
            id,
            serial: 0,
            runs: Vec::new(),
            passed_over: Vec::new(),
            running: false,
            spec: Spec::default(),
            last_file: Spec::default(),
            hosts: IndexMap::new(),
            hosts_issued: 0,
            images: IndexMap::new(),
            apps: Vec::new(),
            steps: BTreeMap::new(),
            kubernetes: None,
            maintenance: None,
            api_servers: BTreeMap::new(),
            custody: Custody::default(),
            template_times: TemplateTimes::default(),
            containers: ContainerTags::default(),
            good_states: Vec::new(),
            rolled_back_to: None,
        }
    }

    /// Whether nothing has ever been run.
    pub fn is_new(&self) -> bool {
        self.serial == 0
    }

    pub fn is_local(&self) -> bool {
        self.hosts.values().any(|host| host.address.is_none())
    }

    pub fn success(&self, key: &StepKey) -> Option<&Success> {
        self.steps.get(key)?.success.as_ref()
    }

    pub fn attempt(&self, key: &StepKey) -> Option<&Attempt> {
        self.steps.get(key)?.attempt.as_ref()
    }

    /// Every step that was started and did not succeed.
    pub fn attempts(&self) -> impl Iterator<Item = &Attempt> {
        self.steps.values().filter_map(|state| state.attempt.as_ref())
    }

    pub fn has_joined(&self, host: HostId) -> bool {
        self.success(&StepKey::of_host(StepKind::Join, host)).is_some()
    }

    /// The steps of an image that were started and did not succeed.
    pub fn unfinished(&self, image: &str) -> impl Iterator<Item = (&StepKey, &Attempt)> {
        let of_image =
            self.steps.iter().filter(move |(key, _)| key.image.as_deref() == Some(image));
        of_image.filter_map(|(key, state)| Some((key, state.attempt.as_ref()?)))
    }

    pub fn installed(&self, image: &str, app: &str) -> Option<&InstalledApp> {
        self.apps.iter().find(|installed| installed.is(image, app))
    }

    /// The installed app that a step launches or deletes.
    pub fn installed_for(&self, key: &StepKey) -> Option<&InstalledApp> {
        self.installed(key.image.as_ref()?, key.app.as_ref()?)
    }

    /// The hosts on which a line was started and not seen to end.
    pub fn hosts_with_jobs(&self) -> impl Iterator<Item = HostId> {
        self.attempts().filter(|attempt| attempt.job.is_some()).map(|attempt| attempt.host)
    }

    /// The images that the store must keep.
    pub fn digests(&self) -> impl Iterator<Item = &Digest> {
        self.digests_in_use().chain(self.images_of_good_states().map(|image| &image.digest))
    }

    /// The same, without those that only a rollback needs.
    pub fn digests_in_use(&self) -> impl Iterator<Item = &Digest> {
        self.images
            .values()
            .map(|image| &image.digest)
            .chain(self.apps.iter().map(|app| &app.digest))
            .chain(self.images.values().flat_map(|image| &image.via).map(|stop| &stop.digest))
    }

    pub fn placed_files(&self) -> impl Iterator<Item = &PlacedFile> {
        let successes = self.steps.values().filter_map(|state| state.success.as_ref());
        successes
            .flat_map(|success| &success.files)
            .chain(self.apps.iter().flat_map(|app| &app.files))
    }

    /// The record as masters keep it: with no password, key or path of one.
    #[must_use]
    pub fn without_logins(&self) -> Self {
        let mut record = self.clone();
        for login in record.logins_mut() {
            login.passwd = None;
            login.pk = None;
            login.pk_data = None;
            login.pk_passwd = None;
        }
        record
    }

    fn logins_mut(&mut self) -> impl Iterator<Item = &mut Ssh> {
        let of_specs = [&mut self.spec, &mut self.last_file].into_iter().flat_map(|spec| {
            spec.hosts.iter_mut().map(|host| &mut host.ssh).chain([&mut spec.ssh])
        });
        of_specs.chain(self.hosts.values_mut().map(|host| &mut host.login))
    }

    pub fn secrets(&self) -> impl Iterator<Item = &Secret> {
        let of_spec = self.spec.hosts.iter().map(|host| &host.ssh).chain([&self.spec.ssh]);
        let logins = of_spec.chain(self.hosts.values().map(|host| &host.login));
        logins.flat_map(Ssh::secrets).chain(self.spec.registry.secrets())
    }
}

impl HostState {
    /// Whether it is now reached in another way, and must prove to be the same host.
    pub fn has_moved(&self) -> bool {
        matches!(self.change, Some(HostChange::Port | HostChange::Address(_)))
    }
}

impl fmt::Display for HostState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.address.clone().unwrap_or_else(Address::this_machine).fmt(f)
    }
}
