//! The lines of a run's journal, and what each does to the record.

use std::collections::{BTreeSet, HashSet};

use serde::{Deserialize, Serialize};

use super::{
    ApiServer, AppliedBundle, Attempt, ContainerTags, Created, Custody, HostId, InstalledApp,
    KubernetesState, Node, Record, Revision, StepKey, StepKind, StepState, Success,
};
use crate::{Command, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Event {
    /// `request` says what was asked for, without any value.
    Began {
        request: String,
        #[serde(default, skip_serializing_if = "is_default")]
        operator: Option<String>,
        /// A digest of the run's secrets, which is empty if it has none. The first release wrote none.
        #[serde(default, skip_serializing_if = "is_default")]
        secrets: Option<String>,
        #[serde(default, skip_serializing_if = "is_default")]
        bundle: Option<AppliedBundle>,
    },
    Started {
        key: StepKey,
        title: String,
        host_name: String,
        attempt: Attempt,
    },
    /// The step's files are in place. From here on, `app` may have left something behind.
    Placed {
        key: StepKey,
        #[serde(default, skip_serializing_if = "is_default")]
        app: Option<Box<InstalledApp>>,
        #[serde(default, skip_serializing_if = "is_default")]
        revision: Revision,
    },
    /// A step is about to act on this API server, which the record keeps under `name`.
    Reached {
        name: String,
        api_server: ApiServer,
    },
    /// A look at the cluster has shown that caulk made other things than its apps hold.
    CustodyChanged {
        #[serde(default, skip_serializing_if = "is_default")]
        begins: Custody,
        #[serde(default, skip_serializing_if = "is_default")]
        ends: Custody,
    },
    /// A look at the end of a run has shown how the app's objects differ from their manifests.
    ObjectsLeft {
        key: StepKey,
        differences: BTreeSet<String>,
    },
    LineStarted {
        key: StepKey,
        /// As written, with secrets masked.
        text: String,
        job: String,
        #[serde(default, skip_serializing_if = "is_default")]
        creates: Vec<Created>,
    },
    /// This many bytes at the start of the output that the job's host keeps hold no secret.
    OutputChecked {
        job: String,
        bytes: u64,
    },
    LineSucceeded {
        key: StepKey,
        #[serde(default, skip_serializing_if = "is_default")]
        revision: Revision,
    },
    /// `job_ended` is false if the line may still be running, or may have succeeded unseen.
    Failed {
        key: StepKey,
        message: String,
        job_ended: bool,
    },
    Succeeded {
        key: StepKey,
        success: Success,
        #[serde(rename = "gains")]
        outcome: Outcome,
    },
    Ended {
        succeeded: bool,
        /// The images that have no unfinished `run` any more.
        #[serde(rename = "settled")]
        finished_images: Vec<String>,
    },
}

/// What a step's success makes true, besides that it is done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Outcome {
    /// The user's command, which can now no longer be updated.
    #[serde(skip_serializing_if = "is_default")]
    pub command: Option<Command>,
    /// All that the app now holds.
    #[serde(skip_serializing_if = "is_default")]
    pub created: Option<Vec<Created>>,
    /// Apps whose files are the same in the image now copied, so they no longer need the old one.
    #[serde(skip_serializing_if = "is_default")]
    pub carried_over: Vec<String>,
    /// What the step's host now is to Kubernetes.
    #[serde(skip_serializing_if = "is_default")]
    pub node: Option<Box<Node>>,
    #[serde(skip_serializing_if = "is_default")]
    pub kubernetes: Option<Box<KubernetesState>>,
    /// Steps that are now to be done, such as those whose work a restore has taken out of etcd.
    #[serde(skip_serializing_if = "is_default")]
    pub undone: Vec<StepKey>,
    /// The tags that the registry has been given.
    #[serde(skip_serializing_if = "is_default")]
    pub containers: ContainerTags,
    /// The tags under which no node has an earlier image any more.
    #[serde(skip_serializing_if = "is_default")]
    pub refreshed_tags: Vec<String>,
    /// The marks of the apps that have now been seen ready.
    #[serde(skip_serializing_if = "is_default")]
    pub seen_ready: Vec<StepKey>,
}

