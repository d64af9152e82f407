//! Runs commands, either as detached jobs that outlive caulk or attached, leaving nothing behind.

use std::fmt;
use std::time::Duration;

use crate::error::{HostError, Result};
use crate::host::{Host, absolute};
use crate::launch::launch_text;
use crate::shell::{Script, Stream, compact};

pub(crate) const FUNCTIONS: &[&str] =
    &[include_str!("scripts/process.sh"), include_str!("scripts/job.sh")];
const RUNNER: &str = concat!(include_str!("scripts/process.sh"), include_str!("scripts/runner.sh"));

/// The version of the layout of a job's folder.
pub(crate) const JOB_VERSION: &str = "1";

/// A command that runs detached on a host. It has no `Debug`, since the env may hold secrets.
#[derive(Clone)]
pub struct Job {
    /// The folder that stores the job's line, output and status. It also identifies the job.
    pub folder: String,
    pub workdir: String,
    pub env: Vec<(String, String)>,
    pub program: Program,
    /// The command line as it was written. Unlike `program` it has no env values substituted, so it
    /// can be stored on the host.
    pub line: String,
    /// The host enforces this limit, in whole seconds.
    pub timeout: Option<Duration>,
    /// Unless it is empty, this text is stored with the job for [`Host::job_notes`].
    pub note: String,
}

