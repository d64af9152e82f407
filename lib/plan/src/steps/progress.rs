//! Compares what a step would do with what the record says was done.

use caulk_spec::record::{
    Attempt, Fingerprint, HostId, Outcome, Revision, StepKey, StepKind, Success,
};
use caulk_spec::{Env, Record};
use serde_json::Value;

use crate::kubernetes::NodeWork;
use crate::{Goal, Operation, Reason, Task};

/// A step's inputs, hashed for each use.
#[derive(Clone)]
pub(super) struct Fingerprints {
    /// What a success is known by.
    pub(super) lasting: Fingerprint,
    /// What an attempt is known by. It covers `--once` values too.
    pub(super) exact: Fingerprint,
    /// For a step that any master can do, this leaves out the host's env.
    pub(super) portable: Option<Fingerprint>,
}

impl Fingerprints {
    pub(super) fn of(inputs: &Value) -> Self {
        let fingerprint = Fingerprint::of(inputs);
        Self { lasting: fingerprint.clone(), exact: fingerprint, portable: None }
    }
}

/// How far the record has got. It makes the tasks that go on from there.
#[derive(Clone, Copy)]
pub(crate) struct Progress<'a> {
    pub(crate) record: &'a Record,
    pub(crate) goal: &'a Goal,
}

impl Progress<'_> {
    /// Why a step must run, if it must. `still_holds` says if a success had today's inputs.
    pub(super) fn need(
        &self,
        key: &StepKey,
        still_holds: impl FnOnce(&Success) -> bool,
    ) -> Option<Reason> {
        let Self { record, goal } = *self;
        let reruns = goal.operation == Operation::Rerun;
        let rerun = key.image.as_ref().filter(|id| reruns && goal.images.contains(*id));
        let since = rerun
            .and_then(|id| record.images.get(id)?.rerun.as_ref())
            .map_or(0, |rerun| rerun.since);
        match record.success(key) {
            _ if record.attempt(key).is_some() => Some(Reason::Retried),
            None => Some(Reason::New),
            Some(success) if !still_holds(success) => Some(Reason::Changed),
            Some(success) => (success.serial < since).then_some(Reason::Requested),
        }
    }

    /// A task that does nothing yet.
    pub(super) fn task(
        &self,
        key: StepKey,
        host: HostId,
        reason: Reason,
        fingerprints: Fingerprints,
    ) -> Task {
        let serial = self.record.serial + 1;
        let Fingerprints { lasting, exact, portable } = fingerprints;
        Task {
            key,
            reason,
            attempt: Attempt {
                serial,
                host,
                fingerprint: exact,
                placed: false,
                lines_done: 0,
                job: None,
                failure: None,
            },
            reaches_host: true,
            push: None,
            placement: None,
            node: NodeWork::default(),
            app_work: None,
            workdir: "/".to_owned(),
            env: Env::default(),
            lines: Vec::new(),
            removes: Vec::new(),
            app: None,
            success: Success {
                serial,
                host,
                revision: Revision::default(),
                fingerprint: lasting,
                portable,
                files: Vec::new(),
                image: None,
            },
            outcome: Outcome::default(),
        }
    }

    /// Takes up an earlier attempt at the very same work, and says whether there was one.
    pub(super) fn resume(&self, task: &mut Task) -> bool {
        let is_same = |earlier: &&Attempt| {
            earlier.placed
                && earlier.host == task.host()
                && earlier.fingerprint == task.attempt.fingerprint
        };
        let Some(earlier) = self.record.attempt(&task.key).filter(is_same) else { return false };
        task.attempt = Attempt { serial: task.attempt.serial, failure: None, ..earlier.clone() };
        task.reason = Reason::Resumed;
        task.placement = None;
        true
    }

    /// A task that takes up an earlier attempt with the same `inputs`, if there is one.
    pub(super) fn resumable(
        &self,
        key: StepKey,
        host: HostId,
        reason: Reason,
        inputs: &Value,
    ) -> Task {
        let reason = if self.record.attempt(&key).is_some() { Reason::Retried } else { reason };
        let mut task = self.task(key, host, reason, Fingerprints::of(inputs));
        self.resume(&mut task);
        task
    }

    /// The same, for a step that is the host's own.
    pub(super) fn on_host(
        &self,
        kind: StepKind,
        host: HostId,
        reason: Reason,
        inputs: &Value,
    ) -> Task {
        self.resumable(StepKey::of_host(kind, host), host, reason, inputs)
    }

    /// Whether the task has yet to succeed with today's inputs.
    pub(crate) fn is_due(&self, task: &Task) -> bool {
        let done = self.record.success(&task.key);
        self.record.attempt(&task.key).is_some()
            || done.is_none_or(|done| done.fingerprint != task.success.fingerprint)
    }

    pub(super) fn is_done(&self, kind: StepKind, host: HostId) -> bool {
        self.record.success(&StepKey::of_host(kind, host)).is_some()
    }

    pub(super) fn was_begun(&self, kind: StepKind, host: HostId) -> bool {
        self.record.steps.contains_key(&StepKey::of_host(kind, host))
    }

    pub(crate) fn has_copy(&self, image: &str, host: HostId) -> bool {
        self.record.success(&StepKey::of_image(StepKind::Copy, image, Some(host))).is_some()
    }
}
