//! A version, its order and its methods.

use std::cmp::Ordering;

use crate::error::Result;
use crate::functions::parameter::{Argument, Parameter};
use crate::{Context, Function, Int, IntType, Object, TemplateError, Text, Value};

#[derive(Clone, Default)]
pub(super) struct Version {
    /// Major, minor and patch.
    pub(super) numbers: [u64; 3],
    pub(super) prerelease: String,
    metadata: String,
    original: String,
    /// Go gives the next version as a struct, and a parsed one as a pointer.
    is_struct: bool,
}

impl Version {
    pub(super) fn parse(text: &str) -> Result<Self> {
        Self::read(text).ok_or_else(|| {
            TemplateError::new(format!("`{text}` is not a version")).help("write one like 1.2.3")
        })
    }

    pub(super) fn read(text: &str) -> Option<Self> {
        let (rest, metadata) = split_label(text.strip_prefix('v').unwrap_or(text), '+')?;
        let (core, prerelease) = split_label(rest, '-')?;
        let mut numbers = [0; 3];
        for (position, digits) in core.split('.').enumerate() {
            *numbers.get_mut(position)? = digits.parse().ok()?;
        }
        let is_padded = |part: &str| part.len() > 1 && part.starts_with('0') && is_number(part);
        (!prerelease.split('.').any(is_padded)).then(|| Self {
            numbers,
            prerelease: prerelease.to_owned(),
            metadata: metadata.to_owned(),
            original: text.to_owned(),
            is_struct: false,
        })
    }

    pub(super) fn compare(&self, other: &Self) -> Ordering {
        self.numbers.cmp(&other.numbers).then_with(|| {
            let is_release = |version: &Self| version.prerelease.is_empty();
            is_release(self).cmp(&is_release(other)).then_with(|| self.labels().cmp(other.labels()))
        })
    }

    /// The parts of the prerelease. Numbers sort before words, as `Ok` does before `Err`.
    fn labels(&self) -> impl Iterator<Item = Result<u64, &str>> {
        self.prerelease.split('.').map(|part| part.parse().map_err(|_| part))
    }

    /// The next major, minor or patch version. The next patch of a prerelease is its release.
    fn next(&self, position: usize) -> Value {
        let mut next = Self { numbers: self.numbers, is_struct: true, ..Self::default() };
        if position < 2 || self.prerelease.is_empty() {
            next.numbers[position] = next.numbers[position].wrapping_add(1);
            next.numbers[position + 1..].fill(0);
        }
        Value::object(next)
    }
}

fn is_number(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Splits off the dotted label after `mark`. `None` if there is one and it is malformed.
fn split_label(text: &str, mark: char) -> Option<(&str, &str)> {
    let Some((before, label)) = text.split_once(mark) else { return Some((text, "")) };
    let is_word = |part: &str| {
        !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
    };
    label.split('.').all(is_word).then_some((before, label))
}

impl Object for Version {
    fn type_name(&self) -> &'static str {
        if self.is_struct { "semver.Version" } else { "*semver.Version" }
    }

    fn text(&self) -> Text {
        let mut text = self.numbers.map(|number| number.to_string()).join(".");
        for (mark, label) in [("-", &self.prerelease), ("+", &self.metadata)] {
            if !label.is_empty() {
                text.extend([mark, label]);
            }
        }
        text.into()
    }

    fn method(&self, name: &str) -> Option<Function> {
        let number = |position: usize| {
            Function::new(move |v: Self| {
                Value::Int(v.numbers[position].cast_signed(), IntType::Uint64)
            })
        };
        let next = |position| Function::new(move |version: Self| version.next(position));
        let test =
            |test: fn(Ordering) -> bool| Function::new(move |a: Self, b: Self| test(a.compare(&b)));
        Some(match name {
            "Major" => number(0),
            "Minor" => number(1),
            "Patch" => number(2),
            "Prerelease" => Function::new(|version: Self| version.prerelease),
            "Metadata" => Function::new(|version: Self| version.metadata),
            "Original" if !self.is_struct => Function::new(|version: Self| version.original),
            "String" => Function::new(|version: Self| version.text()),
            "IncMajor" => next(0),
            "IncMinor" => next(1),
            "IncPatch" => next(2),
            "Compare" => Function::new(|a: Self, b: Self| Int(a.compare(&b) as i64)),
            "Equal" => test(Ordering::is_eq),
            "LessThan" => test(Ordering::is_lt),
            "LessThanEqual" => test(Ordering::is_le),
            "GreaterThan" => test(Ordering::is_gt),
            "GreaterThanEqual" => test(Ordering::is_ge),
            _ => return None,
        })
    }
}

impl Parameter for Version {
    fn accept(argument: Argument, _: &mut Context<'_>) -> Result<Self> {
        argument.object("a version from `semver`")
    }
}
