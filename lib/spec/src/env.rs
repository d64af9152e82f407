//! Environment variables: opaque values in layers, where a repeated key is a list.

use std::borrow::Cow;
use std::str::FromStr;

use caulk_base::shell::is_identifier;
use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// This limit keeps the search for the end of a `$(KEY)` short.
pub(crate) const LONGEST_KEY: usize = 256;

/// One `KEY=value`, split at the first `=`.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Assignment {
    pub key: String,
    pub value: String,
}

impl FromStr for Assignment {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // The messages omit the text, since it may be the tail of a password.
        let (key, value) = text
            .split_once('=')
            .ok_or("an env entry must be KEY=value; inside [ ], quote one that holds a comma")?;
        if key.is_empty() || key.len() > LONGEST_KEY {
            return Err(format!(
                "an env key must have 1 to {LONGEST_KEY} characters before the `=`"
            ));
        }
        if let Some(stray) = key.chars().find(|&c| is_stray_in_key(c)) {
            return Err(format!(
                "the env key {key:?} holds {stray:?}; write KEY=value with nothing around KEY"
            ));
        }
        if value.contains('\0') {
            return Err(format!(
                "the value of {key} holds a NUL character, which no process can receive"
            ));
        }
        Ok(Self { key: key.to_owned(), value: value.to_owned() })
    }
}

/// Whether the character can only be in a key by mistake, as a word processor's quotes are.
fn is_stray_in_key(c: char) -> bool {
    c.is_whitespace() || c.is_control() || "\"'“”‘’$()\u{200b}\u{feff}".contains(c)
}

impl TryFrom<String> for Assignment {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// One layer of variables, or several laid over each other. It is written as a list of `KEY=value`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Env(IndexMap<String, Vec<String>>);

impl Env {
    /// Merges layers, from lowest to highest. A higher layer replaces a key's whole list.
    pub fn layered<'a>(layers: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut env = Self::default();
        layers.into_iter().for_each(|layer| env.overlay(layer));
        env
    }

    pub fn overlay(&mut self, higher: &Self) {
        self.0.extend(higher.0.iter().map(|(key, items)| (key.clone(), items.clone())));
    }

    pub fn set(&mut self, key: &str, items: &[String]) {
        self.0.insert(key.to_owned(), items.to_vec());
    }

    /// Removes a key, and returns whether it was there.
    pub fn unset(&mut self, key: &str) -> bool {
        self.0.shift_remove(key).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn contains(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// The value that a process or a `$(KEY)` gets: a list's items joined by commas.
    pub fn get(&self, key: &str) -> Option<String> {
        self.0.get(key).map(|items| items.join(","))
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &[String])> {
        self.0.iter().map(|(key, items)| (key.as_str(), items.as_slice()))
    }

    /// The variables that reach a process: those whose key is a shell identifier.
    pub fn exported(&self) -> Vec<(String, String)> {
        let named = self.iter().filter(|(key, _)| is_identifier(key));
        named.map(|(key, items)| (key.to_owned(), items.join(","))).collect()
    }

    /// The written form, with a `KEY=value` for each item of a list.
    pub fn assignments(&self) -> impl Iterator<Item = String> {
        self.iter().flat_map(|(key, items)| items.iter().map(move |item| format!("{key}={item}")))
    }
}

impl FromIterator<Assignment> for Env {
    fn from_iter<I: IntoIterator<Item = Assignment>>(assignments: I) -> Self {
        let mut env = Self::default();
        for Assignment { key, value } in assignments {
            env.0.entry(key).or_default().push(value);
        }
        env
    }
}

/// An image's own variables, where the last of a repeated key wins as it does in a Dockerfile.
impl From<&[(String, String)]> for Env {
    fn from(pairs: &[(String, String)]) -> Self {
        Self(pairs.iter().map(|(key, value)| (key.clone(), vec![value.clone()])).collect())
    }
}

impl Serialize for Env {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.assignments())
    }
}

impl<'de> Deserialize<'de> for Env {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Vec::<Assignment>::deserialize(deserializer)?.into_iter().collect())
    }
}

impl JsonSchema for Env {
    fn schema_name() -> Cow<'static, str> {
        "Env".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "description": "KEY=value entries. A repeated key is a list.",
            "type": "array",
            "items": {"type": "string", "pattern": "^[^=\\s]+="},
        })
    }
}

#[cfg(test)]
pub(crate) fn env(assignments: &[&str]) -> Env {
    assignments.iter().map(|text| text.parse().unwrap()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_key_is_a_list_that_a_higher_layer_replaces_whole() {
        let lower = env(&["SAN=a", "X=1=2", "SAN=b"]);
        assert_eq!(lower.get("SAN").unwrap(), "a,b");
        assert_eq!(Env::layered([&lower, &env(&["SAN=c"])]), env(&["SAN=c", "X=1=2"]));
    }

    #[test]
    fn only_identifiers_are_exported() {
        assert_eq!(
            env(&["etcd-dir=/d", "1A=x", "_a1="]).exported(),
            [("_a1".to_owned(), String::new())]
        );
    }

    #[test]
    fn slips_in_an_entry_are_refused() {
        for mistake in ["A", "=1", "A =1", "export A=1", "“A=1”", "$A=1", "A=\0"] {
            assert!(mistake.parse::<Assignment>().is_err(), "{mistake:?}");
        }
    }
}
