//! Hides secrets in any text that is about to be shown.
//!
//! A secret is known in three ways: by its value, which a [`Mask`] has been told; by its shape, as
//! a private key is; and by the name that stands before it, as in `password=…`. Values and shapes
//! are also found where a template or a program has quoted or encoded them.

mod decode;
mod derived;
mod diagnostic;
mod document;
mod names;
mod search;
mod shape;
mod stream;
#[cfg(test)]
mod tests;
mod values;

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{Mutex, PoisonError, RwLock, RwLockReadGuard};

use caulk_yaml::{Node, Scalar, Version};
use sha2::{Digest, Sha256};

pub use self::derived::{decoy, differences};
use self::diagnostic::Quoted;
pub use self::names::{arguments, is_sensitive, settings};
use self::search::{Cause, Search};
pub use self::shape::Credential;
use self::shape::KeyBlock;
pub use self::stream::MaskedStream;
use self::values::Values;

pub const HIDDEN: &str = "********";

/// The secret values of a run. Threads can share it, and adding a value stays cheap however many it
/// holds.
#[derive(Default)]
pub struct Mask {
    values: RwLock<Values>,
    /// The last file that was masked for an excerpt. It is cached, since one file may have
    /// thousands of errors.
    last_quoted: Mutex<Option<Quoted>>,
}

/// The first private key or URL with a password in a text, also where it is quoted or in base64.
pub fn credential_in(text: &[u8]) -> Option<Credential> {
    let values = Values::default();
    let found = Search::of_all(&values).run(text, &mut KeyBlock::default());
    found.into_iter().find_map(|found| match found.cause {
        Cause::Shape(credential) => Some(credential),
        Cause::Value(_) => None,
    })
}

/// What makes a variable a credential: the shape of its value, or else its name.
pub fn credential_of(name: &str, value: &str) -> Option<Credential> {
    let by_name = || names::holds_secret(name) && values::is_worth_hiding(value);
    credential_in(value.as_bytes()).or_else(|| by_name().then_some(Credential::Named))
}

/// Whether a line of a file gives a value to a name such as `password`.
pub fn has_named_credential(text: &str) -> bool {
    text.lines().any(|line| !diagnostic::typed_secrets(line).is_empty())
}

impl Mask {
    /// From now on hides each line of `value`, however it is quoted or encoded.
    pub fn add(&self, value: &str) {
        *self.last_quoted.lock().unwrap_or_else(PoisonError::into_inner) = None;
        self.values.write().unwrap_or_else(PoisonError::into_inner).add(value);
    }

    /// Adds each string and number of a tree.
    pub fn add_tree(&self, node: &Node) {
        match node.scalar(Version::V1_2) {
            Some(Scalar::Null | Scalar::Bool(_)) => {}
            Some(_) => self.add(node.text().unwrap_or_default()),
            None => {
                let values = node.as_mapping().into_iter().flatten().map(|(_, value)| value);
                let items = node.as_sequence().unwrap_or_default();
                values.chain(items).for_each(|child| self.add_tree(child));
            }
        }
    }

    /// Adds a variable's value if its name calls it a secret, and any URL's password in it.
    pub fn add_variable(&self, name: &str, value: &str) {
        if names::holds_secret(name) {
            self.add(value);
        }
        for (range, _) in shape::find(value.as_bytes(), &mut KeyBlock::default()) {
            self.add(value.get(range).unwrap_or_default());
        }
    }

    /// Whether no value has been added.
    pub fn is_empty(&self) -> bool {
        self.values().is_empty()
    }

    /// A salted digest of the values, which is equal for two masks with the same values.
    pub fn digest(&self, salt: &str) -> String {
        let mut digest = Sha256::new().chain_update(salt);
        for piece in self.values().pieces() {
            digest.update((piece.len() as u64).to_be_bytes());
            digest.update(piece);
        }
        hex::encode(digest.finalize())
    }

    /// Whether `text` holds one of the secret values.
    pub fn finds(&self, text: &str) -> bool {
        !self.found_in(text).is_empty()
    }

    /// The lines of its values that `text` holds.
    pub fn found_in(&self, text: &str) -> Vec<String> {
        let values = self.values();
        let found = Search::of_values(&values).run(text.as_bytes(), &mut KeyBlock::default());
        let pieces = found.into_iter().filter_map(|found| match found.cause {
            Cause::Value(piece) => Some(piece),
            Cause::Shape(_) => None,
        });
        pieces.collect::<BTreeSet<_>>().into_iter().map(str::to_owned).collect()
    }

    /// The lines of `text`, counted from 0, that hold one of its values or a part of one.
    pub fn lines_with_values(&self, text: &[u8]) -> Vec<Range<usize>> {
        let values = self.values();
        let found = Search::of_values(&values).run(text, &mut KeyBlock::default());
        if found.is_empty() {
            return Vec::new();
        }
        let ends: Vec<usize> = (0..text.len()).filter(|at| text[*at] == b'\n').collect();
        let line = |at: usize| ends.partition_point(|end| *end < at);
        merged(found.iter().map(|it| line(it.range.start)..line(it.range.end - 1) + 1).collect())
    }

    /// Hides values and shapes. The text keeps its number of lines.
    pub fn hide<'a>(&self, text: &'a str) -> Cow<'a, str> {
        let values = self.values();
        let found = Search::of_all(&values).run(text.as_bytes(), &mut KeyBlock::default());
        if found.is_empty() {
            return text.into();
        }
        let ranges = found.into_iter().map(|found| {
            text.floor_char_boundary(found.range.start)..text.ceil_char_boundary(found.range.end)
        });
        String::from_utf8_lossy(&replace(text.as_bytes(), ranges.collect())).into_owned().into()
    }

    fn values(&self) -> RwLockReadGuard<'_, Values> {
        self.values.read().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Sorts the ranges, and joins those that touch.
fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|later, earlier| {
        let touches = later.start <= earlier.end;
        if touches {
            earlier.end = earlier.end.max(later.end);
        }
        touches
    });
    ranges
}

/// Puts stars in place of each line of each range.
fn replace(text: &[u8], ranges: Vec<Range<usize>>) -> Vec<u8> {
    let mut shown = Vec::with_capacity(text.len());
    let mut from = 0;
    for range in merged(ranges) {
        shown.extend_from_slice(&text[from..range.start]);
        for line in text[range.clone()].split_inclusive(|&byte| byte == b'\n') {
            let content = line.trim_ascii();
            let start = line.len() - line.trim_ascii_start().len();
            shown.extend_from_slice(&line[..start]);
            if !content.is_empty() {
                shown.extend_from_slice(HIDDEN.as_bytes());
            }
            shown.extend_from_slice(&line[start + content.len()..]);
        }
        from = range.end;
    }
    shown.extend_from_slice(&text[from..]);
    shown
}
