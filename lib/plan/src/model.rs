//! A plan as data.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use caulk_base::{Diagnostics, RelPath};
use caulk_image::Digest;
use caulk_kubeadm::{NodeOp, NodePaths};
use caulk_spec::record::{
    Attempt, Created, HostId, InstalledApp, Maintenance, Outcome, PlacedFile, StepKey, StepKind,
    Success,
};
use caulk_spec::{Env, Program};

use crate::kubernetes::{Grant, Kubernetes, NodeWork, Seeds};
use crate::{AppWork, Effect, Owned, PlannedApp, Push};

#[derive(Clone, Debug, Default)]
pub struct Plan {
    /// Each step starts when the one before it has succeeded on all its hosts.
    pub steps: Vec<Step>,
    /// What the user must say yes to.
    pub removals: Vec<Removal>,
    /// Steps that may run a line a second time, which the user must say yes to as well.
    pub repeats: Vec<Repeat>,
    /// Unfinished steps that are no longer wanted, such as a copy to a master that is not used now.
    pub abandoned: Vec<StepKey>,
    pub warnings: Diagnostics,
    /// Why the steps must not run as things are. A site may mend that, so a bundle can still be made.
    pub refusals: Diagnostics,
    /// What the rootfs and the Spec make of Kubernetes, where the rootfs brings it.
    pub kubernetes: Option<Arc<Kubernetes>>,
    /// The earlier versions that the steps take it through, in order.
    pub via: Vec<Arc<Kubernetes>>,
    /// The hosts that become nodes.
    pub newcomers: BTreeSet<HostId>,
    pub seeds: Option<Seeds>,
    /// The changed files that the steps put back.
    pub drift: Vec<Drift>,
    /// The releases and objects that the apps hold once the steps have run.
    pub holds: Vec<Created>,
    /// The apps that are installed and up to date once the steps have run, in their order.
    pub apps: Vec<Arc<PlannedApp>>,
    /// The restore or the renewal that the steps begin or resume.
    pub maintenance: Option<Maintenance>,
    /// What the steps leave undone. The run fails with these errors once the steps have run.
    pub shortfalls: Diagnostics,
}

/// A step that starts over on another master.
#[derive(Clone, Debug)]
pub struct Repeat {
    pub title: String,
    pub from: String,
    pub to: String,
    /// How many of its lines were begun on the first master, if that is known.
    pub lines: Option<usize>,
}

impl fmt::Display for Repeat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { title, from, to, lines } = self;
        write!(f, "`{title}` starts over on {to}, ")?;
        match lines {
            Some(1) => write!(f, "and repeats a line that has run on {from}"),
            Some(count) => write!(f, "and repeats {count} lines that have run on {from}"),
            None => write!(f, "and may repeat lines: {from} has not answered since `adopt`"),
        }
    }
}

/// How an image's files on a host differ from what caulk left there.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Damage {
    pub pristine: bool,
    /// The changed paths of the working copy.
    pub work: Vec<RelPath>,
}

#[derive(Clone, Debug)]
pub struct Drift {
    pub host: HostId,
    pub image: String,
    pub damage: Damage,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub kind: StepKind,
    pub title: String,
    /// Each host has one task. They run side by side.
    pub tasks: Vec<Task>,
    pub grant: Option<Grant>,
}

/// One step on one host: place files, run lines, remove paths, in that order.
#[derive(Clone, Debug)]
pub struct Task {
    pub key: StepKey,
    pub reason: Reason,
    /// Says which host it runs on, and how far an earlier run got.
    pub attempt: Attempt,
    /// False if the host is given up, or has no part in the work.
    pub reaches_host: bool,
    pub push: Option<Push>,
    pub placement: Option<Placement>,
    pub node: NodeWork,
    pub app_work: Option<AppWork>,
    pub workdir: String,
    pub env: Env,
    /// All of its lines, also those that an earlier run has done.
    pub lines: Vec<Line>,
    pub removes: Vec<Owned>,
    /// What is recorded before the first line.
    pub app: Option<InstalledApp>,
    /// What is recorded after the last line.
    pub success: Success,
    pub outcome: Outcome,
}

