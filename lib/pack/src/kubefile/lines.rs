//! Joins continued lines and drops comments.

use std::sync::Arc;

use caulk_base::{Diagnostic, Source, Span};

pub(super) struct Line {
    pub(super) text: String,
    /// The first of the lines that it was joined from.
    pub(super) span: Span,
    pub(super) escape: char,
}

impl Line {
    pub(super) fn has_here_document(&self) -> bool {
        self.text.split_whitespace().any(|word| word.starts_with("<<"))
    }
}

pub(super) fn split(source: &Arc<Source>) -> Result<Vec<Line>, Diagnostic> {
    if let Some(offset) = source.text().find('\r') {
        return Err(Diagnostic::error("a line ends with a lone carriage return")
            .at(&Span::new(source, offset..offset))
            .help("save the file with LF or CRLF line ends"));
    }
    let escape = escape_directive(source.text());
    let mut lines = Vec::new();
    let mut continued = None::<Line>;
    let mut offset = 0;
    for raw in source.text().split('\n') {
        let start = offset;
        let text = raw.trim_end();
        offset += raw.len() + 1;
        let indented = text.trim_start();
        if indented.is_empty() || indented.starts_with('#') {
            continue;
        }
        let mut line = continued.take().unwrap_or_else(|| {
            let end = start + text.len();
            Line { text: String::new(), span: Span::new(source, end - indented.len()..end), escape }
        });
        match text.strip_suffix(escape).filter(|rest| !rest.ends_with(escape)) {
            Some(rest) => {
                line.text += rest;
                continued = Some(line);
            }
            None => {
                line.text += text;
                lines.push(line);
            }
        }
    }
    lines.extend(continued.filter(|line| !line.text.trim().is_empty()));
    Ok(lines)
}

/// The escape character. Files written for Windows choose the backtick, in the `# key=value` lines
/// at their top.
fn escape_directive(text: &str) -> char {
    let mut directives =
        text.lines().map_while(|line| line.trim().strip_prefix('#')?.split_once('='));
    let backtick = directives
        .any(|(key, value)| key.trim().eq_ignore_ascii_case("escape") && value.trim() == "`");
    if backtick { '`' } else { '\\' }
}
