//! Masks output that comes in pieces, holding only a bounded part of it.

use super::decode::{NARROWEST_WRAP, is_digit};
use super::search::Search;
use super::shape::KeyBlock;
use super::{Mask, replace};

/// Output with no line end is passed on once this much is held.
const MOST_HELD: usize = 1 << 20;

/// This much is held back, since a secret may continue in the next piece. It is many times longer
/// than any form of a secret that is searched for.
const OVERLAP: usize = 64 << 10;

/// Gives the same lines however the output is cut into pieces.
pub struct MaskedStream<'a> {
    mask: &'a Mask,
    hides_shapes: bool,
    held: Vec<u8>,
    /// Where the last line of `held` starts.
    line_start: usize,
    /// How much at the start of `held` belongs to a secret that began before it.
    hidden_start: usize,
    key: KeyBlock,
    has_hidden: bool,
}

impl Mask {
    /// Hides values and shapes.
    pub fn stream(&self) -> MaskedStream<'_> {
        MaskedStream { hides_shapes: true, ..self.stream_of_values() }
    }

    /// Hides only the known values, for output that is to be stored.
    pub fn stream_of_values(&self) -> MaskedStream<'_> {
        MaskedStream {
            mask: self,
            hides_shapes: false,
            held: Vec::new(),
            line_start: 0,
            hidden_start: 0,
            key: KeyBlock::default(),
            has_hidden: false,
        }
    }
}

impl MaskedStream<'_> {
    /// Takes the next bytes, and gives back what can now be shown.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut shown = Vec::new();
        for piece in bytes.chunks(OVERLAP) {
            let mut ready = 0;
            for part in piece.split_inclusive(|&byte| byte == b'\n') {
                self.held.extend_from_slice(part);
                if part.ends_with(b"\n") {
                    if !is_wrapped(&self.held[self.line_start..]) {
                        ready = self.held.len();
                    }
                    self.line_start = self.held.len();
                }
            }
            if ready > 0 {
                shown.extend(self.release(ready, ready));
            } else if self.held.len() >= MOST_HELD {
                shown.extend(self.release(self.held.len() - OVERLAP, self.held.len()));
            }
        }
        shown
    }

    /// Gives back all that is still held. What is pushed afterwards is a new text.
    pub fn finish(&mut self) -> Vec<u8> {
        let shown = self.release(self.held.len(), self.held.len());
        self.key = KeyBlock::default();
        shown
    }

    /// Whether it has hidden anything so far.
    pub fn has_hidden(&self) -> bool {
        self.has_hidden
    }

    /// Masks and returns the first `length` held bytes, after searching the first `searched`.
    fn release(&mut self, length: usize, searched: usize) -> Vec<u8> {
        let values = self.mask.values();
        let search = if self.hides_shapes { Search::of_all } else { Search::of_values }(&values);
        let mut key = self.key;
        let found = search.run(&self.held[..searched], &mut key);
        if length == searched {
            self.key = key;
        } else {
            super::shape::find(&self.held[..length], &mut self.key);
        }
        let mut ranges: Vec<_> = found.into_iter().map(|found| found.range).collect();
        ranges.push(0..self.hidden_start);
        ranges.retain(|range| !range.is_empty() && range.start < length);
        self.hidden_start =
            ranges.iter().map(|range| range.end.saturating_sub(length)).max().unwrap_or(0);
        ranges.iter_mut().for_each(|range| range.end = range.end.min(length));
        self.has_hidden |= !ranges.is_empty();
        let shown = replace(&self.held[..length], ranges);
        self.held.drain(..length);
        self.line_start = self.line_start.saturating_sub(length);
        shown
    }
}

/// Whether a line is base64 or hex that the next one may continue.
fn is_wrapped(line: &[u8]) -> bool {
    let digits = line.trim_ascii();
    digits.len() >= NARROWEST_WRAP && digits.iter().all(|byte| is_digit(*byte))
}
