//! Where a cluster's files lie on a host.

use caulk_base::RelPath;
use caulk_kubeadm::{Documents, NodePaths};
use caulk_spec::{Record, Spec};

#[derive(Clone, Debug)]
pub struct Layout {
    pub root: String,
    cluster_id: String,
}

/// Something of caulk's on a host.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Owned {
    /// A file, or a folder in which nobody else has any business.
    Path(String),
    /// An app's folder in the working copy of the image with that id.
    App {
        image: String,
        folder: RelPath,
    },
    /// The folder of the image with that id.
    Image(String),
    Replica,
    Kubernetes,
    Lease,
}

impl Owned {
    /// The image, and the part of its working copy, in which others may have files.
    pub fn working_copy(&self) -> Option<(&str, RelPath)> {
        match self {
            Self::App { image, folder } => Some((image, folder.clone())),
            Self::Image(image) => Some((image, RelPath::root())),
            _ => None,
        }
    }
}

impl Layout {
    /// `local_root` is the default where the cluster is this machine.
    pub fn new(record: &Record, local_root: &str) -> Self {
        let is_default = record.is_local() && record.spec.data_root.is_none();
        let root = if is_default { local_root } else { Self::remote_root(&record.spec) };
        Self { root: root.to_owned(), cluster_id: record.id.clone() }
    }

    pub fn remote_root(spec: &Spec) -> &str {
        spec.data_root.as_ref().map_or("/var/lib/caulk", |root| root.trim_end_matches('/'))
    }

    pub fn path_of(&self, owned: &Owned) -> String {
        match owned {
            Owned::Path(path) => path.clone(),
            Owned::App { image, folder } => workdir(&self.image(image), folder),
            Owned::Image(id) => self.image(id),
            Owned::Replica => self.replica(),
            Owned::Kubernetes => self.kubernetes(),
            Owned::Lease => format!("{}/lease", self.root),
        }
    }

    pub(crate) fn identity(&self) -> String {
        format!("{}/identity", self.root)
    }

    /// No id holds a `+`, so each gets one folder, and none lies inside another's.
    pub fn image(&self, id: &str) -> String {
        format!("{}/images/{}", self.root, id.replace('/', "+"))
    }

    /// Holds all that caulk keeps for Kubernetes.
    pub fn kubernetes(&self) -> String {
        format!("{}/kubernetes", self.root)
    }

    /// The paths of the Kubernetes that the record has.
    pub fn node_paths(&self, record: &Record) -> NodePaths {
        let certificates_dir = Documents::recorded_certificates_dir(record);
        NodePaths { state_dir: self.kubernetes(), certificates_dir }
    }

    /// Holds the files of the cluster's registry.
    pub fn registry(&self) -> String {
        format!("{}/registry", self.kubernetes())
    }

    /// Holds files that a master hands on, to an external registry or to other nodes.
    pub fn outbox(&self) -> String {
        format!("{}/outbox", self.kubernetes())
    }

    /// A master's copy of the record and the images.
    pub fn replica(&self) -> String {
        format!("{}/kept", self.root)
    }

    pub fn jobs(&self) -> String {
        format!("{}/jobs/{}", self.root, self.cluster_id)
    }

    /// Holds the helm and kubectl that rename images for the site's registry.
    pub(crate) fn wrappers(&self) -> String {
        self.job("wrappers")
    }

    pub fn job(&self, name: &str) -> String {
        format!("{}/{name}", self.jobs())
    }
}

/// The working copy of `part` of the image in `folder`.
pub fn workdir(folder: &str, part: &RelPath) -> String {
    if part.is_root() {
        format!("{folder}/work")
    } else {
        format!("{folder}/work/{}", part.as_str())
    }
}
