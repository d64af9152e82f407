//! How Go's YAML library quotes, escapes and folds a scalar.

use memchr::{memchr, memrchr};

use crate::ascii::has_odd_controls;
use crate::emit::{INDENT, pad};
use crate::scalar::is_base_60;
use crate::{Node, Scalar, Version, timestamp};

/// A line is folded at the first space past this column.
const WIDTH: usize = 80;

#[derive(Clone, Copy)]
pub(in crate::emit) enum Place {
    /// Stays on one line.
    Key,
    /// Further lines start at this column.
    Value(usize),
}

/// Writes a scalar and ends its last line.
pub(super) fn value(out: &mut String, node: &Node, column: usize) {
    match node.scalar(Version::V1_1).unwrap_or(Scalar::Null) {
        Scalar::Null => out.push_str("null"),
        Scalar::Bool(truth) => out.push_str(&truth.to_string()),
        Scalar::Int(whole) => out.push_str(&whole.to_string()),
        Scalar::Float(number) => out.push_str(&float(number)),
        Scalar::Str(text) if suits_block(text) => return block(out, text, column),
        Scalar::Str(text) => string(out, text, Place::Value(column)),
    }
    out.push('\n');
}

/// Like [`value`], but a string always has quotes, and any other scalar keeps its text.
pub(super) fn hcl_value(out: &mut String, node: &Node, column: usize) {
    match node.scalar(Version::V1_2) {
        Some(Scalar::Str(text)) if suits_block(text) => return block(out, text, column),
        Some(Scalar::Str(text)) => double_quoted(out, text, Place::Value(column)),
        _ => out.push_str(node.text().unwrap_or_default()),
    }
    out.push('\n');
}

/// The number has been through JSON, where a whole one loses its point.
fn float(number: f64) -> String {
    if let Scalar::Int(whole) = Scalar::resolve(&number.to_string(), Version::V1_1) {
        return whole.to_string();
    }
    shortest(number)
}

/// Go's `%g`, with YAML's words for what is not finite.
pub(in crate::emit) fn shortest(number: f64) -> String {
    let scientific = format!("{number:e}");
    match scientific.split_once('e').map(|(mantissa, power)| (mantissa, power.parse::<i32>())) {
        Some((_, Ok(-4..6))) => number.to_string(),
        Some((mantissa, Ok(exponent))) => format!("{mantissa}e{exponent:+03}"),
        _ => Node::float(number).text().unwrap_or_default().to_owned(),
    }
}

fn suits_block(text: &str) -> bool {
    has_lines(text) && !text.ends_with(' ') && !text.contains(" \n") && are_lines_printable(text)
}

fn has_lines(text: &str) -> bool {
    memchr(b'\n', text.as_bytes()).is_some()
}

fn are_lines_printable(text: &str) -> bool {
    if text.is_ascii() {
        return !has_odd_controls(text) && memchr(b'\t', text.as_bytes()).is_none();
    }
    text.chars().all(|c| is_printable(c) || c == '\n')
}

pub(in crate::emit) fn block(out: &mut String, text: &str, column: usize) {
    out.push('|');
    if text.starts_with([' ', '\n']) {
        out.push_str(&INDENT.to_string());
    }
    out.push_str(match text.strip_suffix('\n') {
        None => "-\n",
        Some(rest) if rest.is_empty() || rest.ends_with('\n') => "+\n",
        Some(_) => "\n",
    });
    let mut start = 0;
    while start < text.len() {
        let length = memchr(b'\n', &text.as_bytes()[start..]).unwrap_or(text.len() - start);
        pad(out, if length == 0 { 0 } else { column });
        out.extend([&text[start..start + length], "\n"]);
        start += length + 1;
    }
}

pub(in crate::emit) fn string(out: &mut String, text: &str, place: Place) {
    if is_word(text) {
        out.push_str(text);
    } else if !reads_as_string(text) || has_lines(text) || !are_lines_printable(text) {
        double_quoted(out, text, place);
    } else if can_be_plain(text) {
        fold(out, "", text, place);
    } else {
        fold(out, "'", &text.replace('\'', "''"), place);
    }
}