impl Record {
    pub fn apply(&mut self, event: Event) {
        self.advance(&event);
        match event {
            Event::Began { .. } | Event::OutputChecked { .. } => {}
            Event::Started { key, attempt, .. } => self.start(key, attempt),
            Event::Placed { key, app, .. } => {
                self.update(&key, |attempt| attempt.placed = true);
                if let Some(app) = app {
                    self.install(*app);
                }
            }
            Event::Reached { name, api_server } => _ = self.api_servers.insert(name, api_server),
            Event::CustodyChanged { begins, ends } => self.custody.change(begins, &ends),
            Event::ObjectsLeft { key, differences } => {
                if let Some(app) = self.app_of(&key) {
                    app.as_left = Some(differences);
                }
            }
            Event::LineStarted { key, job, creates, .. } => {
                creates.iter().for_each(|held| _ = self.custody.in_transit.remove(held));
                self.update(&key, |attempt| attempt.job = Some(job));
                if let Some(app) = self.app_of(&key) {
                    let mut known: HashSet<Created> = app.created.iter().cloned().collect();
                    app.created.extend(creates.into_iter().filter(|new| known.insert(new.clone())));
                }
            }
            Event::LineSucceeded { key, .. } => self.update(&key, |attempt| {
                attempt.job = None;
                attempt.lines_done += 1;
            }),
            Event::Failed { key, message, job_ended } => self.update(&key, |attempt| {
                attempt.job.take_if(|_| job_ended);
                attempt.failure = Some(message);
            }),
            Event::Succeeded { key, success, outcome } => self.succeed(key, success, outcome),
            Event::Ended { succeeded, finished_images } => {
                let images = self.images.iter_mut().filter(|(id, _)| finished_images.contains(id));
                images.for_each(|(_, image)| image.rerun = None);
                self.forget_via(&finished_images);
                if succeeded && self.maintenance.as_ref().is_some_and(|it| it.serial == self.serial)
                {
                    self.end_maintenance();
                }
            }
        }
    }

    /// Forgets the hosts and the images of which nothing is left, however the run has ended.
    pub fn end_run(&mut self) {
        self.running = false;
        let released = |id: &HostId| self.steps.range(StepKey::all_of(*id)).next().is_none();
        self.hosts.retain(|id, host| !(host.leaving && released(id)));
        let copied = self.steps.keys().filter(|key| key.kind == StepKind::Copy);
        let mut in_use: HashSet<String> = copied.filter_map(|key| key.image.clone()).collect();
        in_use.extend(self.apps.iter().map(|app| app.image.clone()));
        in_use.extend(self.spec.image.iter().map(|entry| entry.id().to_owned()));
        self.images.retain(|id, _| in_use.contains(id));
        self.steps.retain(|key, _| key.image.as_ref().is_none_or(|id| in_use.contains(id)));
        // A failed wait is no longer a problem once its apps are gone, or launched anew without one.
        if !self.steps.keys().any(|key| key.kind == StepKind::Ready && key.app.is_some()) {
            self.steps.remove(&StepKey::of_cluster(StepKind::Ready));
        }
        self.forget_unused_api_servers();
    }

    /// Forgets the steps that are a host's own.
    pub(super) fn forget_steps(&mut self, host: HostId) {
        self.steps.extract_if(StepKey::all_of(host), |_, _| true).for_each(drop);
    }

