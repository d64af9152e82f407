//! The Config and Plugin documents of sealos and sealer.

use caulk_yaml::Spanned;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Content, Entry, InnerPath};
use crate::is_default;

/// A change to one file of an image.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(deny_unknown_fields)]
pub struct Config {
    /// A later Config of the same name replaces this one.
    #[serde(default, skip_serializing_if = "is_default")]
    pub name: String,
    /// Relative to the image's root, or to the folder of `appName`.
    pub path: Spanned<InnerPath>,
    #[serde(default)]
    pub data: Content,
    /// The name or id of the one image to change.
    #[serde(default, rename = "match", skip_serializing_if = "is_default")]
    pub image: Option<Spanned<String>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub app_name: Option<Spanned<String>>,
    #[serde(default)]
    pub strategy: Strategy,
    /// What is done to the data first, in order.
    #[serde(default, skip_serializing_if = "is_default")]
    pub process: Vec<Processor>,
}

impl Config {
    /// Whether its `match` means this entry.
    pub(crate) fn names(&self, entry: &Entry) -> bool {
        self.image.as_ref().is_some_and(|name| entry.answers_to(name))
    }

    pub(crate) fn replaces(&self, other: &Self) -> bool {
        self.name == other.name
            && (!self.name.is_empty()
                || (&self.path, &self.image, &self.app_name)
                    == (&other.path, &other.image, &other.app_name))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Strategy {
    /// The data becomes the file.
    #[default]
    #[serde(alias = "overwrite")]
    Override,
    /// The data is merged into each YAML document of the file.
    Merge,
    /// The data goes before the file's text.
    Insert,
    /// The data goes after the file's text.
    Append,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Processor {
    /// The steps after this one work on each value of a map, rather than on the whole.
    Value,
    ToJson,
    ToBase64,
    /// The entries of a map go into the Secret at the path.
    ToSecret,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(deny_unknown_fields)]
pub struct Plugin {
    pub name: Spanned<String>,
    #[serde(rename = "type")]
    pub kind: String,
    pub action: String,
    pub scope: String,
    pub data: Content,
}