pub(super) fn double_quoted(out: &mut String, text: &str, place: Place) {
    fold(out, "\"", &escaped(text), place);
}

/// Most keys and values are of this sort, which needs no closer look.
fn is_word(text: &str) -> bool {
    let is_in_words = |byte: u8| byte.is_ascii_alphabetic() || matches!(byte, b'-'..=b'9' | b'_');
    text.as_bytes().first().is_some_and(u8::is_ascii_alphabetic)
        && text.bytes().all(is_in_words)
        && matches!(Scalar::resolve(text, Version::V1_1), Scalar::Str(_))
}

fn fold(out: &mut String, quote: &str, text: &str, place: Place) {
    out.push_str(quote);
    let Place::Value(indent) = place else { return out.extend([text, quote]) };
    let line = &out[memrchr(b'\n', out.as_bytes()).map_or(0, |end| end + 1)..];
    if line.len() + text.len() <= WIDTH {
        return out.extend([text, quote]);
    }
    let mut column = line.chars().count();
    let mut rest = text;
    while let Some(at) = next_break(text, text.len() - rest.len(), column, quote == "\"") {
        out.extend([&text[text.len() - rest.len()..at], "\n"]);
        rest = &text[at + 1..];
        let escape = if rest.starts_with(' ') { "\\" } else { "" };
        pad(out, indent);
        out.push_str(escape);
        column = indent + escape.len();
    }
    out.extend([rest, quote]);
}

/// The first space at which `text` may be folded, if the byte at `start` is written at `column`.
fn next_break(text: &str, start: usize, column: usize, can_escape: bool) -> Option<usize> {
    let (rest, room) = (&text[start..], (WIDTH + 1).saturating_sub(column));
    let fitting = match rest.as_bytes().get(..room)?.is_ascii() {
        true => room,
        false => rest.char_indices().nth(room)?.0,
    };
    (start + fitting..text.len()).find(|&at| {
        text.as_bytes()[at] == b' '
            && !(at == 0 || text[..at].ends_with(' ') || at + 1 == text.len())
            // Only an escape can keep a space at the start of a line.
            && (can_escape || !text[at + 1..].starts_with(' '))
    })
}

fn escaped(text: &str) -> String {
    // After a byte order mark, Go's library takes every character for one.
    let escapes_all = text.starts_with('\u{feff}');
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        let letter = match c {
            '"' | '\\' => Some(c),
            '\0' => Some('0'),
            '\x07'..='\r' => Some(b"abtnvfr"[c as usize - 7].into()),
            '\x1b' => Some('e'),
            '\u{85}' => Some('N'),
            '\u{a0}' if escapes_all => Some('_'),
            '\u{2028}' => Some('L'),
            '\u{2029}' => Some('P'),
            _ => None,
        };
        match (letter, u32::from(c)) {
            (Some(letter), _) => out.extend(['\\', letter]),
            _ if is_printable(c) && !escapes_all => out.push(c),
            (_, code @ ..=0xff) => out += &format!("\\x{code:02X}"),
            (_, code @ ..=0xffff) => out += &format!("\\u{code:04X}"),
            (_, code) => out += &format!("\\U{code:08X}"),
        }
    }
    out
}

/// Go's library escapes whatever takes four bytes, such as an emoji.
pub(in crate::emit) fn is_printable(c: char) -> bool {
    c.len_utf8() < 4 && crate::emit::quoting::is_printable(c)
}

fn can_be_plain(text: &str) -> bool {
    let opens_safely = match text.as_bytes() {
        [b'-' | b'?'] | [b'-' | b'?', b' ', ..] => false,
        [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => false,
        [first, ..] => !b" #,[]{}&*!|>'\"%@`".contains(first),
        [] => false,
    };
    opens_safely && !text.ends_with([' ', ':']) && !text.contains(": ") && !text.contains(" #")
}

fn reads_as_string(text: &str) -> bool {
    matches!(Scalar::resolve(text, Version::V1_1), Scalar::Str(_))
        && !is_base_60(text)
        && timestamp::read(text).is_none()
}
