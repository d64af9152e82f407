//! helmfile's rules for the top-level keys of a file, which it checks before rendering.

use std::sync::Arc;

use caulk_base::{Diagnostic, Source, Span};

use crate::print::BUILT_KEYS;

const SEPARATOR: &str = "---";

pub(super) fn check(file: &Arc<Source>) -> Result<(), Diagnostic> {
    let keys_and_separators = keys_and_separators(file);
    if keys_and_separators.iter().all(|mark| mark.text() == SEPARATOR) {
        return Err(Diagnostic::error(format!("{} has no top-level key", file.name()))
            .help("start a line with a key such as `releases:`; one that a template writes does not count"));
    }
    let Some(at) = keys_and_separators.iter().position(|mark| mark.text() == "releases") else {
        return Ok(());
    };
    // `build` prints `environments` and `releases` in one part, with nothing left to render.
    if BUILT_KEYS.iter().all(|key| keys_and_separators.iter().any(|mark| mark.text() == *key)) {
        return Ok(());
    }
    let before = &keys_and_separators[..at];
    let releases = &keys_and_separators[at];
    let after = &keys_and_separators[at..];
    if let Some(late) = after.iter().find(|mark| matches!(mark.text(), "bases" | "environments")) {
        return Err(Diagnostic::error(format!("`{}` must come before `releases`", late.text()))
            .at(late)
            .label(releases, "move it above this, with a line of `---` between them"));
    }
    let mut since = before.iter().skip_while(|mark| mark.text() != "environments");
    match since.next() {
        Some(environments) if !since.any(|mark| mark.text() == SEPARATOR) => {
            Err(Diagnostic::error("`environments` and `releases` are in one part")
                .at(releases)
                .label(environments, "this takes effect only in later parts")
                .help("put a line of `---` between them"))
        }
        _ => Ok(()),
    }
}

/// Finds each key that starts a line, and each `---`.
fn keys_and_separators(file: &Arc<Source>) -> Vec<Span> {
    let mut start = 0;
    let mark = |line: &str| {
        let letters = line.bytes().take_while(u8::is_ascii_alphabetic).count();
        let length = match line.trim_end() {
            SEPARATOR => Some(SEPARATOR.len()),
            _ => Some(letters).filter(|_| letters > 0 && line[letters..].starts_with(':')),
        };
        let span = length.map(|length| Span::new(file, start..start + length));
        start += line.len();
        span
    };
    file.text().split_inclusive('\n').filter_map(mark).collect()
}
