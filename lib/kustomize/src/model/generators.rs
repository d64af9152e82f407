//! The settings of ConfigMap and Secret generators.

use caulk_yaml::Spanned;
use serde::Deserialize;

use super::{Pairs, Text};

/// One generated ConfigMap or Secret.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Generator {
    pub name: String,
    pub namespace: String,
    /// `create`, `replace` or `merge`.
    pub behavior: Text,
    /// Each is `KEY=value`.
    pub literals: Vec<Text>,
    /// Each is `PATH` or `KEY=PATH`.
    pub files: Vec<Text>,
    /// Files of `KEY=value` lines.
    pub envs: Vec<Text>,
    /// Deprecated: one more of `envs`.
    pub env: Text,
    /// A Secret's type.
    pub r#type: Text,
    pub options: Option<GeneratorOptions>,
}

/// What generated objects get besides their data.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[non_exhaustive]
pub struct GeneratorOptions {
    pub labels: Pairs,
    pub annotations: Pairs,
    pub disable_name_suffix_hash: bool,
    pub immutable: Spanned<bool>,
}
