//! Resolves `ref+` values, and finds each string that contains a secret.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_layers::Layers;
use caulk_secrets::has_reference;
use caulk_secrets::mask::differences;
use caulk_yaml::{Node, Scalar, Version, from_node};

use super::field::{item_field, key_field};
use super::layered::folder_of;
use crate::concealed::{Place, SCHEME};
use crate::{Concealed, Content};

/// The same node as it is rendered when every secret is replaced by a decoy.
#[derive(Clone, Copy)]
pub(super) enum Decoy<'a> {
    /// No template was given a secret.
    Same,
    Other(Option<&'a Node>),
    /// Templates were given secrets, and could not be rendered with decoys.
    Unknown,
}

impl<'a> Decoy<'a> {
    pub(super) fn child(self, find: impl FnOnce(&'a Node) -> Option<&'a Node>) -> Self {
        match self {
            Self::Other(node) => Self::Other(node.and_then(find)),
            alike => alike,
        }
    }
}

pub(super) struct SecretTracer<'a> {
    pub(super) layers: &'a Layers,
    pub(super) concealed: &'a mut Concealed,
    pub(super) problems: &'a mut Diagnostics,
}

/// A node's position, as its full field name and as the path of keys that it would have in a
/// Cluster.
struct Position {
    field: String,
    keys: String,
}

impl SecretTracer<'_> {
    pub(super) fn document(&mut self, document: &mut Node, decoy: Decoy<'_>) {
        let text = |node: Option<&Node>| node.and_then(Node::as_str).unwrap_or("").to_owned();
        let kind = text(document.get("kind"));
        let name = text(document.get("metadata").and_then(|metadata| metadata.get("name")));
        let own = if name.is_empty() { kind.clone() } else { format!("{kind}.{name}") };
        let (field, keys) = match kind.as_str() {
            "Cluster" => (String::new(), String::new()),
            "Config" | "Plugin" | "Application" => (own, kind),
            _ => (own, "spec.kubeadm".to_owned()),
        };
        self.node(document, decoy, &Position { field, keys });
    }

    fn node(&mut self, node: &mut Node, decoy: Decoy<'_>, at: &Position) {
        let place = Place::of(&at.keys);
        if place == Place::Content || node.text().is_some() {
            let traced = self.whole(node, decoy, place, at);
            self.problems.keep(traced.map_err(|error| error.at(node.span())));
        } else if let Some(items) = node.as_sequence_mut() {
            for (position, item) in items.iter_mut().enumerate() {
                let decoy = decoy.child(|list| list.as_sequence()?.get(position));
                let field = item_field(&at.field, position, item);
                self.node(item, decoy, &Position { field, keys: at.keys.clone() });
            }
        } else if let Some(mapping) = node.as_mapping_mut() {
            for (key, value) in mapping.iter_mut() {
                let field = key_field(&at.field, key);
                let keys = key_field(&at.keys, key);
                self.node(value, decoy.child(|decoy| decoy.get(key)), &Position { field, keys });
            }
        }
    }

    /// Traces a node that becomes one string of the Spec.
    fn whole(
        &mut self,
        node: &mut Node,
        decoy: Decoy<'_>,
        place: Place,
        at: &Position,
    ) -> Result<(), Diagnostic> {
        let mut parts = Vec::new();
        if !self.leaves(node, decoy, place, &mut parts)? || place == Place::Credential {
            return Ok(());
        }
        let refusal =
            |why: &str| Diagnostic::error(format!("a secret cannot stand in {}, {why}", at.field));
        let text = match (place, node.scalar(Version::V1_2)) {
            (Place::Content, _) => String::from_utf8(from_node::<Content>(node)?.value.0)
                .map_err(|_| refusal("as bytes").help("leave it in base64, without `!!binary`"))?,
            (Place::Tree, Some(Scalar::Str(text))) => text.to_owned(),
            (Place::Tree, _) => return Err(refusal("unless it is a string").help("quote it")),
            (Place::Env | Place::Text, Some(_)) => node.text().unwrap_or_default().to_owned(),
            _ => {
                return Err(refusal("which caulk shows and records").help(
                    "give it as a plain value; secrets go in credentials, env, commands and files",
                ));
            }
        };
        parts.extend(self.layers.outside().secrets()?.mask().found_in(&text));
        self.concealed.add(&at.field, place == Place::Env, text, parts);
        Ok(())
    }

    /// Returns whether any scalar below `node` is secret, and adds the secret substrings to
    /// `parts`.
    fn leaves(
        &self,
        node: &mut Node,
        decoy: Decoy<'_>,
        place: Place,
        parts: &mut Vec<String>,
    ) -> Result<bool, Diagnostic> {
        let mut is_secret = false;
        if let Some(items) = node.as_sequence_mut() {
            for (position, item) in items.iter_mut().enumerate() {
                let decoy = decoy.child(|list| list.as_sequence()?.get(position));
                is_secret |= self.leaves(item, decoy, place, parts)?;
            }
        } else if let Some(mapping) = node.as_mapping_mut() {
            for (key, value) in mapping.iter_mut() {
                is_secret |=
                    self.leaves(value, decoy.child(|decoy| decoy.get(key)), place, parts)?;
            }
        } else if let Some(text) = node.as_str() {
            let other = self.other_text(node, decoy, place)?;
            parts.extend(other.iter().flat_map(|other| differences(text, other)));
            is_secret = other.is_some();
            if has_reference(text) && !text.contains(SCHEME) {
                let secrets = self.layers.outside().secrets()?;
                let span = node.span().cloned();
                let folder = folder_of(node, self.layers);
                // The span is removed because the caller adds the place to an error.
                let mut value = node.clone().with_span(None);
                secrets.resolve(&mut value, &folder)?;
                parts.extend(secrets.mask().found_in(value.text().unwrap_or_default()));
                *node = value.with_span(span);
                is_secret = true;
            }
        }
        Ok(is_secret)
    }

    /// The text that a scalar has with decoy secrets, if that differs from its own.
    fn other_text<'t>(
        &self,
        node: &Node,
        decoy: Decoy<'t>,
        place: Place,
    ) -> Result<Option<&'t str>, Diagnostic> {
        let text = node.text().unwrap_or_default();
        let is_typed = || node.span().is_some_and(|span| span.origin().text() == span.text());
        Ok(match decoy {
            Decoy::Other(other) => {
                let other = other.and_then(Node::text).unwrap_or_default();
                (other != text && !is_typed()).then_some(other)
            }
            // With nothing to compare, all that a template wrote is concealed, in the fields that
            // allow it.
            Decoy::Unknown if !is_typed() => {
                let can_conceal = !matches!(place, Place::Shown | Place::Tree);
                (can_conceal || self.layers.outside().secrets()?.mask().finds(text)).then_some("")
            }
            Decoy::Same | Decoy::Unknown => None,
        })
    }
}