/// Brings an image's pristine files to `folder`, and gives `parts` of the working copy those files.
#[derive(Clone, Debug)]
pub struct Placement {
    pub image: Digest,
    pub folder: String,
    pub parts: Vec<RelPath>,
    /// Folders of the old working copy that stay as they are.
    pub keep: Vec<RelPath>,
    pub files: Vec<RenderedFile>,
    /// A folder of the image that is not sent.
    pub omit: Option<RelPath>,
    /// Whether the pristine files on the host were changed, and must all be sent again.
    pub resend_pristine_files: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RenderedFile {
    pub path: RelPath,
    pub mode: u32,
    pub bytes: Vec<u8>,
    /// No part of it may be shown.
    pub is_secret: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// What people see: the line as it was written, with secrets masked.
    pub text: String,
    pub program: Program,
    pub creates: Vec<Created>,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    New,
    Changed,
    Requested,
    /// An earlier attempt goes on where it stopped.
    Resumed,
    /// An earlier attempt did not succeed, and this one starts over.
    Retried,
    /// A later step needs it.
    Needed,
    Removed,
    /// Its files were changed on the host, or its objects in the cluster.
    Drifted,
    /// The user has done its lines.
    DoneByHand,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Removal {
    App(String),
    Image(String),
    Host(String),
    /// Kubernetes as a whole, by its version.
    Kubernetes(String),
    /// A release, or an object whose deletion destroys data.
    Data {
        kind: &'static str,
        name: String,
    },
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.steps.is_empty() && self.removals.is_empty()
    }

    pub fn tasks(&self) -> impl Iterator<Item = &Task> {
        self.steps.iter().flat_map(|step| &step.tasks)
    }

    /// Whether the steps from the one at `index` on can go ahead with those hosts left behind.
    pub fn can_do_without(&self, index: usize, hosts: &BTreeSet<HostId>, budget: usize) -> bool {
        let needs_one = |step: &Step| {
            step.grant.as_ref().is_some_and(|grant| hosts.contains(&grant.host))
                || step.tasks.iter().any(|it| hosts.contains(&it.host()) && !it.stands_alone())
        };
        hosts.is_empty() || (hosts.len() <= budget && !self.steps.iter().skip(index).any(needs_one))
    }

    /// The hosts that must answer.
    pub fn hosts(&self) -> BTreeSet<HostId> {
        let granting = self.steps.iter().filter_map(|step| Some(step.grant.as_ref()?.host));
        self.tasks().filter(|task| task.reaches_host).map(Task::host).chain(granting).collect()
    }
}

impl Step {
    pub(crate) fn new(kind: StepKind, title: String, tasks: Vec<Task>) -> Self {
        Self { kind, title, tasks, grant: None }
    }
}

impl Task {
    pub fn host(&self) -> HostId {
        self.attempt.host
    }

    /// Whether other hosts can go on where this fails. Kubernetes' steps depend on each other.
    pub fn stands_alone(&self) -> bool {
        use StepKind::{Aliases, Copy, Join, Mend, Release, Remove, Run};
        self.key.host.is_some()
            && matches!(self.key.kind, Join | Aliases | Copy | Mend | Run | Remove | Release)
    }

    pub fn remaining_lines(&self) -> &[Line] {
        self.lines.get(self.attempt.lines_done..).unwrap_or_default()
    }
}

impl Line {
    pub(crate) fn new(program: Program, text: String) -> Self {
        Self { text, program, creates: Vec::new(), effect: Effect::Unknown }
    }

    pub(crate) fn of(operation: &NodeOp, paths: &NodePaths) -> Self {
        Self::new(operation.program(paths), operation.to_string())
    }
}

impl From<&RenderedFile> for PlacedFile {
    fn from(file: &RenderedFile) -> Self {
        let digest = Digest::of(&file.bytes);
        Self { path: file.path.clone(), mode: file.mode, digest, secret_lines: Vec::new() }
    }
}

impl Reason {
    pub fn name(self) -> &'static str {
        match self {
            Self::New => "new",
            Self::Changed => "changed",
            Self::Requested => "requested",
            Self::Resumed => "resumed",
            Self::Retried => "retried",
            Self::Needed => "needed",
            Self::Removed => "removed",
            Self::Drifted => "drifted",
            Self::DoneByHand => "doneByHand",
        }
    }
}

impl Removal {
    pub fn kind_and_name(&self) -> (&'static str, &str) {
        match self {
            Self::App(name) => ("app", name),
            Self::Image(name) => ("image", name),
            Self::Host(name) => ("host", name),
            Self::Kubernetes(version) => ("kubernetes", version),
            Self::Data { kind, name } => (kind, name),
        }
    }
}

impl fmt::Display for Removal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, name) = self.kind_and_name();
        write!(f, "{kind} {name}")
    }
}
