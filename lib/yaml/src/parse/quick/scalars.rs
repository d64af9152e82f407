//! Scalars in each of their styles. Only a block may hold a tab.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr3;

use super::cursor::Cursor;
use crate::Style;

pub(super) struct Text<'a> {
    pub(super) value: Cow<'a, str>,
    pub(super) style: Style,
    pub(super) at: Range<usize>,
}

/// A key, or a scalar in brackets. The cursor stops right after it.
pub(super) fn on_one_line<'a>(cursor: &mut Cursor<'a>, in_flow: bool) -> Option<Text<'a>> {
    let start = cursor.offset();
    let value = match *cursor.rest() {
        [b'"' | b'\'', ..] => return quoted(cursor, usize::MAX),
        [b'-' | b':', next, ..] if !b" \n,]}".contains(&next) => words(cursor, in_flow)?,
        [first, ..] if !is_indicator(first) => words(cursor, in_flow)?,
        _ => return None,
    };
    Some(Text { value: value.into(), style: Style::Plain, at: start..cursor.offset() })
}

fn is_indicator(byte: u8) -> bool {
    !byte.is_ascii_alphanumeric() && b"\n-?:,[]{}#&*!|>%@`".contains(&byte)
}

/// The part of a plain scalar that is on this line.
fn words<'a>(cursor: &mut Cursor<'a>, in_flow: bool) -> Option<&'a str> {
    let rest = cursor.rest();
    let mut end = 0;
    loop {
        let tail = &rest[end..];
        end += match in_flow {
            true => tail.iter().position(|byte| b":#\n,[]{}".contains(byte)),
            false => memchr3(b':', b'#', b'\n', tail),
        }
        .unwrap_or(tail.len());
        match rest[end..] {
            [b':', next, ..] if in_flow && b",[]{}".contains(&next) => return None,
            [b':', next, ..] if !matches!(next, b' ' | b'\n') => end += 1,
            [b'#', ..] if !rest[..end].ends_with(b" ") => end += 1,
            _ if cursor.has_tabs() && rest[..end].contains(&b'\t') => return None,
            _ => return Some(cursor.advance(rest[..end].trim_ascii_end().len())),
        }
    }
}

/// Reads on to the next content.
pub(super) fn plain<'a>(cursor: &mut Cursor<'a>, margin: usize) -> Option<Text<'a>> {
    let mut text = on_one_line(cursor, false)?;
    loop {
        cursor.skip_spaces();
        let breaks = cursor.skip_breaks();
        if breaks == 0 {
            return cursor.end_line().and(Some(text));
        }
        if cursor.peek() == Some(b'#') || cursor.column().is_none_or(|column| column < margin) {
            cursor.skip_empty_lines();
            return Some(text);
        }
        fold(text.value.to_mut(), breaks);
        text.value += words(cursor, false)?;
        text.at.end = cursor.offset();
    }
}

/// One line feed stands for a space, and more of them for one fewer.
fn fold(value: &mut String, breaks: usize) {
    match breaks {
        1 => value.push(' '),
        _ => value.extend(std::iter::repeat_n('\n', breaks - 1)),
    }
}

/// The cursor stops right after the closing quote.
pub(super) fn quoted<'a>(cursor: &mut Cursor<'a>, margin: usize) -> Option<Text<'a>> {
    let start = cursor.offset();
    let quote = cursor.peek()?;
    let style = if quote == b'"' { Style::DoubleQuoted } else { Style::SingleQuoted };
    let is_special = |&byte: &u8| {
        matches!(byte, b'\n' | b'\t') || byte == quote || (byte, quote) == (b'\\', b'"')
    };
    let mut value = Cow::Borrowed("");
    cursor.advance(1);
    loop {
        let run = cursor.advance(cursor.rest().iter().position(is_special)?);
        value += if cursor.peek() == Some(b'\n') { run.trim_end_matches(' ') } else { run };
        match *cursor.rest() {
            [b'\n', ..] => fold(value.to_mut(), go_on(cursor, margin)?),
            [b'\\', b'\n', ..] => {
                cursor.advance(1);
                go_on(cursor, margin).filter(|&breaks| breaks == 1)?;
            }
            [b'\\', letter, ..] | [b'\'', letter @ b'\'', ..] => {
                value.to_mut().push(if quote == b'"' { unescaped(letter)? } else { '\'' });
                cursor.advance(2);
            }
            [next, ..] if next == quote => {
                cursor.advance(1);
                return Some(Text { value, style, at: start..cursor.offset() });
            }
            _ => return None,
        }
    }
}

/// Moves to the next line of a quoted scalar, and counts the line feeds before it.
fn go_on(cursor: &mut Cursor<'_>, margin: usize) -> Option<usize> {
    let breaks = cursor.skip_breaks();
    (cursor.column()? >= margin).then_some(breaks)
}

fn unescaped(letter: u8) -> Option<char> {
    match letter {
        b'n' => Some('\n'),
        b'r' => Some('\r'),
        b't' => Some('\t'),
        b'"' | b'\\' | b'/' | b' ' => Some(letter.into()),
        _ => None,
    }
}

/// A scalar after `|` or `>`. Reads on to the next content.
pub(super) fn block<'a>(cursor: &mut Cursor<'a>, margin: usize) -> Option<Text<'a>> {
    let style = if cursor.advance(1) == "|" { Style::Literal } else { Style::Folded };
    let digit = cursor.peek().filter(|byte| matches!(byte, b'1'..=b'9'));
    cursor.advance(digit.is_some().into());
    let chomping = if matches!(cursor.peek(), Some(b'-' | b'+')) { cursor.advance(1) } else { "" };
    cursor.skip_comment()?;
    cursor.skip_break();
    let mut breaks = std::iter::from_fn(|| cursor.skip_break().then_some(())).count();
    let given = digit.map(|digit| margin + usize::from(digit - b'1'));
    cursor.skip_spaces_up_to(given.unwrap_or(usize::MAX));
    let indent = cursor.column().filter(|&column| column >= given.unwrap_or(margin))?;
    cursor.peek().filter(|&first| first != b'\n')?;
    let start = cursor.offset();
    let mut value = String::new();
    let mut may_fold = false;
    while cursor.column() == Some(indent) {
        let line = cursor.rest_of_line();
        let folds = style == Style::Folded && !line.starts_with([' ', '\t']);
        match std::mem::replace(&mut may_fold, folds) && folds {
            true => fold(&mut value, breaks),
            false => value.extend(std::iter::repeat_n('\n', breaks)),
        }
        value += line;
        breaks = 0;
        while cursor.skip_break() {
            cursor.skip_spaces_up_to(indent);
            breaks += 1;
        }
    }
    let kept = match chomping {
        "-" => 0,
        "+" => breaks,
        _ => breaks.min(1),
    };
    value.extend(std::iter::repeat_n('\n', kept));
    let at = start..cursor.offset();
    cursor.skip_empty_lines();
    Some(Text { value: value.into(), style, at })
}
