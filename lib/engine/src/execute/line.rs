//! One line as a job on its host.

use caulk_base::Diagnostic;
use caulk_host::{ErrorKind, Exit, Host, HostError, Job, JobEvent};
use caulk_plan::{Line, Task};
use caulk_spec::Program;
use caulk_spec::record::Event;

use super::{Executor, Turn};
use crate::{Progress, Stream};

/// How often a line's output is picked up again after the link has dropped.
const RECONNECTIONS: u32 = 2;

impl Executor<'_> {
    /// How the job ended, and whether it was still running when this run came to it.
    pub(super) fn run(
        &self,
        host: &mut Host,
        name: &str,
        turn: &Turn<'_>,
        task: &Task,
        line: &Line,
        job: String,
    ) -> Result<(Exit, bool), Diagnostic> {
        let (folder, mut env) = (self.layout.job(&job), self.supplies.env(task)?);
        // Only the first line is caulk's own. Those after it are the user's Plugins.
        let grant = turn.grant.iter().filter(|_| task.lines.first() == Some(line));
        env.extend(grant.map(|grant| ("CAULK_GRANT".to_owned(), grant.clone())));
        self.write(Event::LineStarted {
            key: task.key.clone(),
            text: line.text.clone(),
            job,
            creates: line.creates.clone(),
        })?;
        let program = for_host(&line.program);
        let job =
            Job { folder, workdir: task.workdir.clone(), env, program, timeout: self.timeout };
        let mut was_watched = true;
        let mut events = |event: JobEvent<'_>| {
            was_watched &= event != JobEvent::AlreadyFinished;
            self.observer.progress(progress_of(name, event));
        };
        let is_lost = |result: &Result<Exit, HostError>| {
            result.as_ref().is_err_and(|error| error.kind() == ErrorKind::LinkLost)
        };
        let mut result = host.run_job(&job, &mut events);
        for _ in 0..RECONNECTIONS {
            if is_lost(&result) {
                self.observer.progress(Progress::Remark {
                    host: name,
                    text: "the link dropped; connecting again",
                });
                result = host.run_job(&job, &mut events);
            }
        }
        let unknown = |error: HostError| {
            Diagnostic::from(error).context(format_args!("`{}` was not seen to its end", line.text))
        };
        Ok((result.map_err(unknown)?, was_watched))
    }
}

pub(crate) fn for_host(program: &Program) -> caulk_host::Program {
    match program.clone() {
        Program::Argv(words) => caulk_host::Program::Argv(words),
        Program::Shell(script) => caulk_host::Program::Shell(script),
    }
}

pub(crate) fn progress_of<'a>(host: &'a str, event: JobEvent<'a>) -> Progress<'a> {
    let remark = |text| Progress::Remark { host, text };
    match event {
        JobEvent::Stdout(bytes) => Progress::Output { host, stream: Stream::Out, bytes },
        JobEvent::Stderr(bytes) => Progress::Output { host, stream: Stream::Err, bytes },
        JobEvent::Reattached => remark("the line is still running; its output follows"),
        JobEvent::AlreadyFinished => {
            remark("the line had already ended; `caulk logs` has its output")
        }
        JobEvent::OutcomeUnknown => {
            remark("the line was cut off, so its outcome is unknown; running it again")
        }
    }
}

pub(super) fn line_failure(line: &Line, exit: Exit) -> Diagnostic {
    match exit {
        Exit::TimedOut => {
            Diagnostic::error(format!("`{}` was stopped at the time limit", line.text))
                .help("raise --timeout or CAULK_TIMEOUT; with neither, there is no limit")
        }
        Exit::Code(code) => {
            Diagnostic::error(format!("`{}` failed with exit status {code}", line.text))
        }
    }
}
