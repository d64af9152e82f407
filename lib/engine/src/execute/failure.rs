//! Why a task did not succeed, and trying again where only the link is at fault.

use std::time::{Duration, Instant};

use caulk_base::{Code, Diagnostic};
use caulk_host::{ErrorKind, HostError};

use super::Executor;
use crate::{Progress, TaskEnd};

const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A link that has held for this long gets the whole of the patience again.
const STEADY: Duration = Duration::from_secs(10);

pub(super) struct Failure {
    pub(super) error: Box<Diagnostic>,
    /// Set where the host, or the way to it, is the cause.
    pub(super) kind: Option<ErrorKind>,
    /// A line that was started, and may be running or may have ended unseen.
    pub(super) unseen_line: Option<String>,
    /// Whether a line was seen to fail.
    pub(super) job_ended: bool,
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self { error: Box::new(error), kind: None, unseen_line: None, job_ended: false }
    }
}

impl From<HostError> for Failure {
    fn from(error: HostError) -> Self {
        Self { kind: Some(error.kind()), ..Diagnostic::from(error).into() }
    }
}

impl Failure {
    pub(super) fn is_link_lost(&self) -> bool {
        matches!(self.kind, Some(ErrorKind::LinkLost | ErrorKind::Unreachable))
    }

    /// Whether the task was broken off, and did not fail.
    pub(super) fn is_interruption(&self) -> bool {
        matches!(self.kind, Some(ErrorKind::Stopped | ErrorKind::Fenced))
    }

    pub(super) fn task_end(&self) -> TaskEnd {
        if self.is_interruption() { TaskEnd::Interrupted } else { TaskEnd::Failed }
    }

    /// Advises to give the command again, where the cause may lie outside the files and the images.
    /// A mistake in those fails in the same way each time.
    pub(super) fn with_advice(mut self) -> Self {
        let advice = match self.error.code {
            Code::CommandFailed => {
                "if the cause is on the host, mend it, and the same command resumes here"
            }
            Code::HostFailed => "mend that on the host, and the same command resumes here",
            Code::HostUnreachable | Code::ConnectionLost | Code::Network => {
                "once it answers, the same command resumes here"
            }
            _ => return self,
        };
        self.error.help.get_or_insert_with(|| advice.to_owned());
        self
    }

    pub(super) fn stopped() -> Self {
        let stopped = Self::from(Diagnostic::coded(Code::Interrupted, "caulk was asked to stop"));
        Self { kind: Some(ErrorKind::Stopped), ..stopped }
    }

    pub(super) fn context(self, context: impl std::fmt::Display) -> Self {
        Self { error: Box::new(self.error.context(context)), ..self }
    }
}

impl Executor<'_> {
    /// Repeats `act`, which must bear repeating, while the host cannot be reached.
    pub(super) fn with_reconnection<T, E: Into<Failure>>(
        &self,
        name: &str,
        mut act: impl FnMut() -> Result<T, E>,
    ) -> Result<T, Failure> {
        let mut lost_at = None;
        let mut pause = FIRST_PAUSE;
        loop {
            let began = Instant::now();
            let failure = match act().map_err(Into::into) {
                Err(failure) if failure.is_link_lost() => failure,
                outcome => return outcome,
            };
            if failure.kind == Some(ErrorKind::LinkLost) && began.elapsed() > STEADY {
                lost_at = None;
                pause = FIRST_PAUSE;
            }
            let is_first = lost_at.is_none();
            if lost_at.get_or_insert_with(Instant::now).elapsed() >= self.options.reconnect_for {
                return Err(failure);
            }
            if is_first {
                let seconds = self.options.reconnect_for.as_secs();
                let text = &format!("the link dropped; connecting again for up to {seconds} s");
                self.observer.progress(Progress::Remark { host: name, text });
            }
            if self.stop.comes_within(pause) {
                return Err(Failure::stopped());
            }
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }
}
