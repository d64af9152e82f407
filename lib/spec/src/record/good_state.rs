//! The states that good runs have left, which a rollback returns to.

use std::collections::BTreeMap;

use caulk_image::{Digest, Reference};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{HostId, Record, TemplateTimes};
use crate::{Config, Entry, Env, Spec, is_default};

const STATES_KEPT: usize = 3;

/// The images, env and files that a run left in working order. It has no host, login or rootfs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct GoodState {
    /// The numbers of the runs that ended in this state, oldest first.
    pub runs: Vec<u64>,
    pub spec: Spec,
    /// With this, a file that is applied after a rollback is merged as it would have been then.
    pub last_file: Spec,
    /// The key is the id of an entry.
    pub images: IndexMap<String, PinnedImage>,
    /// A host that had no variables of its own is not listed.
    #[serde(default, skip_serializing_if = "is_default")]
    pub host_env: BTreeMap<HostId, Env>,
    /// A host with a higher id was added later, and so keeps its env in a rollback.
    pub hosts_issued: u32,
    #[serde(default, skip_serializing_if = "is_default")]
    pub template_times: TemplateTimes,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PinnedImage {
    pub name: Reference,
    pub digest: Digest,
}

impl GoodState {
    /// The number of the latest run that ended in this state.
    pub fn run(&self) -> u64 {
        self.runs.last().copied().unwrap_or_default()
    }

    /// Whether a rollback from one to the other would change nothing.
    fn is_like(&self, other: &Self) -> bool {
        let shared_hosts = self.hosts_issued.min(other.hosts_issued);
        let mut hosts = self.host_env.keys().chain(other.host_env.keys());
        self.spec == other.spec
            && self.images == other.images
            && hosts.all(|host| {
                host.0 > shared_hosts || self.host_env.get(host) == other.host_env.get(host)
            })
    }
}

impl Record {
    /// What the Spec asks for now, whether or not it runs.
    pub fn present_state(&self) -> GoodState {
        let spec = self.without_hosts_and_rootfs(&self.spec);
        let pinned = |entry: &Entry| {
            let image = self.images.get(entry.id())?;
            let pinned = PinnedImage { name: image.name.clone(), digest: image.digest.clone() };
            Some((entry.id().to_owned(), pinned))
        };
        let own_env = |id: &HostId| {
            let env = &self.host_spec(*id)?.env;
            (!env.is_empty()).then(|| (*id, env.clone()))
        };
        GoodState {
            runs: vec![self.serial],
            images: spec.image.iter().filter_map(pinned).collect(),
            spec,
            last_file: self.without_hosts_and_rootfs(&self.last_file),
            host_env: self.hosts.keys().filter_map(own_env).collect(),
            hosts_issued: self.hosts_issued,
            template_times: self.template_times.without_hosts(),
        }
    }

    /// Whether the Spec asks for what the last good run left.
    pub fn is_at_last_good_state(&self) -> bool {
        self.good_states.last().is_some_and(|last| self.asks_for(last))
    }

    /// Whether a rollback to `state` would change nothing.
    pub fn asks_for(&self, state: &GoodState) -> bool {
        let mut state = state.clone();
        // The env of a host that has left is no difference, since a rollback brings back no host.
        state.host_env.retain(|id, _| self.host_spec(*id).is_some());
        state.is_like(&self.present_state())
    }

    /// Stores the present state as the one that the latest run has left, and drops the oldest.
    pub fn keep_good_state(&mut self) {
        let mut present = self.present_state();
        let mut states = std::mem::take(&mut self.good_states);
        for state in &mut states {
            state.runs.retain(|run| *run != self.serial);
            if self.asks_for(state) {
                present.runs.append(&mut state.runs);
            }
        }
        present.runs.sort_unstable();
        states.retain(|state| !state.runs.is_empty());
        if states.len() >= STATES_KEPT {
            // A rollback of some images may be followed by one of the others, to the same state.
            let is_target = self.rolled_back_to.is_some_and(|run| states[0].runs.contains(&run));
            states.remove(usize::from(is_target));
        }
        states.push(present);
        self.good_states = states;
    }

    pub fn good_state(&self, run: u64) -> Option<&GoodState> {
        self.good_states.iter().find(|state| state.runs.contains(&run))
    }

    /// The images that a rollback may need, newest first.
    pub fn images_of_good_states(&self) -> impl Iterator<Item = &PinnedImage> {
        self.good_states.iter().rev().flat_map(|state| state.images.values())
    }

    pub fn is_rootfs(&self, id: &str) -> bool {
        self.images.get(id).is_some_and(|image| image.is_rootfs)
    }

    fn without_hosts_and_rootfs(&self, spec: &Spec) -> Spec {
        let is_rootfs = |entry: &&Entry| self.is_rootfs(entry.id());
        let rootfs = spec.image.iter().find(is_rootfs);
        let is_for_rootfs = |config: &&Config| rootfs.is_some_and(|entry| config.names(entry));
        Spec {
            env: spec.env.clone(),
            image: spec.image.iter().filter(|entry| !is_rootfs(entry)).cloned().collect(),
            apps: spec.apps.clone(),
            app_names: spec.app_names.clone(),
            skip_apps: spec.skip_apps.clone(),
            configs: spec.configs.iter().filter(|config| !is_for_rootfs(config)).cloned().collect(),
            ..Spec::default()
        }
    }
}
