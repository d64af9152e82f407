//! Hosts that have lost some or all of what was done on them.
//!
//! A host keeps the revision of the last request that it carried out, and the record keeps the one at
//! which each step ended. A host that was restored from a snapshot has an older one than the record.

use serde::{Deserialize, Serialize};

use super::{Event, HostId, Node, Record, StepKey, StepKind, StepState};

/// No run makes as many requests of one host.
const REVISIONS_PER_RUN: u64 = 1_000_000;

/// A point in a host's history: the number of a run, followed by a count of that run's requests.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Revision(pub u64);

impl Revision {
    pub fn start_of(serial: u64) -> Self {
        Self(serial.saturating_mul(REVISIONS_PER_RUN))
    }

    pub fn end_of(serial: u64) -> Self {
        Self(Self::start_of(serial).0.saturating_add(REVISIONS_PER_RUN - 1))
    }

    pub fn serial(self) -> u64 {
        self.0 / REVISIONS_PER_RUN
    }
}

impl Record {
    /// The latest revision that the host is known to have reached. The first release counted no
    /// requests, but each of its runs that copied an image left its number on the host.
    pub fn revision_of(&self, host: HostId) -> Revision {
        let own = self.steps.range(StepKey::all_of(host));
        let copies = own.filter(|(key, _)| key.kind == StepKind::Copy);
        let serials = copies.filter_map(|(_, state)| Some(state.success.as_ref()?.serial));
        serials.map(Revision::start_of).fold(self.hosts[&host].revision, Revision::max)
    }

    /// Forgets all that was done on a host which has been installed anew.
    pub fn forget_host(&mut self, host: HostId) {
        self.forget_after(host, Revision::default());
        self.forget_steps(host);
    }

    /// Takes the record of one host back to `revision`, at which the record was `past`.
    pub fn rewind(&mut self, host: HostId, revision: Revision, past: &Self) {
        let forgotten = self.forget_after(host, revision);
        // The lines that the host still has of a step must not run again.
        for key in &forgotten {
            let attempt = past.attempt(key).filter(|attempt| attempt.host == host).cloned();
            self.steps.insert(key.clone(), StepState { success: None, attempt });
        }
        if forgotten.iter().any(|key| matches!(key.kind, StepKind::Upgrade | StepKind::Certify)) {
            let node = &mut self.hosts[&host].node;
            let unknown = node.take().map(|node| Node { setup: None, names: None, ..node });
            *node = past.hosts[&host].node.clone().or(unknown);
        }
        self.bring_back_removals(host, past);
    }

    /// The record with its hosts, and with nothing done.
    #[must_use]
    pub fn before_any_run(&self) -> Self {
        let mut hosts = self.hosts.clone();
        hosts.values_mut().for_each(|host| host.node = None);
        Self { hosts, ..Self::new(self.name.clone(), self.id.clone()) }
    }

    /// The revision that the event takes the host to, if it is of that host.
    pub fn revision_after(&self, event: &Event, host: HostId) -> Option<Revision> {
        self.progress_of(event).filter(|(of, _)| *of == host).map(|(_, revision)| revision)
    }

    pub(super) fn advance(&mut self, event: &Event) {
        if let Some((host, revision)) = self.progress_of(event)
            && let Some(state) = self.hosts.get_mut(&host)
        {
            state.revision = state.revision.max(revision);
        }
    }

    fn progress_of(&self, event: &Event) -> Option<(HostId, Revision)> {
        match event {
            Event::Placed { key, revision, .. } | Event::LineSucceeded { key, revision } => {
                Some((self.attempt(key)?.host, *revision))
            }
            Event::Succeeded { success, .. } => Some((success.host, success.revision)),
            _ => None,
        }
    }

    /// What an application did to Kubernetes lives on in the other masters' etcd.
    fn loses_applications_with(&self, host: HostId) -> bool {
        !self.members().any(|(id, node)| node.is_master && id != host)
    }

    /// Returns the keys of the steps. They stay on record as not done, since they may have left files.
    fn forget_after(&mut self, host: HostId, revision: Revision) -> Vec<StepKey> {
        let loses_applications = self.loses_applications_with(host);
        let lived_on_host = |key: &StepKey| {
            let is_application =
                matches!(key.kind, StepKind::Run | StepKind::Launch | StepKind::Delete);
            key.host.is_some() || (is_application && loses_applications)
        };
        let mut forgotten = Vec::new();
        for (key, state) in self.steps.iter_mut().filter(|(key, _)| lived_on_host(key)) {
            let has_later_success = state.success.as_ref().is_some_and(|success| {
                success.host == host
                    && success.revision.max(Revision::start_of(success.serial)) > revision
            });
            let has_later_attempt = state.attempt.as_ref().is_some_and(|attempt| {
                attempt.host == host && Revision::end_of(attempt.serial) > revision
            });
            if has_later_success || has_later_attempt {
                *state = StepState::default();
                forgotten.push(key.clone());
            }
        }
        self.hosts[&host].revision = revision;
        forgotten
    }

    /// What was removed since is on the host again, and so goes on record to be removed again.
    fn bring_back_removals(&mut self, host: HostId, past: &Self) {
        let copies = past.steps.range(StepKey::all_of(host));
        for (key, state) in copies.filter(|(key, _)| key.kind == StepKind::Copy) {
            if let Some((id, image)) =
                key.image.as_ref().and_then(|id| past.images.get_key_value(id))
            {
                self.images.entry(id.clone()).or_insert_with(|| image.clone());
                self.steps.entry(key.clone()).or_insert_with(|| state.clone());
            }
        }
        if !self.loses_applications_with(host) {
            return;
        }
        let mut place = 0;
        for app in past.apps.iter().filter(|app| app.host == host) {
            if let Some(known) = self.apps.iter().position(|it| it.is(&app.image, &app.name)) {
                place = known + 1;
            } else if self.images.contains_key(&app.image) {
                let deletion = StepKey::of_app(StepKind::Delete, &app.image, &app.name);
                self.steps.extend(past.steps.get(&deletion).map(|state| (deletion, state.clone())));
                self.apps.insert(place, app.clone());
                place += 1;
            }
        }
    }
}
