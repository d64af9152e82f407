//! What a line does to Kubernetes, so that it can be held against the cluster before it runs.

use caulk_spec::Program;
use caulk_spec::record::{Created, Object, StepKind};

use super::undo;
use crate::Task;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Effect {
    /// A command of the user's or the image's.
    #[default]
    Unknown,
    /// Fails if one of these exists, and caulk did not make it.
    RequireAbsent(Vec<Object>),
    /// Makes or changes the objects in the line's `creates`.
    Apply {
        /// The same with server-side apply, which runs in place of the line's program if an object
        /// needs it or has had it.
        on_server: Program,
        /// Whether an object is too large for client-side apply.
        is_large: bool,
    },
    /// Makes them. If some exist, `update` runs in place of the line's program.
    Create {
        update: Program,
    },
    Upgrade(Box<Upgrade>),
    Uninstall(Release),
    /// They are of one kind, and in one namespace.
    Delete(Vec<Object>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    pub name: String,
    pub namespace: Option<String>,
}

/// `helm upgrade --install`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Upgrade {
    pub release: Release,
    /// From the app's folder.
    pub chart: String,
    /// The whole command.
    pub for_helm3: Vec<String>,
    pub for_helm4: Vec<String>,
}

impl Effect {
    pub fn uses_helm(&self) -> bool {
        matches!(self, Self::Upgrade(_) | Self::Uninstall(_))
    }

    /// The program that deletes some of the objects of one [`Self::Delete`].
    pub fn deletion_of(objects: &[&Object]) -> Program {
        Program::Shell(undo::deletion(objects))
    }
}

impl Task {
    /// Whether it still has lines to run of an app, or of a command that one master runs.
    pub fn may_act_on_kubernetes(&self) -> bool {
        matches!(self.key.kind, StepKind::Launch | StepKind::Delete | StepKind::Run)
            && self.key.host.is_none()
            && !self.remaining_lines().is_empty()
    }

    pub fn uses_helm(&self) -> bool {
        self.lines.iter().any(|line| line.effect.uses_helm())
    }
}

impl From<&Release> for Created {
    fn from(Release { name, namespace }: &Release) -> Self {
        Self::Release { name: name.clone(), namespace: namespace.clone() }
    }
}
