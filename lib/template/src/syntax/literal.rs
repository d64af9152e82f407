//! The constants of Go's syntax.

use crate::go::number::{parse_float, parse_int};
use crate::{IntType, Value};

pub(super) fn number(text: &str) -> Option<Value> {
    if let Some(whole) = parse_int(text) {
        return Some(Value::Int(whole, IntType::Int));
    }
    if let Some(parts) = text.strip_suffix('i') {
        let pair = |(at, _)| Some((finite(&parts[..at])?, finite(&parts[at..])?));
        let imaginary = finite(parts).map(|imaginary| (0.0, imaginary));
        // Only a leading sign and that of an exponent can come before the one between the parts.
        let pair = imaginary.or_else(|| parts.match_indices(['+', '-']).take(3).find_map(pair));
        return pair.map(|(real, imaginary)| Value::Complex(real, imaginary));
    }
    finite(text).filter(|_| text.contains(['.', 'e', 'E', 'p', 'P'])).map(Value::Float)
}

fn finite(text: &str) -> Option<f64> {
    parse_float(text).filter(|number| number.is_finite())
}

/// Reads `'a'`, quotes included.
pub(super) fn character(quoted: &str) -> Option<Value> {
    let mut rest = &quoted[1..quoted.len() - 1];
    let code = match unit(&mut rest, '\'')? {
        Unit::Byte(byte) => byte.into(),
        Unit::Char(c) => u32::from(c),
    };
    rest.is_empty().then_some(Value::Int(code.into(), IntType::Int))
}

/// Reads a string in double quotes or backticks, quotes included.
pub(super) fn string(quoted: &str) -> Option<Vec<u8>> {
    let mut rest = &quoted[1..quoted.len() - 1];
    if quoted.starts_with('`') {
        return Some(rest.replace('\r', "").into_bytes());
    }
    let mut bytes = Vec::with_capacity(rest.len());
    while !rest.is_empty() {
        match unit(&mut rest, '"')? {
            Unit::Byte(byte) => bytes.push(byte),
            Unit::Char(c) => bytes.extend(c.encode_utf8(&mut [0; 4]).bytes()),
        }
    }
    Some(bytes)
}

enum Unit {
    Byte(u8),
    Char(char),
}

/// Takes one character or escape from the front of `rest`.
fn unit(rest: &mut &str, quote: char) -> Option<Unit> {
    let text = *rest;
    let mut characters = text.chars();
    let first = characters.next()?;
    let escape = if first == '\\' { Some(characters.next()?) } else { None };
    *rest = characters.as_str();
    let mut digits = |from: usize, count: usize, radix: u32| {
        let (digits, after) = text[from..].split_at_checked(count)?;
        *rest = after;
        digits.chars().try_fold(0, |code, digit| Some(code * radix + digit.to_digit(radix)?))
    };
    Some(match escape {
        None => Unit::Char(first),
        Some('x') => Unit::Byte(digits(2, 2, 16)?.try_into().ok()?),
        Some('0'..='7') => Unit::Byte(digits(1, 3, 8)?.try_into().ok()?),
        Some('u') => Unit::Char(char::from_u32(digits(2, 4, 16)?)?),
        Some('U') => Unit::Char(char::from_u32(digits(2, 8, 16)?)?),
        Some(c) if c == quote || c == '\\' => Unit::Char(c),
        Some(c) => Unit::Byte(b"\x07\x08\x0c\n\r\t\x0b"["abfnrtv".find(c)?]),
    })
}
