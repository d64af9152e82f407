//! One step on one host.

use caulk_base::Diagnostic;
use caulk_host::{Contents, Host, Identity};
use caulk_plan::{AppWork, Reason, Task};
use caulk_spec::record::{Event, Revision, StepKind, Success};

use super::failure::Failure;
use super::fan_out::Offer;
use super::guard::Confirmed;
use super::line::line_failure;
use super::{Executor, RunningStep};
use crate::{Progress, TaskEnd};

/// A task that has begun.
pub(super) struct Work<'a> {
    pub(super) running: &'a RunningStep<'a>,
    pub(super) task: &'a Task,
    /// The name of its host.
    pub(super) name: &'a str,
    /// Its lines of the journal since its last job, from which another operator can take it up.
    pub(super) entries: String,
    pub(super) access: Option<Confirmed>,
    pub(super) offer: Option<&'a Offer<'a>>,
}

impl Executor<'_> {
    pub(super) fn task(
        &self,
        host: Option<&mut Host>,
        running: &RunningStep<'_>,
        task: &Task,
        offer: Option<&Offer<'_>>,
    ) -> Result<(), Failure> {
        if self.stop.is_requested() {
            return Err(Failure::stopped());
        }
        let key = task.key.clone();
        let name = &self.hosts[&task.host()].to_string();
        let mut title = running.step.title.clone();
        if task.reason == Reason::DoneByHand {
            title += " (done by hand)";
            self.observer
                .progress(Progress::Remark { host: name, text: "recorded as done by hand" });
        }
        let host_name = name.clone();
        let attempt = task.attempt.clone();
        let entries = self.write(Event::Started { key: key.clone(), title, host_name, attempt })?;
        let entries = entries + &self.record_handover(task)?;
        let outcome = match host {
            _ if !task.reaches_host => {
                let pushed = task.push.iter().try_for_each(|push| self.push(name, push));
                pushed.map(|()| Revision::default())
            }
            Some(host) => self
                .work_with_grant(
                    host,
                    &mut Work { running, task, name, entries, access: None, offer },
                )
                .map(|()| Revision(host.revision())),
            None => Err(Diagnostic::error("the host was not reached").into()),
        };
        let end = outcome.as_ref().map_or_else(Failure::task_end, |_| TaskEnd::Succeeded);
        self.observer.progress(Progress::HostDone { host: name, end });
        match outcome {
            Ok(revision) => {
                let success = Success { revision, ..task.success.clone() };
                let outcome = task.outcome.clone();
                Ok(self.write(Event::Succeeded { key, success, outcome }).map(drop)?)
            }
            Err(failure) if failure.is_interruption() => Err(failure),
            Err(failure) => {
                let message = failure.error.message.clone();
                let job_ended = failure.job_ended;
                // If this cannot be written either, the step stays on record as unfinished.
                _ = self.write(Event::Failed { key, message, job_ended });
                Err(failure.with_advice().context(format_args!("{name}: {}", running.step.title)))
            }
        }
    }

    /// A line that is left running keeps the file, whose credential soon expires.
    fn work_with_grant(&self, host: &mut Host, work: &mut Work<'_>) -> Result<(), Failure> {
        let Work { task, running, name, .. } = *work;
        let Some((path, grant)) = task.node.grant_file.as_ref().zip(running.grant.as_ref()) else {
            return self.work(host, work);
        };
        self.with_reconnection(name, || host.write_private([(path.as_str(), grant.as_str())]))?;
        let outcome = self.work(host, work);
        if outcome.as_ref().is_err_and(|failure| !failure.job_ended) {
            return outcome;
        }
        let file = [(Contents::Anything, path.clone())];
        outcome.and(self.with_reconnection(name, || host.remove(&file)).map(drop))
    }

    fn work(&self, host: &mut Host, work: &mut Work<'_>) -> Result<(), Failure> {
        let task = work.task;
        let name = work.name;
        if task.key.kind == StepKind::Join {
            let (cluster_id, cluster_name) = self.identity.clone();
            let identity =
                Identity { cluster_id, cluster_name, host_id: task.host().0.to_string() };
            self.with_reconnection(name, || host.claim(&self.layout.root, &identity))?;
        }
        if let Some(placement) = &task.placement {
            self.with_reconnection(name, || self.place(host, work, placement))?;
        }
        self.with_reconnection(name, || self.supply(host, work))?;
        let app = task.app.clone().map(Box::new);
        let revision = Revision(host.revision());
        work.entries += &self.write(Event::Placed { key: task.key.clone(), app, revision })?;
        let mut unseen = task.attempt.job.clone();
        for (index, line) in task.lines.iter().enumerate().skip(task.attempt.lines_done) {
            if self.stop.is_requested() {
                return Err(Failure::stopped());
            }
            self.observer.progress(Progress::Line { host: name, text: &line.text });
            let jobs = (unseen.take(), self.job_name(work.running, index));
            let exit = self.run_guarded(host, work, line, jobs)?;
            if !exit.success() {
                self.diagnose(host, name, task);
                return Err(Failure { job_ended: true, ..line_failure(line, exit).into() });
            }
            let revision = Revision(host.revision());
            work.entries +=
                &self.write(Event::LineSucceeded { key: task.key.clone(), revision })?;
        }
        match &task.app_work {
            Some(AppWork::Repair(app)) => self.repair(host, name, task, app)?,
            Some(AppWork::Await(apps)) => self.await_apps(host, name, apps)?,
            None => {}
        }
        if let Some(prune) = &task.node.prune {
            self.prune(host, work, prune)?;
        }
        if !task.removes.is_empty() {
            self.with_reconnection(name, || self.remove(host, name, task))?;
        }
        Ok(())
    }

    /// With the run's token, so that no job of another operator's is taken for this one.
    fn job_name(&self, running: &RunningStep<'_>, line: usize) -> String {
        let token = self.run.as_ref().map(|run| format!(".{}", run.token)).unwrap_or_default();
        format!("{}-{}-{}{token}", self.serial, running.number, line + 1)
    }
}
