//! Parses YAML text into trees.

mod advice;
mod builder;
mod collection;
mod events;
mod quick;
mod recent;
mod tag;

use std::borrow::Cow;
use std::sync::Arc;

use caulk_base::{Diagnostic, Limit, Limits, Source, Span};
use granit_parser::{ErrorKind, Parser};

use self::builder::Builder;
use self::collection::Repeats;
use crate::{Node, YamlError};

/// Trees are walked by recursion, so no setting may allow more levels than a stack holds.
const DEEPEST: usize = 1000;

/// Go's libraries accept a comment with no space before it, as in `"a"#b`, and the parser does not.
/// In other tools' files, up to this many are blanked out. Each costs another parse of the text.
const CLOSE_COMMENTS: usize = 32;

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
    mut repeats: Repeats<'_>,
) -> Result<Vec<Node>, YamlError> {
    limits.file_bytes.check(source.text().len()).map_err(|error| error.context(source.name()))?;
    let mut warnings = Vec::new();
    let builder = Builder::new(source, limits, repeats.noting_in(&mut warnings));
    let Some(documents) = quick::read(source.text(), builder) else {
        return with_parser(source, limits, repeats);
    };
    repeats.note(warnings);
    Ok(documents)
}

fn with_parser(
    source: &Arc<Source>,
    limits: &Limits,
    mut repeats: Repeats<'_>,
) -> Result<Vec<Node>, YamlError> {
    let options = granit_parser::options! {
        flow_nesting_limit: limits.nesting.value.min(DEEPEST) + 1,
        block_nesting_limit: limits.nesting.value.min(DEEPEST) + 1,
        // This is how Kubernetes and its tools read a block scalar at the end of a file.
        block_scalar_eof_without_line_feed: true,
        block_scalar_indent_at_least_one: true,
    };
    let mut text = Cow::Borrowed(source.text());
    let mut tries = if matches!(repeats, Repeats::Refused) { CLOSE_COMMENTS } else { 0 };
    loop {
        let mut warnings = Vec::new();
        let mut builder = Builder::new(source, limits, repeats.noting_in(&mut warnings));
        let mut fault = None;
        for event in Parser::new_from_str_with_options(&text, options.clone()) {
            match event {
                Ok((event, place)) => {
                    events::take(&mut builder, event, place.byte_range().unwrap_or_default())?
                }
                Err(error) => {
                    fault = Some(error);
                    break;
                }
            }
        }
        let Some(error) = fault else {
            let documents = builder.finish();
            repeats.note(warnings);
            return Ok(documents);
        };
        let offset = error.marker().byte_offset().unwrap_or_default();
        let span = Span::new(source, offset..offset);
        let comment = text.get(offset..).and_then(|rest| rest.lines().next());
        let comment = comment.filter(|line| line.starts_with('#') && tries < CLOSE_COMMENTS);
        match (error.kind(), comment.map(str::len)) {
            (ErrorKind::CommentNotSeparated, Some(length)) => {
                text.to_mut().replace_range(offset..offset + length, &" ".repeat(length));
            }
            (ErrorKind::RecursionLimitExceeded, _) => return Err(too_deep(limits.nesting, &span)),
            (kind, _) => return Err(advice::syntax_error(kind, &span)),
        }
        tries += 1;
    }
}

fn too_deep(limit: Limit, span: &Span) -> YamlError {
    let error = Limit { value: limit.value.min(DEEPEST), ..limit }.exceeded().at(span);
    if limit.value < DEEPEST {
        error.into()
    } else {
        error.help(format!("flatten the document: {} cannot go higher", limit.setting)).into()
    }
}
