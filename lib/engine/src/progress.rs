//! What the engine tells its caller as it works.

use caulk_base::Diagnostic;
use caulk_secrets::Mask;
use caulk_spec::ClusterName;
use caulk_spec::record::StepKind;

pub trait Observer: Sync {
    /// A warning or a note.
    fn notice(&self, notice: &Diagnostic);

    /// What it hides in messages and in hosts' output. A run adds the secrets that it makes.
    fn mask(&self) -> Option<&Mask> {
        None
    }

    /// What caulk itself is doing, for whoever looks for a fault. It quotes no value and no output.
    fn detail(&self, _text: &str) {}

    /// Called from one thread for each host that is at work.
    fn progress(&self, progress: Progress<'_>);
}

#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// The run is on record, and the mask knows its secrets.
    Began {
        cluster: &'a ClusterName,
        run: u64,
        request: &'a str,
    },
    /// `number` counts from 1.
    Step {
        number: usize,
        of: usize,
        kind: StepKind,
        title: &'a str,
        hosts: usize,
    },
    Sending {
        host: &'a str,
        sent: u64,
        total: u64,
    },
    Sent {
        host: &'a str,
        files: u64,
        bytes: u64,
    },
    Line {
        host: &'a str,
        text: &'a str,
    },
    /// Something worth knowing about the line, such as that it was already running.
    Remark {
        host: &'a str,
        text: &'a str,
    },
    /// How far the step has come, which no longer matters once it has succeeded.
    Status {
        host: &'a str,
        text: &'a str,
    },
    /// Bytes as they come, which need not end a line.
    Output {
        host: &'a str,
        stream: Stream,
        bytes: &'a [u8],
    },
    /// The host has no more to do in this step.
    HostDone {
        host: &'a str,
        end: TaskEnd,
    },
    /// At the end of a run, for each host that it had work for.
    Summary(&'a [HostResult]),
}

/// How a step has ended on one host.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TaskEnd {
    Succeeded,
    Interrupted,
    Failed,
}

#[derive(Clone, Debug)]
pub struct HostResult {
    pub host: String,
    pub outcome: HostOutcome,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum HostOutcome {
    Succeeded,
    /// With the first step that it has still to do.
    Pending(String),
    /// With the line that was left running.
    Running(String),
    /// With the step.
    Failed(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Stream {
    Out,
    Err,
}
