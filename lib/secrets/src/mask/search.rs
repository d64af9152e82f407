//! Finds values and shapes in a text, and in whatever the text can be decoded to.

use std::ops::Range;

use super::decode::{self, ESCAPES, Escape, FOLDING, WRAPPING};
use super::shape::{self, Credential, KeyBlock};
use super::values::Values;

/// A password in JSON, in base64, in a URL has three layers. Each further one multiplies the work.
const MOST_LAYERS: usize = 3;

/// A line longer than this is searched through one layer less.
const LONG_LINE: usize = 16 << 10;

pub(super) struct Found<'a> {
    pub(super) range: Range<usize>,
    pub(super) cause: Cause<'a>,
}

pub(super) enum Cause<'a> {
    /// With the line of the value that was found.
    Value(&'a str),
    Shape(Credential),
}

#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    values: &'a Values,
    finds_shapes: bool,
}

impl<'a> Search<'a> {
    pub(super) fn of_all(values: &'a Values) -> Self {
        Self { values, finds_shapes: true }
    }

    pub(super) fn of_values(values: &'a Values) -> Self {
        Self { values, finds_shapes: false }
    }

    /// `key` says whether the text starts inside a private key, and then whether it ends in one.
    pub(super) fn run(self, text: &[u8], key: &mut KeyBlock) -> Vec<Found<'a>> {
        if self.values.is_empty() && !self.finds_shapes {
            return Vec::new();
        }
        let mut found = self.through(text, MOST_LAYERS, key);
        found.extend(self.behind(&WRAPPING, text, MOST_LAYERS - 1));
        if self.values.has_spaces() {
            // A shape ends with its line, so it is not looked for in lines that were joined.
            found.extend(Self::of_values(self.values).behind(&FOLDING, text, MOST_LAYERS - 1));
        }
        found
    }

    /// Searches the text as it is, and through as many layers.
    fn through(self, text: &[u8], layers: usize, key: &mut KeyBlock) -> Vec<Found<'a>> {
        let mut found = self.as_it_is(text, key);
        let Some(left) = layers.checked_sub(1) else { return found };
        for (range, decoded) in decode::base64_texts(text) {
            let inside = self.through(&decoded, left, &mut KeyBlock::default());
            found.extend(inside.into_iter().map(|it| Found { range: range.clone(), ..it }));
        }
        let mut start = 0;
        for line in text.split_inclusive(|&byte| byte == b'\n') {
            let left = if line.len() > LONG_LINE { left.min(MOST_LAYERS - 2) } else { left };
            for Found { range, cause } in ESCAPES.iter().flat_map(|it| self.behind(it, line, left))
            {
                found.push(Found { range: start + range.start..start + range.end, cause });
            }
            start += line.len();
        }
        found
    }

    fn behind(self, escape: &Escape, text: &[u8], layers: usize) -> Vec<Found<'a>> {
        let Some(decoded) = escape.undo(text) else { return Vec::new() };
        let found = self.through(&decoded.text, layers, &mut KeyBlock::default());
        found.into_iter().map(|it| Found { range: decoded.origin(&it.range), ..it }).collect()
    }

    fn as_it_is(self, text: &[u8], key: &mut KeyBlock) -> Vec<Found<'a>> {
        let mut found = Vec::new();
        let mut run = 0..0;
        self.values.find(text, |start, length, form| {
            let mut range = start..start + length;
            if form.is_encoded {
                // A run is measured once, however many secrets it holds.
                if range.end > run.end {
                    run = decode::run_around(text, range);
                }
                range = run.clone();
            }
            found.push(Found { range, cause: Cause::Value(&form.piece) });
        });
        if self.finds_shapes {
            let shapes = shape::find(text, key).into_iter();
            found.extend(shapes.map(|(range, kind)| Found { range, cause: Cause::Shape(kind) }));
        }
        found
    }
}
