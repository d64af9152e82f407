//! Where a cluster's files lie on a host.

use caulk_base::RelPath;
use caulk_spec::Record;

#[derive(Clone, Debug)]
pub struct Layout {
    pub root: String,
    cluster_id: String,
}

impl Layout {
    /// `local_root` is the default where the cluster is this machine.
    pub fn new(record: &Record, local_root: &str) -> Self {
        let default = if record.is_local() { local_root } else { "/var/lib/caulk" };
        let root =
            record.spec.data_root.as_ref().map_or(default, |root| root.trim_end_matches('/'));
        Self { root: root.to_owned(), cluster_id: record.id.clone() }
    }

    pub(crate) fn identity(&self) -> String {
        format!("{}/identity", self.root)
    }

    /// No id holds a `+`, so each gets one folder, and none lies inside another's.
    pub(crate) fn image(&self, id: &str) -> String {
        format!("{}/images/{}", self.root, id.replace('/', "+"))
    }

    /// Holds all that caulk keeps for Kubernetes.
    pub fn kubernetes(&self) -> String {
        format!("{}/kubernetes", self.root)
    }

    pub(crate) fn jobs(&self) -> String {
        format!("{}/jobs/{}", self.root, self.cluster_id)
    }

    pub fn job(&self, name: &str) -> String {
        format!("{}/{name}", self.jobs())
    }
}

/// The working copy of `part` of the image in `folder`.
pub(crate) fn workdir(folder: &str, part: &RelPath) -> String {
    if part.is_root() {
        format!("{folder}/work")
    } else {
        format!("{folder}/work/{}", part.as_str())
    }
}
