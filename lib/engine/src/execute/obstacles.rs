//! Waits out or clears what would keep a launch's line from succeeding.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use caulk_base::Diagnostic;
use caulk_host::Host;
use caulk_spec::record::Object;

use super::Executor;
use super::failure::Failure;
use super::task::Work;
use crate::Progress;
use crate::apps::{Access, Api, IN_PROGRESS, Pending, is_refused};

/// How long one line waits for a webhook, or for a Job that it must replace.
const PATIENCE: Duration = Duration::from_secs(5 * 60);
/// By default helm gives five minutes each to the hooks before, the wait, and the hooks after.
const LONGEST_HELM: Duration = Duration::from_secs(15 * 60);
const FIRST_PAUSE: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// The API server says one of these when a webhook gives no answer, and neither for a denial.
const SILENT_WEBHOOK: [&str; 2] = ["failed calling webhook", "conversion webhook for"];

/// A line that is run again after its host has restarted may meet its own pending revision.
const MOST_COLLISIONS: u32 = 3;

/// What has been done about the obstacles of one line.
#[derive(Default)]
pub(super) struct Efforts {
    helm: Wait,
    /// How often helm itself has found the release pending.
    collisions: u32,
    webhook: Wait,
    /// Each Job is deleted at most once.
    deleted_jobs: HashSet<Object>,
}

#[derive(Default)]
struct Wait {
    began: Option<Instant>,
    pause: Duration,
}

impl Wait {
    fn elapsed(&self) -> Duration {
        self.began.map_or(Duration::ZERO, |began| began.elapsed())
    }
}

impl Executor<'_> {
    /// Marks the revision as failed if its helm has gone, and else waits a little. Either way the
    /// line must be reviewed again.
    pub(super) fn recover_release(
        &self,
        host: &mut Host,
        work: &Work<'_>,
        access: &Access,
        pending: &Pending,
        efforts: &mut Efforts,
    ) -> Result<(), Failure> {
        let limits = self.guard.limits;
        let signs = self.with_reconnection(work.name, || {
            Api { host, access, limits }.signs_of(pending, &self.identity.0)
        })?;
        let state = format!("{} is {}", pending.release(), pending.status);
        // The run holds the lease and has waited for earlier lines, so a helm of its own has ended.
        // The time waited counts too, since the clock of another's machine may be ahead.
        let abandoned = signs.filter(|signs| {
            !signs.runs_here
                && (signs.is_own || signs.age.max(efforts.helm.elapsed()) >= LONGEST_HELM)
        });
        if let Some(signs) = abandoned {
            let revision = pending.revision;
            self.remark(
                work,
                &format!("{state} and was cut off; marking revision {revision} failed"),
            );
            return self.with_reconnection(work.name, || {
                Api { host, access, limits }.mark_failed(pending, &signs)
            });
        }
        let reason = format!("{state}, and another helm may be at work on it");
        if self.pause(work, &mut efforts.helm, LONGEST_HELM, &reason)? {
            return Ok(());
        }
        let help = "let that helm end, and give the same command again; a revision that has been \
                    pending for 15 minutes is recovered, unless its helm runs on this host";
        Err(Diagnostic::error(reason).help(help).into())
    }

    /// Acts on what kubectl or helm `said` of the line's objects, among which are `jobs`. Returns
    /// whether another try may go better.
    pub(super) fn clear_obstacles(
        &self,
        host: &mut Host,
        work: &Work<'_>,
        access: &Access,
        (said, jobs): (&str, &[Object]),
        efforts: &mut Efforts,
    ) -> Result<bool, Failure> {
        if said.contains(IN_PROGRESS) {
            efforts.collisions += 1;
            return Ok(efforts.collisions <= MOST_COLLISIONS);
        }
        let mut has_deleted = false;
        for job in jobs.iter().filter(|job| is_refused(job, said)) {
            if jobs.iter().any(|other| other.name == job.name && other != job) {
                let message = format!("one of the Jobs named {} cannot be changed", job.name);
                let help = "the server does not say in which namespace; delete it with kubectl";
                return Err(Diagnostic::error(message).help(help).into());
            }
            if efforts.deleted_jobs.insert(job.clone()) {
                self.delete_job(host, work, access, job)?;
                has_deleted = true;
            }
        }
        if has_deleted || !SILENT_WEBHOOK.iter().any(|phrase| said.contains(phrase)) {
            return Ok(has_deleted);
        }
        self.pause(work, &mut efforts.webhook, PATIENCE, "a webhook does not answer yet")
    }

    /// A Job that is running may be halfway through a migration, so it is left to end first.
    fn delete_job(
        &self,
        host: &mut Host,
        work: &Work<'_>,
        access: &Access,
        job: &Object,
    ) -> Result<(), Failure> {
        let limits = self.guard.limits;
        let mut wait = Wait::default();
        loop {
            let changed = self.with_reconnection(work.name, || {
                self.prediction().ledger.review_job(&mut Api { host, access, limits }, job)
            })?;
            let Some(changed) = changed else { return Ok(()) };
            let name = changed.name();
            if !changed.is_running() {
                self.require_yes(work.task, &changed.losses)?;
                self.remark(work, &format!("{name} has changed, so it is deleted and made anew"));
                return self.with_reconnection(work.name, || {
                    Api { host, access, limits }.delete_job(&changed)
                });
            }
            let reason = format!("{name} has changed, and the old one is still running");
            if !self.pause(work, &mut wait, PATIENCE, &reason)? {
                let help = "let it end or delete it with kubectl, and give the same command again";
                return Err(Diagnostic::error(reason).help(help).into());
            }
        }
    }

    /// Sleeps a little longer each time. Returns false once `limit` or `--timeout` has passed.
    fn pause(
        &self,
        work: &Work<'_>,
        wait: &mut Wait,
        limit: Duration,
        reason: &str,
    ) -> Result<bool, Failure> {
        let limit = self.options.timeout.map_or(limit, |timeout| timeout.min(limit));
        if wait.began.is_none() {
            wait.began = Some(Instant::now());
            self.remark(work, &format!("{reason}; waiting for up to {} s", limit.as_secs()));
        }
        let Some(left) = limit.checked_sub(wait.elapsed()) else { return Ok(false) };
        wait.pause = (wait.pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        if self.stop.comes_within(wait.pause.min(left)) {
            return Err(Failure::stopped());
        }
        Ok(true)
    }

    pub(super) fn remark(&self, work: &Work<'_>, text: &str) {
        self.observer.progress(Progress::Remark { host: work.name, text });
    }
}