/// What to run. Its stdin is `/dev/null`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Program {
    Argv(Vec<String>),
    /// A script that runs under bash if the host has it, and otherwise under sh.
    Shell(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobEvent<'a> {
    Stdout(&'a [u8]),
    Stderr(&'a [u8]),
    /// The job was already running. The output that this [`Host`] has not yet reported follows.
    Reattached,
    /// The job had ended. No output follows.
    AlreadyFinished,
    /// The job had started, and died with no status. It runs again.
    OutcomeUnknown,
    /// The job has called on caulk with this command line, which is in its stored output too.
    Called(&'a str),
}

impl<'a> JobEvent<'a> {
    fn output(stream: Stream, bytes: &'a [u8]) -> Self {
        match stream {
            Stream::Stdout => Self::Stdout(bytes),
            Stream::Stderr => Self::Stderr(bytes),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    /// The exit code as a shell reports it: 128 plus the signal's number if the program was killed.
    Code(i32),
    TimedOut,
}

impl Exit {
    pub fn success(&self) -> bool {
        *self == Self::Code(0)
    }

    pub(crate) fn parse(status: &str) -> Result<Self> {
        match status {
            "timeout" => Ok(Self::TimedOut),
            "unwritten" => {
                Err(HostError::failed("the command has ended, but its status cannot be written")
                    .help("make room on the host's disk without restarting it, and run again"))
            }
            code => code.parse().map(Self::Code).map_err(|_| {
                HostError::failed("the command left no exit status, so its outcome is unknown")
                    .help("see whether the host was stopped or its disk is full, and run again")
            }),
        }
    }
}

impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exit status {code}"),
            Self::TimedOut => f.write_str("timed out"),
        }
    }
}

/// How much of a job's output was passed on, so that none is repeated after a lost link.
#[derive(Default)]
pub(crate) struct OutputOffsets {
    folder: String,
    stdout: usize,
    stderr: usize,
}

impl Host {
    /// Starts the job unless its folder says that it runs or has ended, and waits for its end.
    pub fn run_job(&mut self, job: &Job, events: &mut dyn FnMut(JobEvent<'_>)) -> Result<Exit> {
        Exit::parse(&self.start_and_follow(job, events)?)
    }

    pub(crate) fn start_and_follow(
        &mut self,
        job: &Job,
        events: &mut dyn FnMut(JobEvent<'_>),
    ) -> Result<String> {
        let workdir = Some(absolute(&job.workdir)?);
        let launch = launch_text(&self.base_env, workdir, &job.env, &job.program)?;
        let seconds = job.timeout.map(whole_seconds).unwrap_or_default();
        let mut script = Script::new(format!("run the job in {}", job.folder), FUNCTIONS);
        script
            .call("enter_job", [absolute(&job.folder)?, JOB_VERSION])
            .call("leave_note", [&job.note])
            .call("start_job", [&compact(RUNNER), &job.line, &launch, &seconds]);
        self.follow(script, &job.folder, events)
    }

    /// Runs `script`, which prints the job's state, and then passes the job's output on. Returns the
    /// job's status, or the name of a call that waits.
    pub(crate) fn follow(
        &mut self,
        mut script: Script,
        folder: &str,
        events: &mut dyn FnMut(JobEvent<'_>),
    ) -> Result<String> {
        let mut shown = std::mem::take(&mut self.shown);
        if shown.folder != folder {
            shown = OutputOffsets { folder: folder.to_owned(), ..OutputOffsets::default() };
        }
        script.call("follow_job", [shown.stdout.to_string(), shown.stderr.to_string()]);
        let mut follower = Follower::new(shown, events);
        let status = self.run(&script, &mut |stream, bytes| follower.receive(stream, bytes));
        self.shown = follower.shown;
        status
    }

    /// Runs a program attached, in the home folder, and stores nothing on the host.
    pub fn exec(
        &mut self,
        env: &[(String, String)],
        program: &Program,
        events: &mut dyn FnMut(JobEvent<'_>),
    ) -> Result<Exit> {
        let mut script = Script::new("run the command", FUNCTIONS);
        script.call("run_attached", [launch_text(&self.base_env, None, env, program)?]);
        let mut sink = |stream, bytes: &[u8]| events(JobEvent::output(stream, bytes));
        Exit::parse(&self.run_last(&script, &mut |_| Ok(()), &mut sink)?)
    }
}

/// The limit in seconds, rounded up and capped at what every shell's arithmetic can hold.
fn whole_seconds(limit: Duration) -> String {
    limit.as_millis().div_ceil(1000).clamp(1, i32::MAX as u128).to_string()
}

/// Turns the output of the job's script into events. Its first line is the job's state.
struct Follower<'a> {
    shown: OutputOffsets,
    events: &'a mut dyn FnMut(JobEvent<'_>),
    /// Collects the first line, and is `None` once that line is complete.
    state: Option<Vec<u8>>,
    /// Stderr can arrive before stdout, so it is held back until the state has been reported.
    early_stderr: Vec<u8>,
}

impl<'a> Follower<'a> {
    fn new(shown: OutputOffsets, events: &'a mut dyn FnMut(JobEvent<'_>)) -> Self {
        Self { shown, events, state: Some(Vec::new()), early_stderr: Vec::new() }
    }

    fn receive(&mut self, stream: Stream, bytes: &[u8]) {
        match (self.state.as_mut(), stream) {
            (None, _) => self.show(stream, bytes),
            (Some(_), Stream::Stderr) => self.early_stderr.extend_from_slice(bytes),
            (Some(state), Stream::Stdout) => {
                let Some(end) = bytes.iter().position(|&byte| byte == b'\n') else {
                    return state.extend_from_slice(bytes);
                };
                let state = [state, &bytes[..end]].concat();
                self.state = None;
                self.announce(&state);
                self.show(Stream::Stdout, &bytes[end + 1..]);
                let early_stderr = std::mem::take(&mut self.early_stderr);
                self.show(Stream::Stderr, &early_stderr);
            }
        }
    }

    fn announce(&mut self, state: &[u8]) {
        match state {
            b"running" => return (self.events)(JobEvent::Reattached),
            b"continued" => return,
            b"finished" => (self.events)(JobEvent::AlreadyFinished),
            b"lost" => (self.events)(JobEvent::OutcomeUnknown),
            _ => {}
        }
        self.shown.stdout = 0;
        self.shown.stderr = 0;
    }

    fn show(&mut self, stream: Stream, bytes: &[u8]) {
        match stream {
            _ if bytes.is_empty() => return,
            Stream::Stdout => self.shown.stdout += bytes.len(),
            Stream::Stderr => self.shown.stderr += bytes.len(),
        }
        (self.events)(JobEvent::output(stream, bytes));
    }
}