    fn start(&mut self, key: StepKey, attempt: Attempt) {
        // Once a step begins, the step that it reverses no longer counts as done or as begun. If it
        // did, a run that turned back would skip work that was half undone.
        let undone = match key.kind {
            StepKind::Launch => Some(StepKey { kind: StepKind::Delete, ..key.clone() }),
            StepKind::Delete => Some(StepKey { kind: StepKind::Launch, ..key.clone() }),
            StepKind::Copy => Some(StepKey { kind: StepKind::Remove, ..key.clone() }),
            StepKind::Join => Some(StepKey { kind: StepKind::Release, ..key.clone() }),
            StepKind::UpdatePullSecrets => Some(StepKey::of_cluster(StepKind::RemovePullSecrets)),
            StepKind::RemovePullSecrets => Some(StepKey::of_cluster(StepKind::UpdatePullSecrets)),
            _ => None,
        };
        if let Some(undone) = undone {
            self.steps.remove(&undone);
        }
        if matches!(key.kind, StepKind::Launch | StepKind::Delete) {
            self.steps.remove(&StepKey { kind: StepKind::Repair, ..key.clone() });
            self.steps.remove(&StepKey { kind: StepKind::Ready, ..key.clone() });
        }
        if key.kind == StepKind::Remove {
            self.steps.remove(&StepKey { kind: StepKind::Run, ..key.clone() });
            self.steps.remove(&StepKey { kind: StepKind::Run, host: None, ..key.clone() });
            if let Some(copy) = self.steps.get_mut(&StepKey { kind: StepKind::Copy, ..key.clone() })
            {
                copy.success = None;
            }
        }
        if key.kind == StepKind::Release {
            let of_host = self.steps.range_mut(StepKey::all_of(attempt.host));
            of_host
                .filter(|(other, _)| **other != key)
                .for_each(|(_, state)| *state = StepState::default());
        }
        self.start_node_step(&key);
        self.steps.entry(key).or_default().attempt = Some(attempt);
    }

    fn succeed(&mut self, key: StepKey, success: Success, mut outcome: Outcome) {
        self.end_node_step(&key, success.host, &mut outcome);
        let image = key.image.as_deref().unwrap_or_default();
        let app = key.app.as_deref();
        match key.kind {
            StepKind::Release => self.forget_steps(success.host),
            StepKind::Mend
            | StepKind::ClearNode
            | StepKind::Untag
            | StepKind::RestartWorkloads
            | StepKind::RemovePullSecrets
            | StepKind::StopVip
            | StepKind::StopSnapshots
            | StepKind::FinishReaddress
            | StepKind::NoteClaims
            | StepKind::ReserveVolumes
            | StepKind::WithdrawVolumes
            | StepKind::PruneRegistry
            | StepKind::Repair => _ = self.steps.remove(&key),
            StepKind::Ready => {
                outcome.seen_ready.iter().for_each(|mark| _ = self.steps.remove(mark));
                self.steps.remove(&key);
            }
            StepKind::Remove => {
                self.steps.remove(&key);
                self.steps.remove(&StepKey { kind: StepKind::Copy, ..key });
            }
            StepKind::Delete => {
                self.apps.retain(|installed| !app.is_some_and(|app| installed.is(image, app)));
                self.steps.remove(&key);
            }
            _ => {
                if let Some(state) = self.images.get_mut(image) {
                    state.command = outcome.command.or(state.command.take());
                    let is_carried = |app: &&mut InstalledApp| {
                        outcome.carried_over.iter().any(|name| app.is(image, name))
                    };
                    // On the way to a rootfs, the copy is of one under `via`.
                    let copied = success.image.as_ref().unwrap_or(&state.digest);
                    let carried = self.apps.iter_mut().filter(is_carried);
                    carried.for_each(|app| app.digest = copied.clone());
                }
                if let (Some(created), Some(app)) = (outcome.created, self.app_of(&key)) {
                    app.created = created;
                }
                self.steps.insert(key, StepState { success: Some(success), attempt: None });
            }
        }
    }

    fn install(&mut self, app: InstalledApp) {
        match self.apps.iter_mut().find(|known| known.is(&app.image, &app.name)) {
            Some(known) => {
                *known = InstalledApp { created: std::mem::take(&mut known.created), ..app }
            }
            None => self.apps.push(app),
        }
    }

    fn update(&mut self, key: &StepKey, change: impl FnOnce(&mut Attempt)) {
        if let Some(attempt) = self.steps.get_mut(key).and_then(|state| state.attempt.as_mut()) {
            change(attempt);
        }
    }

    fn app_of(&mut self, key: &StepKey) -> Option<&mut InstalledApp> {
        let image = key.image.as_ref()?;
        let name = key.app.as_ref()?;
        self.apps.iter_mut().find(|app| app.is(image, name))
    }
}
