//! Passwords and keys, which are stored separately from the Spec that refers to them.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use caulk_base::Diagnostic;
use caulk_yaml::{Node, from_node};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

use crate::Concealed;

/// A credential as it was typed, or the name that it is stored under.
#[derive(Clone, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Secret {
    Typed(String),
    Stored {
        #[serde(rename = "secretRef")]
        name: String,
    },
}

/// One cluster's credentials, in the form in which they are stored.
#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Credentials {
    /// With this seed, the random functions of templates give a cluster the same values each time.
    pub template_seed: String,
    secrets: BTreeMap<String, String>,
    /// How many names have ever been issued, so that none is reused for another value.
    issued: u64,
    /// The strings that contain a Clusterfile's secrets.
    #[serde(default, skip_serializing_if = "Concealed::is_empty")]
    pub concealed: Concealed,
    /// The generated password of the registry, used if the Clusterfile gives none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub registry_password: Option<String>,
    /// The CA that signs the registry's certificates. The masters are the only hosts that store its
    /// key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub registry_authority: Option<KeyPair>,
}

/// A certificate and its private key, both as PEM.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct KeyPair {
    pub certificate: String,
    pub key: String,
}

impl Secret {
    /// Replaces a typed value with a placeholder name, for display.
    pub fn hide(&mut self) {
        if matches!(self, Self::Typed(_)) {
            *self = Self::Stored { name: "not-shown".to_owned() };
        }
    }
}

impl Credentials {
    /// Moves a typed value into the store, and leaves its name in `secret`. Equal values share a
    /// name.
    pub fn store(&mut self, secret: &mut Secret) {
        let Secret::Typed(value) = secret else { return };
        let known = self.secrets.iter().find(|(_, stored)| *stored == value);
        let name = known.map(|(name, _)| name.clone()).unwrap_or_else(|| {
            self.issued += 1;
            format!("ssh-{}", self.issued)
        });
        self.secrets.insert(name.clone(), std::mem::take(value));
        *secret = Secret::Stored { name };
    }

    pub fn reveal(&self, secret: &Secret) -> Result<String, Diagnostic> {
        match secret {
            Secret::Typed(value) => Ok(value.clone()),
            Secret::Stored { name } => self.secrets.get(name).cloned().ok_or_else(|| {
                Diagnostic::error(format!("this cluster has no stored credential `{name}`"))
                    .help("write the password or key in place of the secretRef, or give -p or -i")
            }),
        }
    }

    /// Forgets every credential but those in use.
    pub fn retain<'a>(&mut self, used: impl Iterator<Item = &'a Secret>) {
        let name = |secret: &'a Secret| match secret {
            Secret::Stored { name } => Some(name),
            Secret::Typed(_) => None,
        };
        let used: BTreeSet<&String> = used.filter_map(name).collect();
        self.secrets.retain(|name, _| used.contains(name));
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Typed(_) => f.write_str(crate::mask::HIDDEN),
            Self::Stored { name } => write!(f, "secretRef {name}"),
        }
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // The value is read as a node, so that a password of digits keeps the text that was typed.
        let node = Node::deserialize(deserializer)?;
        if let Some(name) = node.get("secretRef").and_then(Node::as_str) {
            return Ok(Self::Stored { name: name.to_owned() });
        }
        let typed = from_node::<String>(&node).map(|decoded| Self::Typed(decoded.value));
        typed.map_err(|error| Error::custom(format!("{}; put it in quotes", error.message())))
    }
}

impl JsonSchema for Secret {
    fn schema_name() -> Cow<'static, str> {
        "Secret".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "The value itself, or the name that `caulk config` shows for a stored one.",
            "type": ["string", "number", "object"],
            "properties": {"secretRef": {"type": "string"}},
            "required": ["secretRef"],
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stored(credentials: &mut Credentials, value: &str) -> Secret {
        let mut secret = Secret::Typed(value.to_owned());
        credentials.store(&mut secret);
        secret
    }

    #[test]
    fn a_name_never_comes_to_mean_another_value() {
        let mut credentials = Credentials::default();
        let first = stored(&mut credentials, "a");
        assert_eq!(stored(&mut credentials, "a"), first);
        assert_eq!(credentials.reveal(&first).unwrap(), "a");
        credentials.retain([].into_iter());
        assert_ne!(stored(&mut credentials, "b"), first);
        assert!(credentials.reveal(&first).is_err());
    }
}
