//! Errors and warnings, with the lines of the file that they are about.

use std::io::Write;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use caulk_base::{Diagnostic, Severity};

use super::{MASK, printable};

pub(crate) fn report(diagnostic: &Diagnostic) {
    let diagnostic = &MASK.hide_in_words(diagnostic.clone());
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
