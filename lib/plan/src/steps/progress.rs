//! Compares what a step would do with what the record says was done.

use caulk_base::Diagnostic;
use caulk_spec::record::{Attempt, Fingerprint, Gains, HostId, Revision, StepKey, Success};
use caulk_spec::{Command, Env};

use crate::kubernetes::NodeWork;
use crate::planner::Planner;
use crate::{Line, Reason, Task};

/// A step's inputs, hashed for each use.
#[derive(Clone)]
pub(super) struct Prints {
    /// What a success is known by.
    pub(super) lasting: Fingerprint,
    /// With `--once` values too: what an attempt is known by.
    pub(super) exact: Fingerprint,
    /// Without the host's env, for a step that any master can do.
    pub(super) portable: Option<Fingerprint>,
}

impl Prints {
    pub(super) fn of(inputs: &serde_json::Value) -> Self {
        let print = Fingerprint::of(inputs);
        Self { lasting: print.clone(), exact: print, portable: None }
    }
}

impl Planner<'_> {
    /// Why a step must run, if it must. `still_holds` says if a success had today's inputs.
    pub(super) fn need(
        &self,
        key: &StepKey,
        still_holds: impl FnOnce(&Success) -> bool,
    ) -> Option<Reason> {
        let (record, goal) = (self.record(), self.inputs.goal);
        let rerun = key.image.as_ref().filter(|id| goal.reruns && goal.images.contains(*id));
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
    pub(super) fn task(&self, key: StepKey, host: HostId, reason: Reason, prints: Prints) -> Task {
        let serial = self.record().serial + 1;
        let Prints { lasting, exact, portable } = prints;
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
            placement: None,
            node: NodeWork::default(),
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
            gains: Gains::default(),
        }
    }

    /// Takes up an earlier attempt at the very same work, and says whether there was one.
    pub(super) fn resume(&self, task: &mut Task) -> bool {
        let is_same = |earlier: &&Attempt| {
            earlier.placed
                && earlier.host == task.host()
                && earlier.fingerprint == task.attempt.fingerprint
        };
        let Some(earlier) = self.record().attempt(&task.key).filter(is_same) else { return false };
        task.attempt = Attempt { serial: task.attempt.serial, failure: None, ..earlier.clone() };
        task.reason = Reason::Resumed;
        task.placement = None;
        true
    }

    /// The lines of a command, with a warning for each surprise in their expansion.
    pub(crate) fn lines(
        &mut self,
        command: &Command,
        env: &Env,
        owner: &str,
    ) -> Result<Vec<Line>, Diagnostic> {
        let mut remarks = Vec::new();
        let programs = command.expand(env, &mut remarks)?;
        remarks.iter().for_each(|remark| self.warn(Diagnostic::from(remark).context(owner)));
        let texts = command.masked_texts().into_iter();
        Ok(texts.zip(programs).map(|(text, program)| Line::new(program, text)).collect())
    }
}
