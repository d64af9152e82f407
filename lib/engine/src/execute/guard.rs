//! Lets a line act on Kubernetes only in the right cluster, and destroy data only after a yes.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Mutex, MutexGuard, PoisonError};

use caulk_base::{Code, Diagnostic, Limits};
use caulk_host::{Exit, Host};
use caulk_plan::{Effect, Line, Removal, Task};
use caulk_spec::Program;
use caulk_spec::record::{Created, Custody, Event, StepKind};

use super::Executor;
use super::failure::Failure;
use super::obstacles::Efforts;
use super::task::Work;
use crate::apps::{Access, Api, ClusterMatch, Fault, Prediction, Slot, Verdict};

/// The status of a job that was only to be waited for, and turned out not to be running.
const NOT_RUNNING: i32 = 75;

pub(super) struct Guard<'a> {
    pub(super) prediction: Mutex<Prediction>,
    /// The plan's, to which the user has said yes.
    pub(super) removals: &'a [Removal],
    /// Whether caulk runs the cluster's Kubernetes itself.
    pub(super) runs_kubernetes: bool,
    pub(super) limits: &'a Limits,
}

/// A task's way to Kubernetes, once it is known to lead to no other cluster.
pub(super) struct Confirmed {
    access: Access,
    follows_command: bool,
}

