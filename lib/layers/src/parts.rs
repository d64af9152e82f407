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
