//! The tags of the container images that the cluster's registry has been given.

use std::collections::{BTreeMap, BTreeSet};

use caulk_image::Digest;
use serde::{Deserialize, Serialize};

use crate::is_default;

/// A tag is remembered after its image has been uninstalled, since the nodes still have it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ContainerTags {
    /// What each tag means in the registry.
    #[serde(skip_serializing_if = "is_default")]
    pub digests: BTreeMap<String, Digest>,
    /// The tags under which a node or a Pod may still have an earlier image.
    #[serde(skip_serializing_if = "is_default")]
    pub outdated: BTreeSet<String>,
}

impl ContainerTags {
    pub fn extend(&mut self, later: Self) {
        self.digests.extend(later.digests);
        self.outdated.extend(later.outdated);
    }
}