impl Executor<'_> {
    /// `unseen` is the line's job of an earlier run, if its end was not seen.
    pub(super) fn run_guarded(
        &self,
        host: &mut Host,
        work: &mut Work<'_>,
        line: &Line,
        (unseen, fresh): (Option<String>, String),
    ) -> Result<Exit, Failure> {
        let is_reviewed = line.effect != Effect::Unknown;
        // A command may bring kubectl or a kubeconfig, so the line after it looks again.
        let is_confirmed =
            work.access.as_ref().is_some_and(|it| !is_reviewed || !it.follows_command);
        if work.task.may_act_on_kubernetes() && !is_confirmed {
            let access = self.confirm_cluster(host, work, is_reviewed)?;
            work.access = Some(Confirmed { access, follows_command: false });
        }
        work.access.iter_mut().for_each(|it| it.follows_command = !is_reviewed);
        if let Some(job) = unseen {
            // The cluster cannot be reviewed while that job may be changing it, so it is not rerun.
            let idle =
                Line { program: Program::Shell(format!("exit {NOT_RUNNING}")), ..line.clone() };
            let (exit, was_watched) =
                self.run(host, work, if is_reviewed { &idle } else { line }, job)?;
            let has_run = !(is_reviewed && exit == Exit::Code(NOT_RUNNING));
            // A line that failed while nobody watched is tried again, like any that failed.
            if exit.success() || (was_watched && has_run) {
                return Ok(exit);
            }
        }
        let Some(access) = work.access.as_ref().filter(|_| is_reviewed).map(|it| it.access.clone())
        else {
            return Ok(self.run(host, work, line, fresh)?.0);
        };
        let mut efforts = Efforts::default();
        let mut job = fresh.clone();
        let mut tries = 1;
        loop {
            let mut verdict = self.review(host, work, line, &access, &mut efforts)?;
            let jobs = std::mem::take(&mut verdict.jobs);
            let exit = self.carry_out(host, work, line, (&access, verdict), job.clone())?;
            if exit.success() || exit == Exit::TimedOut || line.creates.is_empty() {
                return Ok(exit);
            }
            let mut said = Vec::new();
            // The line's own failure is the one to report, should its output be out of reach.
            _ = host.job_output(&self.layout.job(&job), &mut |bytes| said.extend(bytes));
            let said = String::from_utf8_lossy(&said);
            if !self.clear_obstacles(host, work, &access, (&said, &jobs), &mut efforts)? {
                return Ok(exit);
            }
            tries += 1;
            job = format!("{fresh}_{tries:02}");
        }
    }

    /// Reviews the line until nothing that can be seen beforehand stands in its way.
    fn review(
        &self,
        host: &mut Host,
        work: &Work<'_>,
        line: &Line,
        access: &Access,
        efforts: &mut Efforts,
    ) -> Result<Verdict, Failure> {
        let limits = self.guard.limits;
        let mut has_definitions = false;
        loop {
            let verdict = self.with_reconnection(work.name, || {
                let api = &mut Api { host, access, limits };
                self.prediction().ledger.review(api, line, work.task, &self.identity.0)
            })?;
            self.require_yes(work.task, &verdict.losses)?;
            if let Some(pending) = &verdict.pending {
                self.recover_release(host, work, access, pending, efforts)?;
                continue;
            }
            if !verdict.definitions.is_empty() && !has_definitions {
                self.remark(work, "applying the chart's crds");
                self.with_reconnection(work.name, || {
                    Api { host, access, limits }.apply_definitions(&verdict.definitions)
                })?;
                has_definitions = true;
                if verdict.is_provisional {
                    continue;
                }
            }
            let objections = (verdict.objections.as_str(), verdict.jobs.as_slice());
            if !self.clear_obstacles(host, work, access, objections, efforts)? {
                return Ok(verdict);
            }
        }
    }

    /// Runs the line once, with all that the verdict wants before and after it.
    fn carry_out(
        &self,
        host: &mut Host,
        work: &mut Work<'_>,
        line: &Line,
        (access, verdict): (&Access, Verdict),
        job: String,
    ) -> Result<Exit, Failure> {
        let name = work.name;
        let limits = self.guard.limits;
        let Verdict {
            program, patches_before, patches_after, custody_begins, custody_ends, ..
        } = verdict;
        for text in &verdict.remarks {
            self.remark(work, text);
        }
        self.change_custody(work, custody_begins, Custody::default())?;
        self.with_reconnection(name, || Api { host, access, limits }.patch(&patches_before))?;
        self.prediction().ledger.note(&line.creates);
        let reviewed =
            Line { program: program.unwrap_or_else(|| line.program.clone()), ..line.clone() };
        let (exit, _) = self.run(host, work, &reviewed, job)?;
        if exit.success() {
            self.change_custody(work, Custody::default(), custody_ends)?;
            let tidied =
                self.with_reconnection(name, || Api { host, access, limits }.patch(&patches_after));
            // The line has succeeded, and what is left of the annotations only keeps objects.
            if let Err(failure) = tidied {
                self.observer.notice(
                    &failure.error.into_warning().context("some of helm's annotations stay"),
                );
            }
        }
        Ok(exit)
    }

    /// Records what the app leaves to another whose launch may come only in a later run.
    pub(super) fn record_handover(&self, task: &Task) -> Result<String, Diagnostic> {
        let (Some(image), Some(name)) = (&task.key.image, &task.key.app) else {
            return Ok(String::new());
        };
        let mut in_transit: BTreeSet<Created> = BTreeSet::new();
        {
            let record = &self.state().record;
            let prediction = self.prediction();
            let held = record.installed(image, name).into_iter().flat_map(|app| &app.created);
            in_transit.extend(held.filter(|it| prediction.ledger.is_handed_on(it)).cloned());
            task.outcome.created.iter().flatten().for_each(|held| _ = in_transit.remove(held));
            if !in_transit.is_empty() {
                let others = record.apps.iter().filter(|app| !app.is(image, name));
                others.flat_map(|app| &app.created).for_each(|it| _ = in_transit.remove(it));
            }
        }
        if in_transit.is_empty() {
            return Ok(String::new());
        }
        let begins = Custody { in_transit, ..Custody::default() };
        self.write(Event::CustodyChanged { begins, ends: Custody::default() })
    }

    /// With `must_answer`, a cluster that the record knows must prove to be that one.
    fn confirm_cluster(
        &self,
        host: &mut Host,
        work: &mut Work<'_>,
        must_answer: bool,
    ) -> Result<Access, Failure> {
        let task = work.task;
        let name = work.name;
        let limits = self.guard.limits;
        let access = self.with_reconnection(name, || Access::of_task(host, task, limits))?;
        let slot = Slot::of(self.state().record, &task.key, &task.env, self.guard.runs_kubernetes);
        let Some(slot) = slot else { return Ok(access) };
        let prediction = self.prediction();
        let recorded_objects = prediction.recorded_objects(&slot);
        let standing = self.with_reconnection(name, || {
            slot.confirm(&mut Api { host, access: &access, limits }, recorded_objects)
        })?;
        match standing {
            ClusterMatch::Right(api_server) if slot.expected.as_ref() != Some(&api_server) => {
                work.entries += &self.write(Event::Reached { name: slot.name, api_server })?;
            }
            ClusterMatch::Other(_, refusal) => return Err(refusal.into()),
            ClusterMatch::Unknown(error) if must_answer && slot.is_known(recorded_objects) => {
                return Err(error
                    .context("cannot tell which cluster the kubeconfig leads to")
                    .into());
            }
            ClusterMatch::Right(_) | ClusterMatch::Unknown(_) => {}
        }
        Ok(access)
    }

    /// The yes to deleting an app covers all that it holds.
    pub(super) fn require_yes(&self, task: &Task, losses: &[Removal]) -> Result<(), Diagnostic> {
        if losses.is_empty() || self.options.removes_unforeseen || task.key.kind == StepKind::Delete
        {
            return Ok(());
        }
        let mut named: HashSet<String> =
            self.guard.removals.iter().map(ToString::to_string).collect();
        let mut unnamed: Vec<String> = losses.iter().map(ToString::to_string).collect();
        unnamed.retain(|loss| named.insert(loss.clone()));
        if unnamed.is_empty() {
            return Ok(());
        }
        let message =
            format!("this line was not run: it removes {}, which needs a yes", unnamed.join(", "));
        Err(Diagnostic::coded(Code::NotConfirmed, message).help(
            "the plan could not foresee that; change the app so that it keeps them, or give --yes",
        ))
    }

    fn change_custody(
        &self,
        work: &mut Work<'_>,
        begins: Custody,
        mut ends: Custody,
    ) -> Result<(), Diagnostic> {
        ends.in_transit.retain(|it| self.state().record.custody.in_transit.contains(it));
        if [&begins, &ends].iter().any(|it| **it != Custody::default()) {
            self.prediction().ledger.change(&begins, &ends);
            work.entries += &self.write(Event::CustodyChanged { begins, ends })?;
        }
        Ok(())
    }

    pub(super) fn prediction(&self) -> MutexGuard<'_, Prediction> {
        self.guard.prediction.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl From<Fault> for Failure {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Host(error) => error.into(),
            Fault::Cluster(error) => error.into(),
        }
    }
}
