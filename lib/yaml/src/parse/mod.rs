//! From text to trees.

mod advice;
mod builder;
mod collection;

use std::sync::Arc;

use caulk_base::{Diagnostic, Limit, Limits, Source, Span};
use granit_parser::{ErrorKind, Parser};

use self::builder::Builder;
use self::collection::Repeats;
use crate::{Node, YamlError};

/// Trees are walked by recursion, so no setting may allow more levels than a stack holds.
const DEEPEST: usize = 1000;

/// Reads every document of a text, with aliases and merge keys expanded.
///
/// An empty document is a null node. A text with nothing but comments has no documents.
pub fn parse(source: &Arc<Source>, limits: &Limits) -> Result<Vec<Node>, YamlError> {
    read(source, limits, Repeats::Refused)
}

/// Like [`parse`], but the last of a repeated key wins, as in sealos, sealer and helm.
///
/// Each repeat adds a warning.
pub fn parse_allowing_repeats(
    source: &Arc<Source>,
    limits: &Limits,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Node>, YamlError> {
    read(source, limits, Repeats::LastWins(warnings))
}

/// Like [`parse_allowing_repeats`], but the first wins, as in kustomize's patches.
pub fn parse_keeping_first(
    source: &Arc<Source>,
    limits: &Limits,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Node>, YamlError> {
    read(source, limits, Repeats::FirstWins(warnings))
}

fn read(
    source: &Arc<Source>,
    limits: &Limits,
    repeats: Repeats<'_>,
) -> Result<Vec<Node>, YamlError> {
    limits.file_bytes.check(source.text().len()).map_err(|error| error.context(source.name()))?;
    let options = granit_parser::options! {
        flow_nesting_limit: limits.nesting.value.min(DEEPEST) + 1,
        block_nesting_limit: limits.nesting.value.min(DEEPEST) + 1,
        // As Kubernetes and its tools read them.
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
    };
    let mut builder = Builder::new(source, limits, repeats);
    for event in Parser::new_from_str_with_options(source.text(), options) {
        let (event, place) = event.map_err(|error| {
            let offset = error.marker().byte_offset().unwrap_or_default();
            let span = Span::new(source, offset..offset);
            match error.kind() {
                ErrorKind::RecursionLimitExceeded => too_deep(limits.nesting, &span),
                kind => advice::syntax_error(kind, &span),
            }
        })?;
        builder.take(event, Span::new(source, place.byte_range().unwrap_or_default()))?;
    }
    Ok(builder.finish())
}

fn check_depth(depth: usize, limit: Limit, span: &Span) -> Result<(), YamlError> {
    if depth > limit.value.min(DEEPEST) { Err(too_deep(limit, span)) } else { Ok(()) }
}

fn too_deep(limit: Limit, span: &Span) -> YamlError {
    let error = Limit { value: limit.value.min(DEEPEST), ..limit }.exceeded().at(span);
    if limit.value < DEEPEST {
        error.into()
    } else {
        error.help(format!("flatten the document: {} cannot go higher", limit.setting)).into()
    }
}
