//! Errors and warnings, with the lines of the file that they are about.

use std::io::Write;
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use caulk_base::{Diagnostic, Label, Severity};

use super::{MASK, printable};

pub(crate) fn report(diagnostic: &Diagnostic) {
    let diagnostic = &MASK.diagnostic(diagnostic.clone());
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let snippets = diagnostic.labels.iter().enumerate().map(|(index, label)| {
        let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        let (line, marked) = excerpt(label);
        let text = Some(printable(&label.text)).filter(|text| !text.is_empty());
        Snippet::source(line)
            .path(printable(label.span.source().name()))
            .line_start(label.span.line())
            .annotation(kind.span(marked).label(text))
    });
    let help = diagnostic.help.iter().map(|help| Level::HELP.message(printable(help)));
    let title = level.secondary_title(printable(&diagnostic.message));
    // With no source lines, the margin that is drawn for them would stand alone.
    let groups = if diagnostic.labels.is_empty() {
        let help = diagnostic.help.iter().map(|help| Level::HELP.secondary_title(printable(help)));
        [title].into_iter().chain(help).map(Group::with_title).collect()
    } else {
        vec![title.elements(snippets).elements(help)]
    };
    for group in groups.chunks(1) {
        _ = writeln!(anstream::stderr(), "{}", Renderer::styled().render(group));
    }
}

/// The first line of a label, with any credential hidden, and the part of it to mark.
fn excerpt(label: &Label) -> (String, Range<usize>) {
    let (text, range) = (label.span.source().text(), label.span.range());
    let start = text[..range.start].rfind('\n').map_or(0, |newline| newline + 1);
    let end = text[range.start..].find('\n').map_or(text.len(), |newline| range.start + newline);
    let line = hide_credentials(&caulk_spec::mask::urls(&text[start..end]));
    let marked =
        line.floor_char_boundary(range.start - start)..line.floor_char_boundary(range.end - start);
    (line, marked)
}

/// Stars out the rest of a line from the value of a key that names a credential.
fn hide_credentials(line: &str) -> String {
    let lower = line.to_ascii_lowercase();
    let value_of = |word: &str| {
        let key = lower.find(word)?;
        Some(key + lower[key..].find([':', '=', ' '])? + 1)
    };
    match ["pass", "pkdata", "token", "secret"].into_iter().filter_map(value_of).min() {
        Some(value) => format!("{} ********", line[..value].trim_end()),
        None => line.to_owned(),
    }
}
