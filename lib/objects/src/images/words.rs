//! Splits a flag, a command line, a list with commas or a line of TOML into its values.

use std::ops::Range;

pub(super) struct Word<'a> {
    pub(super) span: Range<usize>,
    /// The flag or the variable that the word is the value of.
    pub(super) key: Option<&'a str>,
}

pub(super) fn words(text: &str) -> Vec<Word<'_>> {
    let is_gap = |c: char| c.is_whitespace() || "\"'`,;=[]".contains(c);
    let mut words = Vec::<Word<'_>>::new();
    let mut at = 0;
    while let Some(length) = text[at..].find(|c| !is_gap(c)) {
        let (gap, start) = (&text[at..at + length], at + length);
        at = text[start..].find(is_gap).map_or(text.len(), |length| start + length);
        let key = words.last().and_then(|last| match &text[last.span.clone()] {
            before if gap.contains('=') || is_flag(before) => Some(before),
            _ => last.key.filter(|_| gap == ","),
        });
        words.push(Word { span: start..at, key });
    }
    words
}

/// Whether the word is a flag whose value, if it has one, is the next word.
pub(super) fn is_flag(word: &str) -> bool {
    word.starts_with('-') && !word.contains(['=', ' '])
}
