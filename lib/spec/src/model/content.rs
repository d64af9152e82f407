//! The contents and the paths of files, as a Clusterfile gives them.

use std::borrow::Cow;
use std::ops::Deref;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::RelPath;
use caulk_yaml::{Node, emit, from_node};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// JSON has no tags, so there binary content is an object with this one key.
const BINARY: &str = "!!binary";

/// A file's content, written as text, as `!!binary`, or as YAML that stands for its own text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Content(pub Vec<u8>);

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match str::from_utf8(&self.0) {
            Ok(text) => serializer.serialize_str(text),
            Err(_) => serializer.collect_map([(BINARY, BASE64_STANDARD.encode(&self.0))]),
        }
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let node = Node::deserialize(deserializer)?;
        let not_base64 = || Error::custom("`!!binary` needs base64 after it");
        Ok(Self(if let Some(encoded) = node.get(BINARY).and_then(Node::as_str) {
            BASE64_STANDARD.decode(encoded).map_err(|_| not_base64())?
        } else if node.tag() == Some(BINARY) {
            node.as_binary().ok_or_else(not_base64)?
        } else if node.text().is_some() {
            let text =
                from_node::<String>(&node).map_err(|error| Error::custom(error.message()))?;
            text.value.into_bytes()
        } else {
            emit(&node).into_bytes()
        }))
    }
}

impl JsonSchema for Content {
    fn schema_name() -> Cow<'static, str> {
        "Content".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({"description": "Text, `!!binary`, or YAML that stands for its own text."})
    }
}

/// A path that stays inside the folder that it is relative to.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(with = "String", inline)]
pub struct InnerPath(RelPath);

impl TryFrom<String> for InnerPath {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        if text.contains("://") {
            return Err(format!(
                "`{text}` is a URL, which cannot stand here; put the file in the image"
            ));
        }
        text.parse().map(Self).map_err(|error| error.to_string())
    }
}

impl From<RelPath> for InnerPath {
    fn from(path: RelPath) -> Self {
        Self(path)
    }
}

impl From<InnerPath> for String {
    fn from(path: InnerPath) -> Self {
        if path.is_root() { "." } else { path.as_str() }.to_owned()
    }
}

impl Deref for InnerPath {
    type Target = RelPath;

    fn deref(&self) -> &RelPath {
        &self.0
    }
}
