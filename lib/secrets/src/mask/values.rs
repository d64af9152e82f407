//! The secret values of a mask, with each encoding in which they may appear.

use std::collections::BTreeMap;
use std::ops::Bound;
use std::sync::Arc;

/// Hiding every `1` or `no` would make a text unreadable, and guard nothing.
const SHORTEST: usize = 4;

/// A shorter value in another case is more likely to be an ordinary word.
const SHORTEST_IN_ANY_CASE: usize = 8;

/// A longer line is known piece by piece, so that a stream has to look only so far ahead.
const LONGEST_PIECE: usize = 1024;

const FILTER_BITS: u32 = 18;

/// The digits of base64, its form for URLs, base32 and hex.
const ALPHABETS: [&[u8]; 5] = [
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_",
    b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567",
    b"0123456789abcdef",
    b"0123456789ABCDEF",
];

/// An ordered map and not an automaton, which would have to be built anew for each added value.
#[derive(Default)]
pub(super) struct Values {
    forms: BTreeMap<Vec<u8>, Form>,
    /// Marks the first four bytes of each form, so that most of a text needs no look-up.
    filter: Vec<bool>,
    has_spaces: bool,
}

pub(super) struct Form {
    /// The line of a value, or the piece of a line, that this is a form of.
    pub(super) piece: Arc<str>,
    /// The digits on either side of an encoded form hold some of the secret's bits too.
    pub(super) is_encoded: bool,
}

pub(super) fn is_worth_hiding(value: &str) -> bool {
    value.len() >= SHORTEST && !["true", "false"].contains(&value)
}

impl Values {
    pub(super) fn add(&mut self, value: &str) {
        if !is_worth_hiding(value) {
            return;
        }
        let lines = value.lines().map(str::trim);
        // A line that is too short to be hidden alone is still hidden beside the others.
        let has_short_line = lines.clone().any(|line| !line.is_empty() && line.len() < SHORTEST);
        let whole = (has_short_line && value.len() <= LONGEST_PIECE).then_some(value);
        for line in lines.filter(|line| line.len() >= SHORTEST).chain(whole) {
            let mut start = 0;
            while line.len() - start > LONGEST_PIECE {
                let end = line.floor_char_boundary(start + LONGEST_PIECE);
                self.add_piece(&line[start..end]);
                start = end;
            }
            // The last piece overlaps the one before it, so that it is never short.
            let last = line.ceil_char_boundary(line.len().saturating_sub(LONGEST_PIECE));
            self.add_piece(&line[last..]);
        }
    }

    fn add_piece(&mut self, text: &str) {
        if self.forms.get(text.as_bytes()).is_some_and(|form| *form.piece == *text) {
            return;
        }
        let piece = Arc::<str>::from(text);
        self.has_spaces |= text.contains(' ');
        self.filter.resize(1 << FILTER_BITS, false);
        let form = |is_encoded| Form { piece: Arc::clone(&piece), is_encoded };
        // The piece itself replaces another's form that is spelt the same.
        self.forms.remove(text.as_bytes());
        self.insert(text.into(), form(false));
        if text.len() >= SHORTEST_IN_ANY_CASE {
            self.insert(text.to_uppercase().into(), form(false));
            self.insert(text.to_lowercase().into(), form(false));
        }
        for alphabet in ALPHABETS {
            encodings(text.as_bytes(), alphabet).for_each(|it| self.insert(it, form(true)));
        }
    }

    fn insert(&mut self, bytes: Vec<u8>, form: Form) {
        if let Some(start) = bytes.first_chunk() {
            self.filter[slot(u32::from_be_bytes(*start))] = true;
            self.forms.entry(bytes).or_insert(form);
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.forms.is_empty()
    }

    /// Whether YAML could have folded one of them over several lines.
    pub(super) fn has_spaces(&self) -> bool {
        self.has_spaces
    }

    /// The lines and pieces of the values, in sorted order.
    pub(super) fn pieces(&self) -> impl Iterator<Item = &str> {
        let plain = self.forms.iter().filter(|(bytes, form)| **bytes == form.piece.as_bytes());
        plain.map(|(_, form)| &*form.piece)
    }

    /// Gives the start and the length of the longest form at each place where one starts.
    pub(super) fn find<'a>(&'a self, text: &[u8], mut found: impl FnMut(usize, usize, &'a Form)) {
        if self.is_empty() {
            return;
        }
        let filter = self.filter.as_slice();
        let mut last_four = 0_u32;
        let mut end = 0;
        while end < text.len() {
            last_four = last_four << 8 | text[end] as u32;
            end += 1;
            if filter[slot(last_four)]
                && end >= SHORTEST
                && let Some((length, form)) = self.longest_prefix(&text[end - SHORTEST..])
            {
                found(end - SHORTEST, length, form);
            }
        }
    }

    /// A form that `text` starts with sorts no later than it, so only those are tried.
    fn longest_prefix(&self, mut text: &[u8]) -> Option<(usize, &Form)> {
        while text.len() >= SHORTEST {
            let up_to_text = (Bound::Unbounded, Bound::Included(text));
            let (bytes, form) = self.forms.range::<[u8], _>(up_to_text).next_back()?;
            if text.starts_with(bytes) {
                return Some((bytes.len(), form));
            }
            text = &text[..bytes.iter().zip(text).take_while(|(a, b)| a == b).count()];
        }
        None
    }
}

fn slot(four_bytes: u32) -> usize {
    (four_bytes.wrapping_mul(0x9e37_79b1) >> (u32::BITS - FILTER_BITS)) as usize
}

/// The digits that stand for `bytes` alone, for each place that they may have in a longer text.
fn encodings<'a>(bytes: &'a [u8], alphabet: &'a [u8]) -> impl Iterator<Item = Vec<u8>> + 'a {
    let width = alphabet.len().ilog2() as usize;
    let places = (0..width).take_while(move |before| *before == 0 || before * 8 % width != 0);
    places.map(move |before| {
        // These first bits belong to a digit that also stands for the byte before.
        let shared = (width - before * 8 % width) % width;
        let mut digits = Vec::new();
        let mut bits = 0_usize;
        let mut count = 0;
        for (index, &byte) in bytes.iter().enumerate() {
            bits = (bits << 8 | usize::from(byte)) & 0xffff;
            count += if index == 0 { 8 - shared } else { 8 };
            while count >= width {
                count -= width;
                digits.push(alphabet[(bits >> count) % alphabet.len()]);
            }
        }
        digits
    })
}
