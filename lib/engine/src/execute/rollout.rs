//! Takes the steps across the hosts: in batches, and past as many failures as are allowed.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering};

use caulk_base::{Diagnostic, Diagnostics};
use caulk_host::ErrorKind;
use caulk_plan::kubernetes::Grant;
use caulk_plan::{Plan, Step, Task};
use caulk_spec::record::{HostId, HostState};

use super::failure::Failure;
use super::{Executor, Turn};
use crate::fleet::Fleet;
use crate::kept::Copies;
use crate::kubernetes::remote::Call;
use crate::lease::Heartbeat;
use crate::storage::note_heading;
use crate::{HostOutcome, HostResult, Progress};

/// Why a run was broken off, other than by failures.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Ending {
    Stopped,
    /// Another operator has the lease.
    Ousted,
}

/// What has become of each host so far.
#[derive(Default)]
pub(super) struct Tally {
    pub(super) ending: Option<Ending>,
    /// The hosts that could not be reached again.
    pub(super) cut_off: BTreeSet<HostId>,
    tasks_done: BTreeMap<HostId, usize>,
    setbacks: BTreeMap<HostId, HostOutcome>,
    failed: usize,
    errors: Diagnostics,
}

impl Executor<'_> {
    pub(super) fn roll_out(
        &self,
        plan: &Plan,
        fleet: &mut Fleet,
        mut copies: Option<&mut Copies<'_>>,
    ) -> Tally {
        let mut tally = Tally::default();
        let budget = self.conduct.max_failures.of(plan.hosts().len());
        for (index, step) in plan.steps.iter().enumerate() {
            // The masters' leases are checked here, and each host's own with each request.
            if let Some(copies) = copies.as_deref_mut()
                && let Err(error) = copies.catch_up(fleet, self.books().0)
            {
                tally.note(None, step, Failure::from(error));
                break;
            }
            if self.stop.is_requested() {
                tally.ending = Some(Ending::Stopped);
                break;
            }
            let (of, hosts) = (plan.steps.len(), step.tasks.len());
            let number = index + 1;
            self.observer.progress(Progress::Step { number, of, title: &step.title, hosts });
            match self.begin_turn(fleet, step, number) {
                Ok(turn) => self.take_turn(fleet, &turn, budget, &mut tally),
                Err(error) => {
                    tally.note(None, step, error.into());
                    break;
                }
            }
            let failed = tally.setbacks.keys().copied().collect();
            if tally.ending.is_some() || !plan.can_do_without(index, &failed, budget) {
                break;
            }
        }
        if fleet.heartbeat.as_ref().is_some_and(Heartbeat::is_ousted) {
            tally.ending = Some(Ending::Ousted);
        }
        tally
    }

    fn begin_turn<'a>(
        &self,
        fleet: &mut Fleet,
        step: &'a Step,
        number: usize,
    ) -> Result<Turn<'a>, Diagnostic> {
        let grant = step.grant.as_ref().map(|grant| self.obtain(fleet, grant)).transpose();
        let grant = grant.map_err(|error| error.context(&step.title))?;
        if let Some(token) = grant.as_ref().and_then(|grant| grant.lines().next()) {
            let masks = [&self.mask, &self.kept_mask].into_iter().chain(self.observer.mask());
            masks.for_each(|mask| mask.add(token));
        }
        let heading = self.run.as_ref().map(|run| note_heading(run, self.books().1.length()));
        Ok(Turn { step, number, grant, heading })
    }

    fn take_turn(&self, fleet: &mut Fleet, turn: &Turn<'_>, budget: usize, tally: &mut Tally) {
        let step = turn.step;
        let tasks: Vec<&Task> =
            step.tasks.iter().filter(|task| !tally.setbacks.contains_key(&task.host())).collect();
        let batch = self.conduct.batch.filter(|_| tasks.iter().all(|task| task.stands_alone()));
        let size = batch.map_or(tasks.len(), |share| share.of(step.tasks.len())).max(1);
        let failed = AtomicUsize::new(tally.failed);
        let is_spent = || failed.load(Ordering::SeqCst) > budget;
        for batch in tasks.chunks(size) {
            if is_spent() || tally.ending.is_some() {
                return;
            }
            let work = batch.iter().enumerate().map(|(place, task)| (task.host(), (place, *task)));
            let outcomes = fleet.map(work, |host, (place, task)| {
                // Those that begin together all get their turn, whichever thread is quickest.
                if place >= self.conduct.parallel.get() && is_spent() {
                    return None;
                }
                let outcome = self.task(host, turn, task);
                failed.fetch_add(outcome.is_err().into(), Ordering::SeqCst);
                Some((task.host(), outcome))
            });
            for (host, outcome) in outcomes.into_iter().flatten() {
                match outcome {
                    Ok(()) => *tally.tasks_done.entry(host).or_default() += 1,
                    Err(failure) => tally.note(Some(host), step, failure),
                }
            }
        }
    }

    fn obtain(&self, fleet: &mut Fleet, grant: &Grant) -> Result<String, Diagnostic> {
        let call = Call::of("get a join token", &grant.program);
        let answer = fleet.ask(&[grant.host].into(), |_, host| call.text(host)).pop();
        let answer =
            answer.map_or_else(|| Err(Diagnostic::error("the host was not reached")), |it| it.1);
        answer.map_err(|error| {
            error
                .context(&self.hosts[&grant.host])
                .help("`caulk status` shows how the masters stand")
        })
    }
}

impl Tally {
    fn note(&mut self, host: Option<HostId>, step: &Step, failure: Failure) {
        let ending = match failure.kind {
            Some(ErrorKind::Stopped) => Some(Ending::Stopped),
            Some(ErrorKind::Fenced) => Some(Ending::Ousted),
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
        self.setbacks.extend(host.zip(outcome));
    }

    pub(super) fn has_succeeded(&self) -> bool {
        self.ending.is_none() && self.failed == 0
    }

    /// For each host of the plan.
    pub(super) fn results(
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
            let outcome = self.setbacks.get(&id).cloned().unwrap_or(so_far);
            HostResult { host: hosts[&id].to_string(), outcome }
        };
        titles.into_iter().map(result).collect()
    }

    pub(super) fn into_errors(mut self) -> Diagnostics {
        self.errors.extend(self.ending.map(|ending| match ending {
            Ending::Stopped => Diagnostic::error("stopped on request, with the run unfinished")
                .help("give the same command again; it resumes, and waits for lines that still run"),
            Ending::Ousted => Diagnostic::error("another operator has taken the cluster over")
                .help("nothing more was done from here; `caulk adopt` fetches their record"),
        }));
        self.errors
    }
}
