//! Hints for common mistakes in YAML.

use caulk_base::Span;
use granit_parser::ErrorKind;

use crate::YamlError;

const TABS: &str = "indent with spaces: YAML allows no tabs there";
const ODD_SPACE: &str =
    "this line has a no-break or other unusual space, perhaps from pasting; retype its spaces";
const FENCE: &str = "remove the lines of ``` that came with the text when it was copied";
const RESERVED: &str =
    "put a value that starts with `*`, `&`, `!`, `@`, `%` or a backtick in quotes";

pub(super) fn syntax_error(kind: &ErrorKind, span: &Span) -> YamlError {
    let text = kind.to_string();
    // The parser opens many messages with what it was doing, which tells the reader nothing.
    let reason = text.strip_prefix("while ").and_then(|rest| rest.split_once(", "));
    let reason = reason.map_or(text.as_str(), |(_, reason)| reason);
    YamlError::new(format!("invalid YAML: {reason}"))
        .at(Some(span))
        .help(for_line(span).or_else(|| for_line_above(span)).unwrap_or_else(|| for_kind(kind)))
}

/// Unusual spaces are text to YAML, so a line indented with them parses, into the wrong tree.
pub(super) fn check_indentation(plain: &Span) -> Result<(), YamlError> {
    let before = &plain.source().text()[..plain.range().start];
    let starts_line = || matches!(before.trim_end_matches(' ').chars().last(), None | Some('\n'));
    if plain.text().starts_with(is_odd_space) && starts_line() {
        let error = YamlError::new("invalid YAML: the indentation is not made of plain spaces");
        return Err(error.at(Some(plain)).help(ODD_SPACE));
    }
    Ok(())
}

/// Returns a hint for a mistake that is visible on the line where `span` starts.
pub(super) fn for_line(span: &Span) -> Option<&'static str> {
    let (before, after) = span.source().text().split_at(span.range().start);
    let start = before.rfind('\n').map_or(0, |newline| newline + 1);
    let end = before.len() + after.find('\n').unwrap_or(after.len());
    let line = &span.source().text()[start..end];
    let content = line.trim_start_matches([' ', '\t']);
    let item = content.trim_start_matches(['-', ' ']);
    let value = item.split_once(": ").map_or(item, |(_, value)| value.trim_start());
    if line[..line.len() - content.len()].contains('\t') {
        Some(TABS)
    } else if line.contains(is_odd_space) {
        Some(ODD_SPACE)
    } else if value.starts_with("{{") || item.starts_with("{{") {
        Some("`{{` opens a mapping in YAML: quote the value, or render the template first")
    } else if line.contains(['“', '”', '‘', '’']) {
        Some("curly quotes are ordinary text in YAML; use straight ones, \" or '")
    } else if ["<<<<<<<", "=======", ">>>>>>>"].iter().any(|mark| line.starts_with(mark)) {
        Some("resolve the merge conflict that is marked here")
    } else if line.starts_with("```") {
        Some(FENCE)
    } else if value.starts_with(['@', '%', '`']) {
        Some(RESERVED)
    } else {
        None
    }
}

/// A key whose colon has an unusual space after it is text, and it is the next line that fails.
fn for_line_above(span: &Span) -> Option<&'static str> {
    let mut lines = span.source().text()[..span.range().start].rsplit('\n');
    let above = lines.nth(1)?;
    if above.starts_with("```") {
        Some(FENCE)
    } else {
        above.contains(is_odd_space).then_some(ODD_SPACE)
    }
}

fn for_kind(kind: &ErrorKind) -> &'static str {
    use ErrorKind::*;
    match kind {
        TabNotAllowed | TabInBlockIndentation | TabInIndentation | TabAtBlockScalarStart => TABS,
        UnknownAnchor => {
            "`*` names an earlier `&anchor`; if the value is text, such as `*.example.com`, \
             put it in quotes"
        }
        MissingAnchorOrAliasName
        | UndeclaredTagHandle
        | InvalidTagTerminator
        | InvalidTagEscape
        | InvalidGlobalTagCharacter
        | MissingTagUri
        | UnclosedVerbatimTag => RESERVED,
        UnexpectedCharacter { .. } => "remove the character, or put the value in double quotes",
        MappingValueNotAllowed | InvalidColonPlacement => {
            "check this line's indentation, and put a value that holds `: ` in quotes"
        }
        UnknownQuotedScalarEscape | InvalidQuotedScalarHexEscape => {
            "a backslash starts an escape in double quotes; double it, or use single quotes"
        }
        UnclosedQuotedScalar | DocumentIndicatorInQuotedScalar => "close the quote",
        InvalidTrailingSingleQuotedScalar | InvalidTrailingDoubleQuotedScalar => {
            "quotes must enclose the whole value; check that an earlier one is closed"
        }
        UnclosedFlowCollection { .. }
        | MismatchedFlowCollectionEnd { .. }
        | MisplacedFlowCollectionEnd
        | ExpectedFlowMappingSeparator
        | ExpectedFlowSequenceSeparator => {
            "check the brackets and commas, and put text that holds any of `[]{},` in quotes"
        }
        InvalidBlockScalarHeader | ZeroBlockScalarIndent => {
            "text after `|` or `>` starts on the next line; or put the value in quotes"
        }
        SimpleKeyExpected => "write `key: value`, with a space after the colon",
        _ => "check that this line is indented like its neighbours, and the line above it",
    }
}

fn is_odd_space(c: char) -> bool {
    matches!(c, '\u{a0}' | '\u{2000}'..='\u{200b}' | '\u{202f}' | '\u{205f}' | '\u{3000}')
}
