//! Parses a kustomization file into the model.

use std::sync::Arc;

use caulk_base::{Diagnostic, Limits, Source, did_you_mean};
use caulk_yaml::{Mapping, Node, from_node_ignoring_case, parse_allowing_repeats};
use serde::de::DeserializeOwned;

use super::Kustomization;
use crate::Result;

impl Kustomization {
    /// Reads a kustomization file. Deprecated fields stay where they were written.
    ///
    /// # Errors
    ///
    /// If the text is not YAML, or has a field that is unknown or of the wrong type.
    pub fn parse(
        source: &Arc<Source>,
        limits: &Limits,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self> {
        let documents = parse_allowing_repeats(source, limits, warnings)?;
        let Some(document) = documents.first() else { return Ok(Self::default()) };
        let mut fields = document.as_mapping().into_iter().flat_map(Mapping::iter);
        let has_content = fields.any(|(name, value)| {
            !matches!(name, "apiVersion" | "kind") && !value.is_null() && value.text() != Some("")
        });
        Ok(Self { has_content, ..decode(document)? })
    }
}

/// Like [`decode`], for the settings in which kustomize passes over an unknown field.
pub(crate) fn decode_loosely<T: DeserializeOwned>(
    node: &Node,
    warnings: &mut Vec<Diagnostic>,
) -> Result<T> {
    let decoded = from_node_ignoring_case(node)?;
    warnings.extend(decoded.unknown.iter().map(|field| {
        Diagnostic::warning(format!("the unknown field `{}` has no effect", field.name))
            .at(&field.span)
            .help(did_you_mean(&field.name, field.known.iter().copied()))
    }));
    Ok(decoded.value)
}

/// Reads settings as kustomize does: a field's name in any case, and no unknown field.
pub(crate) fn decode<T: DeserializeOwned>(node: &Node) -> Result<T> {
    let decoded = from_node_ignoring_case(node)?;
    match decoded.unknown.first() {
        None => Ok(decoded.value),
        Some(field) => Err(Diagnostic::error(format!("unknown field `{}`", field.name))
            .at(&field.span)
            .help(did_you_mean(&field.name, field.known.iter().copied()))),
    }
}
