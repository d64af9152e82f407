//! Errors and warnings: for people with the lines of the file that they are about, or as JSON.

use std::io::{self, Write};
use std::sync::OnceLock;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use caulk_base::{Diagnostic, Severity};
use serde_json::json;

use super::{Format, MASK, Verbosity, log, printable};

static FORMAT: OnceLock<Format> = OnceLock::new();

/// Holds for the rest of the process.
pub(crate) fn report_as(format: Format) {
    _ = FORMAT.set(format);
}

pub(crate) fn report(diagnostic: &Diagnostic) {
    let diagnostic = &MASK.hide_in_words(diagnostic.clone());
    log::write(&match diagnostic.severity {
        Severity::Error => format!("error [{}]: {diagnostic}", diagnostic.code.name()),
        other => format!("{}: {diagnostic}", level_name(other)),
    });
    if diagnostic.severity == Severity::Note && Verbosity::chosen() == Verbosity::Quiet {
        return;
    }
    match FORMAT.get().copied().unwrap_or_default() {
        Format::Text => as_text(diagnostic),
        Format::Json => as_json(diagnostic),
    }
}

fn level_name(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Note => "note",
    }
}

/// One object on one line. As a public format, it may gain fields and lose none.
fn as_json(diagnostic: &Diagnostic) {
    let place = diagnostic.labels.first().map(|label| &label.span);
    let object = json!({
        "level": level_name(diagnostic.severity),
        "code": diagnostic.code.name(),
        "message": printable(&diagnostic.message),
        "help": diagnostic.help.as_deref().map(printable),
        "file": place.map(|span| printable(span.source().name())),
        "line": place.map(|span| span.line()),
    });
    _ = io::stderr().write_all(format!("{object}\n").as_bytes());
}

fn as_text(diagnostic: &Diagnostic) {
    let level = match diagnostic.severity {
        Severity::Error => Level::ERROR,
        Severity::Warning => Level::WARNING,
        Severity::Note => Level::NOTE,
    };
    let snippets = diagnostic.labels.iter().enumerate().map(|(index, label)| {
        let kind = if index == 0 { AnnotationKind::Primary } else { AnnotationKind::Context };
        let (line, marked) = MASK.excerpt(&label.span);
        let text = Some(printable(&label.text)).filter(|text| !text.is_empty());
        Snippet::source(line)
            .path(printable(label.span.source().name()))
            .line_start(label.span.line())
            .annotation(kind.span(marked).label(text))
    });
    let help = diagnostic.help.iter().map(|help| Level::HELP.message(printable(help)));
    let title = level.secondary_title(printable(&diagnostic.message));
    // With no source lines, the help is a title of its own, so that no empty margin is drawn.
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
