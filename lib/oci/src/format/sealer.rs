//! The annotation in which sealer lists an image's apps and how they are launched.

use std::collections::BTreeMap;

use caulk_base::Diagnostic;
use serde::{Deserialize, Serialize};

use super::{ImageConfig, Manifest, from_json, or_default, to_json};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SealerExtension {
    pub schema_version: String,
    #[serde(rename = "type")]
    pub kind: String,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub applications: Vec<SealerApp>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(deserialize_with = "or_default")]
    pub launch: Launch,
    /// Only sealer writes this.
    #[serde(skip_serializing)]
    pub build_client: Option<serde_json::Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct SealerApp {
    pub name: String,
    #[serde(rename = "type", skip_serializing_if = "String::is_empty")]
    pub kind: String,
    #[serde(alias = "launchfiles", deserialize_with = "or_default")]
    pub files: Vec<String>,
    pub version: String,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "BTreeMap::is_empty")]
    pub env: BTreeMap<String, String>,
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub cmds: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Launch {
    #[serde(deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub cmds: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub app_names: Option<Vec<String>>,
}

impl SealerExtension {
    /// The annotation's key. caulk repeats it as a label, which survives docker.
    pub const KEY: &str = "sealer.image.extension";
    pub const KUBE_INSTALLER: &str = "kube-installer";
    pub const APP_INSTALLER: &str = "app-installer";

    pub fn app_installer() -> Self {
        let schema_version = "v1alpha1".to_owned();
        let kind = Self::APP_INSTALLER.to_owned();
        Self { schema_version, kind, ..Self::default() }
    }

    pub fn of(manifest: &Manifest, config: &ImageConfig) -> Result<Option<Self>, Diagnostic> {
        let json = manifest.annotations.get(Self::KEY).or(config.config.labels.get(Self::KEY));
        json.map(|json| from_json(Self::KEY, json.as_bytes())).transpose()
    }

    pub fn to_text(&self) -> Result<String, Diagnostic> {
        Ok(String::from_utf8_lossy(&to_json(self)?).into_owned())
    }
}
