//! What is remembered of a launch, so that it can be undone.

use std::collections::BTreeSet;
use std::fmt;

use caulk_image::Digest;
use serde::{Deserialize, Serialize};

use super::{HostId, PlacedFile};
use crate::{Env, is_default};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct InstalledApp {
    /// The id of its image's entry.
    pub image: String,
    pub name: String,
    pub digest: Digest,
    pub host: HostId,
    /// Which of `cmds`, `helm`, `shell` and `kube` launched it.
    pub launch: Vec<String>,
    pub env: Env,
    #[serde(default, skip_serializing_if = "is_default")]
    pub files: Vec<PlacedFile>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub delete_cmds: Vec<String>,
    /// In order. Each is written down before the line that makes it runs.
    #[serde(default, skip_serializing_if = "is_default")]
    pub created: Vec<Created>,
    /// Hashes of the ways in which its objects differed from their manifests when a run ended, as
    /// after a webhook's or a script's change. These are no drift. It is `None` for an app that was
    /// adopted, or launched by the first release, until its objects are first looked at.
    #[serde(default, skip_serializing_if = "is_default")]
    pub as_left: Option<BTreeSet<String>>,
}

impl InstalledApp {
    pub fn is(&self, image: &str, name: &str) -> bool {
        self.image == image && self.name == name
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Created {
    Release { name: String, namespace: Option<String> },
    Object(Object),
}

/// A Kubernetes object, whichever version of its API it is reached by.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Object {
    #[serde(default, skip_serializing_if = "is_default")]
    pub group: String,
    pub kind: String,
    /// What kubectl was told. It may also stand on an object that has no namespace.
    #[serde(default, skip_serializing_if = "is_default")]
    pub namespace: Option<String>,
    pub name: String,
}

/// The exceptions to the rule that caulk made what its apps hold, and nothing else.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Custody {
    /// These existed before an app applied them, so caulk never deletes them.
    #[serde(skip_serializing_if = "is_default")]
    pub borrowed: BTreeSet<Created>,
    /// An app has let go of these for a later launch to take over.
    #[serde(skip_serializing_if = "is_default")]
    pub in_transit: BTreeSet<Created>,
}

impl Custody {
    pub(super) fn change(&mut self, begins: Self, ends: &Self) {
        ends.borrowed.iter().for_each(|it| _ = self.borrowed.remove(it));
        ends.in_transit.iter().for_each(|it| _ = self.in_transit.remove(it));
        self.borrowed.extend(begins.borrowed);
        self.in_transit.extend(begins.in_transit);
    }
}

impl fmt::Display for Created {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (kind, namespace, name) = match self {
            Self::Release { name, namespace } => ("release", namespace, name),
            Self::Object(Object { kind, namespace, name, .. }) => (kind.as_str(), namespace, name),
        };
        match namespace {
            Some(namespace) => write!(f, "{kind} {namespace}/{name}"),
            None => write!(f, "{kind} {name}"),
        }
    }
}
