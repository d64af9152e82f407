//! A file's parts, each of which is rendered with what the earlier ones set.

use std::sync::Arc;

use caulk_base::{Piece, Source, Span};

const SEPARATOR: &str = "\n---\n";

/// Cuts at each line that is exactly `---`, other than the first line. As in helmfile, a part
/// loses the line end before the cut.
pub fn split(source: &Arc<Source>) -> Vec<Arc<Source>> {
    if !source.text().contains(SEPARATOR) {
        return vec![Arc::clone(source)];
    }
    let mut start = 0;
    let part = |text: &str| {
        let origin = Span::new(source, start..start + text.len());
        start += text.len() + SEPARATOR.len();
        Source::derived(source.name(), text, vec![Piece { start: 0, origin, is_copy: true }])
    };
    source.text().split(SEPARATOR).map(part).collect()
}

/// Cuts where YAML ends a document: also at `---` with spaces or a comment after it. A part keeps
/// its last line end, which belongs to a block of text that ends there.
pub fn split_as_yaml(source: &Arc<Source>) -> Vec<Arc<Source>> {
    let text = source.text();
    let mut ranges = Vec::new();
    let mut start = 0;
    let mut at = 0;
    for line in text.split_inclusive(['\n', '\r']) {
        let rest = line.strip_prefix("---").filter(|rest| !rest.starts_with('#'));
        if rest.is_some_and(|rest| rest.trim().is_empty() || rest.trim().starts_with('#')) {
            ranges.push(start..at);
            start = at + line.len();
        }
        at += line.len();
    }
    if ranges.is_empty() {
        return vec![Arc::clone(source)];
    }
    let part = |range| {
        let origin = Span::new(source, range);
        let text = origin.text().to_owned();
        Source::derived(source.name(), text, vec![Piece { start: 0, origin, is_copy: true }])
    };
    ranges.into_iter().chain(std::iter::once(start..at)).map(part).collect()
}
