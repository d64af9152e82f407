//! What the engine needs to look at an app's objects.

use std::sync::Arc;
use std::time::Duration;

use caulk_base::Diagnostic;
use caulk_spec::Env;
use caulk_spec::record::{HostId, StepKey, StepKind};

use crate::Line;

/// An app as it is once the plan has run. Which releases and objects it holds is the record's to say.
#[derive(Debug)]
pub struct PlannedApp {
    /// The key of its launch.
    pub key: StepKey,
    /// The host that its kubectl and its `ready.cmds` run on.
    pub host: HostId,
    pub env: Env,
    pub workdir: String,
    /// The files that kubectl was given. An error here is no reason to refuse the plan.
    pub manifests: Result<Vec<Manifest>, Diagnostic>,
    pub timeout: Duration,
    pub ready_lines: Vec<Line>,
    /// Whether the command is about this app, and so puts its objects back.
    pub is_in_goal: bool,
}

#[derive(Clone, Debug)]
pub struct Manifest {
    pub name: String,
    /// The namespace that kubectl is given.
    pub namespace: Option<String>,
    pub bytes: Vec<u8>,
}

/// What a task does with objects. The executor runs no job for it, since the objects may be Secrets.
#[derive(Clone, Debug)]
pub enum AppWork {
    Repair(Arc<PlannedApp>),
    Await(Vec<Arc<PlannedApp>>),
}

/// How an app was found to differ from its last launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AppDrift {
    /// Objects are missing or changed, and can be put back one by one.
    Objects,
    /// A release is gone, and only a launch brings it back.
    Release,
}

impl PlannedApp {
    pub fn name(&self) -> &str {
        self.key.app.as_deref().unwrap_or_default()
    }

    /// The key that marks it in the record as not yet seen ready.
    pub(crate) fn ready_key(&self) -> StepKey {
        StepKey { kind: StepKind::Ready, ..self.key.clone() }
    }
}
