//! What one command is to do, and to which images, apps and hosts.

use std::collections::BTreeSet;

use caulk_image::Digest;
use caulk_spec::record::{HostId, StepKey};
use caulk_spec::{Env, Program, Record};

use crate::Share;

#[derive(Clone, Debug, Default)]
pub struct Goal {
    pub operation: Operation,
    /// The entries to install or remove, with their apps.
    pub images: BTreeSet<String>,
    /// The apps to launch or delete, whichever image holds them.
    pub apps: BTreeSet<String>,
    /// The hosts to release, or to give all that goes to every host.
    pub hosts: BTreeSet<HostId>,
    /// The entries that even those hosts do not get.
    pub skipped_images: BTreeSet<String>,
    pub skipped_apps: BTreeSet<String>,
    /// The images, apps and titles of steps whose lines the user has done.
    pub done_by_hand: Vec<String>,
    /// How many workers are upgraded at a time.
    pub batch: Option<Share>,
    /// Whether the run ends without waiting for its apps to be ready.
    pub skips_wait: bool,
    /// The values for this run only.
    pub once: Env,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Operation {
    /// Installs what the Spec has and the cluster lacks, and removes what the Spec has dropped.
    #[default]
    Converge,
    /// The same, but the goal's images are run again even if nothing has changed.
    Rerun,
    /// Records the steps as done, since the cluster already runs.
    Adopt,
    /// Removes what the Spec has dropped, and installs nothing.
    Remove,
    /// Removes the whole cluster, and then its record.
    Reset,
    Restore(Box<Restore>),
    /// As [`Self::Converge`], but the first master starts from a backup.
    Rebuild(Box<Rebuild>),
    RenewCertificates,
    Maintain(Box<Maintain>),
    PruneRegistry,
}

/// Takes nodes out of service in turn, to run a command on them or to reboot them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Maintain {
    pub hosts: BTreeSet<HostId>,
    pub command: Option<Program>,
    pub reboots: bool,
    /// Whether a master may be worked on although the API is down meanwhile.
    pub allows_downtime: bool,
}

/// Gives every master's etcd the data of a snapshot.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Restore {
    pub snapshot: Digest,
    /// The masters that are gone for good, and are left out of etcd.
    pub without: BTreeSet<HostId>,
    /// The launches and commands that have run since the snapshot was taken.
    pub undone: Vec<StepKey>,
    /// Whether the snapshot may hold other kubeadm settings than the cluster now has.
    pub has_other_settings: bool,
    /// Whether the snapshot holds a Secret that is not encrypted.
    pub has_plain_secrets: bool,
    /// Whether to begin anew, and not resume an unfinished restore.
    pub from_start: bool,
}

/// Brings back a cluster whose masters are all gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rebuild {
    pub snapshot: Digest,
    /// The names of their Nodes.
    pub old_masters: Vec<String>,
}

impl Operation {
    pub fn installs(&self) -> bool {
        matches!(self, Self::Converge | Self::Rerun | Self::Adopt | Self::Rebuild(_))
    }

    /// Whether it acts on Kubernetes alone, and looks at neither the Spec nor the images.
    pub fn is_maintenance(&self) -> bool {
        matches!(self, Self::Restore(_) | Self::RenewCertificates | Self::Maintain(_))
            || *self == Self::PruneRegistry
    }
}

impl Goal {
    pub fn of(operation: Operation) -> Self {
        Self { operation, ..Self::default() }
    }

    /// The goal that covers all of the record's images and hosts.
    pub fn for_all(operation: Operation, record: &Record) -> Self {
        Self {
            images: record.images.keys().cloned().collect(),
            hosts: record.hosts.keys().copied().collect(),
            ..Self::of(operation)
        }
    }

    pub(crate) fn covers_image(&self, image: &str) -> bool {
        self.images.contains(image) && !self.skipped_images.contains(image)
    }

    pub(crate) fn covers_app(&self, image: &str, app: &str) -> bool {
        (self.images.contains(image) || self.apps.contains(app))
            && !self.skipped_images.contains(image)
            && !self.skipped_apps.contains(app)
    }
}
