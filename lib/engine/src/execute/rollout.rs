//! Takes the steps across the hosts: in batches, and past as many failures as are allowed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use caulk_base::{Code, Diagnostic, Diagnostics};
use caulk_host::ErrorKind;
use caulk_plan::kubernetes::Grant;
use caulk_plan::{Plan, Step, Task};
use caulk_spec::record::{HostId, HostState, StepKey};

use super::failure::Failure;
use super::{Executor, Offer, RunningStep};
use crate::fleet::Fleet;
use crate::kubernetes::remote;
use crate::lease::Heartbeat;
use crate::replica::Copies;
use crate::storage::note_heading;
use crate::{HostOutcome, HostResult, Progress};

/// Why a run was broken off, other than by failures.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ending {
    Stopped,
    /// Another operator has the lease.
    LostLease,
}

/// What has become of each host so far.
#[derive(Default)]
pub(super) struct Results {
    pub(super) ending: Option<Ending>,
    /// The hosts that could not be reached again.
    pub(super) cut_off: BTreeSet<HostId>,
    /// The keys of the tasks that have succeeded.
    pub(super) succeeded: Vec<StepKey>,
    tasks_done: BTreeMap<HostId, usize>,
    failures: BTreeMap<HostId, HostOutcome>,
    failed: usize,
    errors: Diagnostics,
}

impl Executor<'_> {
    pub(super) fn roll_out(
        &self,
        plan: &Plan,
        fleet: &mut Fleet,
        mut copies: Option<&mut Copies<'_>>,
    ) -> Results {
        let mut results = Results::default();
        let budget = self.options.max_failures.of(plan.hosts().len());
        for (index, step) in plan.steps.iter().enumerate() {
            // The masters' leases are checked here, and each host's own with each request.
            if let Some(copies) = copies.as_deref_mut()
                && let Err(error) = copies.catch_up(fleet, self.state().record)
            {
                results.note(None, step, Failure::from(error));
                break;
            }
            if self.stop.is_requested() {
                results.ending = Some(Ending::Stopped);
                break;
            }
            let of = plan.steps.len();
            let hosts = step.tasks.len();
            let number = index + 1;
            let Step { kind, title, .. } = step;
            self.observer.progress(Progress::Step { number, of, kind: *kind, title, hosts });
            match self.begin_step(fleet, step, number) {
                Ok(running) => self.run_step(fleet, &running, budget, &mut results),
                Err(failure) => {
                    results.note(None, step, failure);
                    break;
                }
            }
            let failed = results.failures.keys().copied().collect();
            if results.ending.is_some() || !plan.can_do_without(index, &failed, budget) {
                break;
            }
        }
        if fleet.heartbeat.as_ref().is_some_and(Heartbeat::has_lost_lease) {
            results.ending = Some(Ending::LostLease);
        }
        for shortfall in plan.shortfalls.iter() {
            results.failed += 1;
            results.errors.push(shortfall.clone());
        }
        results
    }

    fn begin_step<'a>(
        &self,
        fleet: &mut Fleet,
        step: &'a Step,
        number: usize,
    ) -> Result<RunningStep<'a>, Failure> {
        let grant = step.grant.as_ref().map(|grant| self.obtain(fleet, grant)).transpose();
        let grant = grant.map_err(|failure| failure.context(&step.title))?;
        if let Some(token) = grant.as_ref().and_then(|grant| grant.lines().next()) {
            let masks =
                [&self.mask, &self.stored_output_mask].into_iter().chain(self.observer.mask());
            masks.for_each(|mask| mask.add(token));
        }
        let heading = self.run.as_ref().map(|run| note_heading(run, self.state().journal.length()));
        let image_uses = self.look_for_prune(fleet, step);
        Ok(RunningStep { step, number, grant, image_uses, heading })
    }

    fn run_step(
        &self,
        fleet: &mut Fleet,
        running: &RunningStep<'_>,
        budget: usize,
        results: &mut Results,
    ) {
        let has_failed = |host| results.failures.contains_key(&host);
        let tasks: Vec<&Task> =
            running.step.tasks.iter().filter(|task| !has_failed(task.host())).collect();
        let Some(spread) = self.spread(fleet, &tasks, has_failed) else {
            return self.run_tasks(fleet, running, &tasks, None, budget, results);
        };
        let (first, others): (Vec<_>, Vec<_>) =
            tasks.iter().partition(|task| task.host() == spread.seed);
        self.run_tasks(fleet, running, &first, None, budget, results);
        if results.ending.is_some() || results.failures.contains_key(&spread.seed) {
            return self.run_tasks(fleet, running, &others, None, budget, results);
        }
        spread.offer(fleet, |fleet, offer| {
            self.run_tasks(fleet, running, &others, offer, budget, results);
        });
    }

    fn run_tasks(
        &self,
        fleet: &mut Fleet,
        running: &RunningStep<'_>,
        tasks: &[&Task],
        offer: Option<&Offer<'_>>,
        budget: usize,
        results: &mut Results,
    ) {
        let step = running.step;
        let batch = self.options.batch.filter(|_| tasks.iter().all(|task| task.stands_alone()));
        let size = batch.map_or(tasks.len(), |share| share.of(step.tasks.len())).max(1);
        let failed = AtomicUsize::new(results.failed);
        let is_spent = || failed.load(Ordering::SeqCst) > budget;
        for batch in tasks.chunks(size) {
            if is_spent() || results.ending.is_some() {
                return;
            }
            let work = batch.iter().enumerate().map(|(place, task)| (task.host(), (place, *task)));
            let outcomes = fleet.map(work, |host, (place, task)| {
                // Those that begin together all get their turn, whichever thread is quickest.
                if place >= self.options.parallel.get() && is_spent() {
                    return None;
                }
                let outcome = self.task(host, running, task, offer);
                failed.fetch_add(outcome.is_err().into(), Ordering::SeqCst);
                Some((task, outcome))
            });
            for (task, outcome) in outcomes.into_iter().flatten() {
                let host = task.host();
                match outcome {
                    Ok(()) => {
                        *results.tasks_done.entry(host).or_default() += 1;
                        results.succeeded.push(task.key.clone());
                    }
                    Err(failure) => results.note(Some(host), step, failure),
                }
            }
        }
    }

    fn obtain(&self, fleet: &mut Fleet, grant: &Grant) -> Result<String, Failure> {
        let name = &self.hosts[&grant.host].to_string();
        let host =
            fleet.host(grant.host).ok_or_else(|| Diagnostic::error("the host was not reached"))?;
        let purpose = format!("run `{}`", grant.line.text);
        self.observer.detail(&format!("{name}: getting a credential for the step"));
        let mut output = Vec::new();
        let ran = self.with_reconnection(name, || {
            output.clear();
            let mut keep = |bytes: &[u8]| output.extend_from_slice(bytes);
            remote::try_stream(host, &purpose, &grant.line.program, &mut keep)
        });
        ran.map_err(|failure| failure.context(name))?.map_err(|error| {
            error.context(name).help("`caulk status` shows how the masters stand")
        })?;
        Ok(String::from_utf8_lossy(&output).into_owned())
    }
}

