//! One line as a job on its host.

use caulk_base::{Code, Diagnostic};
use caulk_host::{Exit, Host, Job, JobEvent};
use caulk_plan::Line;
use caulk_spec::record::{Event, StepKind};
use caulk_spec::{Program, quote};

use super::failure::Failure;
use super::task::Work;
use super::transcript::Transcript;
use super::{Executor, sealos};
use crate::{Progress, Stream};

/// A line that takes its host down each time must not keep it restarting.
const MOST_RESTARTS: u32 = 2;

impl Executor<'_> {
    /// How the job ended, and whether it was still running when this run came to it.
    pub(super) fn run(
        &self,
        host: &mut Host,
        work: &mut Work<'_>,
        line: &Line,
        job: String,
    ) -> Result<(Exit, bool), Failure> {
        let Work { running, task, name, .. } = *work;
        let folder = self.layout.job(&job);
        let mut env = self.supplies.env(task)?;
        // Only the first line is caulk's own. Those after it are the user's Plugins.
        let takes_grant = task.lines.first() == Some(line) && task.key.kind != StepKind::Run;
        let grant = running.grant.iter().filter(|_| takes_grant);
        env.extend(grant.map(|grant| ("CAULK_GRANT".to_owned(), grant.clone())));
        let is_new = task.attempt.job.as_ref() != Some(&job);
        work.entries += &self.write(Event::LineStarted {
            key: task.key.clone(),
            text: line.text.clone(),
            job: job.clone(),
            creates: line.creates.clone(),
        })?;
        let entries = std::mem::take(&mut work.entries);
        let note = running.heading.as_ref().map(|heading| format!("{heading}\n{entries}"));
        let job_name = job;
        let wrappers = task.node.wrappers().map(|(folder, _)| folder);
        let program = with_first_on_path(wrappers.as_deref(), for_host(&line.program));
        let callers = task.node.answers_sealos.then(|| Job::programs_of(&folder));
        let job = Job {
            folder,
            workdir: task.workdir.clone(),
            env,
            program: with_first_on_path(callers.as_deref(), program),
            line: self.mask.hide(&line.text).into_owned(),
            timeout: self.options.timeout,
            note: note.unwrap_or_default(),
        };
        self.observer.detail(&format!("{name}: job {}, in {}", job.folder, job.workdir));
        let mut was_watched = true;
        let mut restarts = 0;
        let mut transcript = (!self.stored_output_mask.is_empty())
            .then(|| Transcript::new(&self.stored_output_mask));
        let exit = self.with_reconnection(name, || {
            let mut watch = |event: JobEvent<'_>| {
                was_watched &= is_new || event != JobEvent::AlreadyFinished;
                restarts += u32::from(event == JobEvent::OutcomeUnknown);
                transcript.iter_mut().for_each(|transcript| transcript.watch(event));
                self.observer.progress(progress_of(name, event));
            };
            let exit = if task.node.answers_sealos {
                let answer = |call: &_| self.answer_sealos(task.host(), call);
                host.run_job_with_calls(&job, sealos::PROGRAM, &answer, &mut watch)
            } else {
                host.run_job(&job, &mut watch)
            };
            exit.map_err(Failure::from).map_err(|failure| {
                if restarts < MOST_RESTARTS || !failure.is_link_lost() {
                    return failure;
                }
                let help = "if the line restarts the host, give --mark-done for its step";
                Diagnostic::error("the host went down each time that it ran").help(help).into()
            })
        });
        if let Ok(Exit::Code(status)) = exit {
            self.observer.detail(&format!("{name}: exit status {status}"));
        }
        if let Some(transcript) = transcript.filter(|_| exit.is_ok()) {
            // The line has ended, and must not run again for this. `logs` holds its output back.
            match transcript.store(host, &job.folder) {
                Ok(bytes) => {
                    work.entries += &self.write(Event::OutputChecked { job: job_name, bytes })?
                }
                Err(error) => {
                    let text =
                        &format!("secrets may stay in the output that the host keeps: {error}");
                    self.observer.progress(Progress::Remark { host: name, text });
                }
            }
        }
        exit.map(|exit| (exit, was_watched)).map_err(|failure| {
            let failure = failure.context(format_args!("`{}` was not seen to its end", line.text));
            Failure { unseen_line: Some(self.mask.hide(&line.text).into_owned()), ..failure }
        })
    }
}

pub(crate) fn for_host(program: &Program) -> caulk_host::Program {
    match program.clone() {
        Program::Argv(words) => caulk_host::Program::Argv(words),
        Program::Shell(script) => caulk_host::Program::Shell(script),
    }
}

/// Only the host knows the rest of the PATH, so a shell puts `folder` before it.
pub(crate) fn with_first_on_path(
    folder: Option<&str>,
    program: caulk_host::Program,
) -> caulk_host::Program {
    let Some(folder) = folder else { return program };
    let first = format!("export PATH={}:\"$PATH\"; ", quote(folder));
    match program {
        caulk_host::Program::Shell(script) => caulk_host::Program::Shell(first + &script),
        caulk_host::Program::Argv(words) => {
            let shell = ["/bin/sh".into(), "-c".into(), first + "exec \"$@\"", "sh".into()];
            caulk_host::Program::Argv(shell.into_iter().chain(words).collect())
        }
    }
}

pub(crate) fn progress_of<'a>(host: &'a str, event: JobEvent<'a>) -> Progress<'a> {
    let remark = |text| Progress::Remark { host, text };
    match event {
        JobEvent::Stdout(bytes) => Progress::Output { host, stream: Stream::Out, bytes },
        JobEvent::Stderr(bytes) => Progress::Output { host, stream: Stream::Err, bytes },
        JobEvent::Called(text) => Progress::Line { host, text },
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
        Exit::TimedOut => Diagnostic::coded(
            Code::TimedOut,
            format!("`{}` was stopped at the time limit", line.text),
        )
        .help("raise --timeout or CAULK_TIMEOUT; with neither, there is no limit"),
        Exit::Code(code) => Diagnostic::coded(
            Code::CommandFailed,
            format!("`{}` failed with exit status {code}", line.text),
        ),
    }
}
