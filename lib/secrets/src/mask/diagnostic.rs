//! Hides secrets in errors and warnings, which quote lines of files.

use std::ops::Range;
use std::sync::{Arc, PoisonError};

use caulk_base::{Diagnostic, Source, Span};

use super::{HIDDEN, Mask, names};

/// A longer line is not quoted: nobody could read it, and all of it would have to be searched.
const LONGEST_QUOTED_LINE: usize = 16 << 10;

/// A file with its lines as they may be shown.
pub(super) struct Quoted {
    source: Arc<Source>,
    lines: Vec<String>,
}

impl Mask {
    /// Hides secrets in the message, and drops the excerpts of any file that holds a known secret.
    pub fn diagnostic(&self, diagnostic: Diagnostic) -> Diagnostic {
        let diagnostic = self.hide_in_words(diagnostic);
        if diagnostic.labels.iter().any(|label| self.finds(label.span.source().text())) {
            return crate::without_quotes(diagnostic);
        }
        diagnostic
    }

    /// Hides secrets in the message, including passwords from the lines that it points at. The
    /// remaining labels can be given to [`Self::excerpt`].
    pub fn hide_in_words(&self, mut diagnostic: Diagnostic) -> Diagnostic {
        if diagnostic.labels.iter().any(|label| line_of(&label.span).len() > LONGEST_QUOTED_LINE) {
            diagnostic = crate::without_quotes(diagnostic);
        }
        let lines = diagnostic.labels.iter().map(|label| {
            let text = label.span.source().text();
            text[line_of(&label.span)].to_owned()
        });
        let typed: Vec<String> = lines.flat_map(|line| typed_secrets(&line)).collect();
        let texts = diagnostic.labels.iter_mut().map(|label| &mut label.text);
        for text in texts.chain([&mut diagnostic.message]).chain(&mut diagnostic.help) {
            *text = hide_quoted_parts(&self.hide(text), &typed);
        }
        diagnostic
    }

    /// The first line of a span, fit to be shown, and the part of it to mark.
    pub fn excerpt(&self, span: &Span) -> (String, Range<usize>) {
        let text = span.source().text();
        let line = line_of(span);
        let mut quoted = self.last_quoted.lock().unwrap_or_else(PoisonError::into_inner);
        quoted.take_if(|quoted| !Arc::ptr_eq(&quoted.source, span.source()));
        let Quoted { lines, .. } = quoted.get_or_insert_with(|| Quoted {
            source: Arc::clone(span.source()),
            lines: self.lines(&without_long_lines(text)),
        });
        let shown = hide_after_bare_name(lines.get(span.line() - 1).map_or("", String::as_str));
        let same =
            shown.bytes().zip(text[line.clone()].bytes()).take_while(|(a, b)| a == b).count();
        // Past the first hidden byte, places in the line no longer match.
        let start = span.range().start - line.start;
        let end = span.range().end - line.start;
        let end = if end > same { shown.len() } else { shown.floor_char_boundary(end) };
        let marked = shown.floor_char_boundary(start.min(same))..end;
        (shown, marked)
    }
}

/// Cuts very long lines short. Their start stays, since its key may mark the lines below as secret.
fn without_long_lines(text: &str) -> String {
    let lines = text.split('\n').map(|line| &line[..line.floor_char_boundary(LONGEST_QUOTED_LINE)]);
    lines.collect::<Vec<_>>().join("\n")
}

fn line_of(span: &Span) -> Range<usize> {
    let text = span.source().text();
    let at = span.range().start;
    let start = text[..at].rfind('\n').map_or(0, |newline| newline + 1);
    start..text[at..].find('\n').map_or(text.len(), |newline| at + newline)
}

/// A line that is in error may lack its colon, and a Kubefile's `ENV` needs no `=`.
fn hide_after_bare_name(line: &str) -> String {
    let mut end = 0;
    for word in line.split_inclusive(' ') {
        end += word.len();
        let is_name = word.trim_end().chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        if is_name && names::holds_secret(word.trim_end()) && !line[end..].trim().is_empty() {
            return format!("{}{HIDDEN}", &line[..end]);
        }
    }
    line.to_owned()
}

/// The values that a line gives to names such as `passwd`, unless they only refer to a secret.
pub(super) fn typed_secrets(line: &str) -> Vec<String> {
    let value = |(at, _): (usize, &str)| {
        let name = line[..at].trim_end_matches([' ', '"', '\'']);
        let name = name.rsplit(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).next()?;
        let rest = line[at + 1..].trim_start();
        let value = rest.split(", ").next()?.trim_end_matches([' ', '}', ']']);
        let refers = crate::has_reference(value)
            || value.trim_start_matches(['"', '\'']).starts_with("{{ ")
            || value.starts_with(['[', '{']) && value.contains([' ', '.']);
        let is_password = names::holds_secret(name) && name != "key" && !name.ends_with("ts");
        (is_password && !value.is_empty() && !refers).then(|| value.to_owned())
    };
    // Only the first 256 names of a line are looked at, since each value is copied.
    line.match_indices([':', '=']).take(256).filter_map(value).collect()
}

/// Hides parts of secrets that a parser's error quotes, such as an alias, a tag or a function's
/// name.
fn hide_quoted_parts(message: &str, secrets: &[String]) -> String {
    let is_secret = |part: &str| {
        let part = part.replace("\\\"", "\"").replace("\\\\", "\\");
        let part = part.trim_matches(|c: char| c.is_ascii_punctuation());
        part.len() > 2 && secrets.iter().any(|secret| secret.contains(part))
    };
    let mut message = message.to_owned();
    for mark in ["`", "\"", "'"] {
        let parts = message.split(mark).enumerate();
        let shown =
            parts.map(|(at, part)| if at % 2 == 1 && is_secret(part) { HIDDEN } else { part });
        message = shown.collect::<Vec<_>>().join(mark);
    }
    let whole = Mask::default();
    secrets.iter().for_each(|it| whole.add(it.trim_matches(['"', '\'', '*', '&', '!'])));
    whole.hide(&message).into_owned()
}
