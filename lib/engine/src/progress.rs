//! What the engine tells its caller as it works.

use caulk_base::Diagnostic;
use caulk_secrets::Mask;

pub trait Observer: Sync {
    /// A warning or a note.
    fn notice(&self, notice: &Diagnostic);

    /// What it hides in messages and in hosts' output. A run adds the secrets that it makes.
    fn mask(&self) -> Option<&Mask> {
        None
    }

    /// Called from one thread for each host that is at work.
    fn progress(&self, progress: Progress<'_>);
}

#[derive(Clone, Copy, Debug)]
pub enum Progress<'a> {
    /// `number` counts from 1.
    Step {
        number: usize,
        of: usize,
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
    /// Bytes as they come, which need not end a line.
    Output {
        host: &'a str,
        stream: Stream,
        bytes: &'a [u8],
    },
    /// The host has no more to do in this step, whether or not it succeeded.
    HostDone {
        host: &'a str,
    },
    /// At the end of a run, for each host that it had work for.
    Summary(&'a [HostResult]),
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
