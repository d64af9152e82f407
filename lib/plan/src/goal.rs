//! How much of the difference between Spec and Record one command is to close.

use std::collections::BTreeSet;

use caulk_spec::Env;
use caulk_spec::record::HostId;

#[derive(Clone, Debug, Default)]
pub struct Goal {
    /// Whether anything is installed. Otherwise the goal is only to remove.
    pub installs: bool,
    /// Whether results from before an image's unfinished `run` are passed over.
    pub reruns: bool,
    /// Entries to install or remove, with their apps.
    pub images: BTreeSet<String>,
    /// Apps to launch or delete, whichever image holds them.
    pub apps: BTreeSet<String>,
    /// Hosts to release, or to give all that goes to every host.
    pub hosts: BTreeSet<HostId>,
    /// Entries that even those hosts do not get.
    pub skipped_images: BTreeSet<String>,
    pub skipped_apps: BTreeSet<String>,
    /// Whether the cluster already runs, and the steps are only recorded as done.
    pub adopts: bool,
    /// Images, apps and titles of steps whose lines the user has done.
    pub done_by_hand: Vec<String>,
    /// Values for this run only.
    pub once: Env,
}

impl Goal {
    pub(crate) fn covers_app(&self, image: &str, app: &str) -> bool {
        (self.images.contains(image) || self.apps.contains(app))
            && !self.skipped_images.contains(image)
            && !self.skipped_apps.contains(app)
    }
}