impl Results {
    fn note(&mut self, host: Option<HostId>, step: &Step, failure: Failure) {
        let ending = match failure.kind {
            Some(ErrorKind::Stopped) => Some(Ending::Stopped),
            Some(ErrorKind::Fenced) => Some(Ending::LostLease),
            _ => None,
        };
        self.ending = self.ending.max(ending);
        self.cut_off.extend(host.filter(|_| failure.is_link_lost()));
        let outcome = match (ending, failure.unseen_line) {
            (Some(_), Some(line)) => Some(HostOutcome::Running(line)),
            (Some(_), None) => None,
            (None, _) => {
                self.failed += 1;
                self.errors.push(*failure.error);
                Some(HostOutcome::Failed(step.title.clone()))
            }
        };
        self.failures.extend(host.zip(outcome));
    }

    pub(super) fn has_succeeded(&self) -> bool {
        self.ending.is_none() && self.failed == 0
    }

    /// For each host of the plan.
    pub(super) fn by_host(
        &self,
        plan: &Plan,
        hosts: &BTreeMap<HostId, HostState>,
    ) -> Vec<HostResult> {
        let mut titles: BTreeMap<HostId, Vec<&str>> = BTreeMap::new();
        for step in &plan.steps {
            step.tasks.iter().for_each(|it| titles.entry(it.host()).or_default().push(&step.title));
        }
        let result = |(id, titles): (HostId, Vec<&str>)| {
            let next = titles.get(self.tasks_done.get(&id).copied().unwrap_or(0));
            let so_far =
                next.map_or(HostOutcome::Succeeded, |it| HostOutcome::Pending((*it).into()));
            let outcome = self.failures.get(&id).cloned().unwrap_or(so_far);
            HostResult { host: hosts[&id].to_string(), outcome }
        };
        titles.into_iter().map(result).collect()
    }

    pub(super) fn into_errors(mut self) -> Diagnostics {
        self.errors.extend(self.ending.map(|ending| {
            match ending {
                Ending::Stopped => Diagnostic::coded(
                    Code::Interrupted,
                    "stopped on request, with the run unfinished",
                )
                .help(
                    "give the same command again; it resumes, and waits for lines that still run",
                ),
                Ending::LostLease => Diagnostic::coded(
                    Code::LeaseLost,
                    "another operator has taken the cluster over",
                )
                .help("nothing more was done from here; `caulk adopt` fetches their record"),
            }
        }));
        self.errors
    }
}
