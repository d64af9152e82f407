//! An image's configuration: its platform, env, commands and labels.

use std::collections::BTreeMap;

use caulk_image::Digest;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{PlatformFields, or_default};

/// Marks an image that runs on every architecture. It is a label because docker drops annotations.
pub(super) const ANY_PLATFORM_LABEL: &str = "caulk.any-platform";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct ImageConfig {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub created: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub author: Option<String>,
    #[serde(flatten)]
    pub platform: PlatformFields,
    #[serde(deserialize_with = "or_default")]
    pub config: RunConfig,
    pub rootfs: RootFs,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
pub struct RunConfig {
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub env: Vec<String>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub entrypoint: Vec<String>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub cmd: Vec<String>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "String::is_empty")]
    pub working_dir: String,
    /// What only a container runtime reads, such as `User`.
    #[serde(flatten)]
    pub other: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct RootFs {
    #[serde(rename = "type")]
    kind: String,
    /// The digest of each layer's plain tar stream.
    #[serde(deserialize_with = "or_default")]
    pub diff_ids: Vec<Digest>,
}

impl Default for RootFs {
    fn default() -> Self {
        Self { kind: "layers".to_owned(), diff_ids: Vec::new() }
    }
}

impl ImageConfig {
    pub fn runs_on_any_platform(&self) -> bool {
        self.config.labels.get(ANY_PLATFORM_LABEL) == Some(&self.layers_digest())
    }

    /// Sets or clears the label. Call it only once the layers are final.
    pub fn set_any_platform(&mut self, any: bool) {
        self.config.labels.remove(ANY_PLATFORM_LABEL);
        if any {
            self.config.labels.insert(ANY_PLATFORM_LABEL.to_owned(), self.layers_digest());
        }
    }

    /// The label's value, which ties it to these layers. Another builder inherits the label, and
    /// may add a binary for one architecture.
    fn layers_digest(&self) -> String {
        let layers: String = self.rootfs.diff_ids.iter().map(Digest::hex).collect();
        Digest::of(layers.as_bytes()).to_string()
    }
}
