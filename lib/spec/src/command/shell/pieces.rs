//! Scans a shell line once for `$(KEY)` and `$$`.

use crate::Env;
use crate::command::is_upper_case;
use crate::env::LONGEST_KEY;

#[derive(Debug)]
pub(super) enum Piece {
    /// An ordinary character, which is passed on to the shell.
    Char(char),
    Reference(Reference),
}

#[derive(Debug)]
pub(super) struct Reference {
    pub(super) key: String,
    pub(super) meaning: Meaning,
}

#[derive(Debug)]
pub(super) enum Meaning {
    Value(String),
    Escaped,
    Unknown,
}

impl Piece {
    pub(super) fn as_char(&self) -> Option<char> {
        match self {
            Self::Char(c) => Some(*c),
            Self::Reference(_) => None,
        }
    }
}

impl Reference {
    pub(super) fn as_written(&self) -> String {
        format!("$({})", self.key)
    }
}

pub(super) fn scan(line: &str, env: &Env) -> Vec<Piece> {
    let mut pieces = Vec::new();
    let mut rest = line;
    while let Some((before, after)) = rest.split_once('$') {
        pieces.extend(before.chars().map(Piece::Char));
        let escaped = after.strip_prefix('$');
        rest = escaped.unwrap_or(after);
        match bracketed(rest).filter(|key| env.contains(key) || is_upper_case(key)) {
            Some(key) => {
                let unescaped = || env.get(key).map_or(Meaning::Unknown, Meaning::Value);
                let meaning = if escaped.is_some() { Meaning::Escaped } else { unescaped() };
                pieces.push(Piece::Reference(Reference { key: key.to_owned(), meaning }));
                rest = &rest[key.len() + "()".len()..];
            }
            None => pieces.push(Piece::Char('$')),
        }
    }
    pieces.extend(rest.chars().map(Piece::Char));
    pieces
}

/// The `KEY` of a text that starts with `(KEY)`.
fn bracketed(text: &str) -> Option<&str> {
    let inside = text.strip_prefix('(')?;
    let length = inside.bytes().take(LONGEST_KEY + 1).position(|byte| byte == b')')?;
    Some(&inside[..length])
}
