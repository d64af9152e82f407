//! Shortening and wrapping text. Sprig does all of this byte by byte, even outside ASCII.

use bstr::ByteSlice;

use crate::error::Result;
use crate::{Context, Functions, Int, Text};

const DOTS: &[u8] = b"...";

pub(super) fn register(functions: &mut Functions) {
    functions.add("abbrev", |width: Int, text: Text| abbreviate(&text, 0, width.count()));
    functions.add("abbrevboth", |offset: Int, width: Int, text: Text| {
        abbreviate(&text, offset.count(), width.count())
    });
    functions.add("nospace", |text: Text| {
        let visible = as_latin1(&text).filter(|c| !c.is_whitespace());
        if as_latin1(&text).any(char::is_whitespace) {
            visible.collect::<String>().into()
        } else {
            text.clone()
        }
    });
    functions.add("initials", |text: Text| -> String {
        let text: String = as_latin1(&text).collect();
        text.split_whitespace().filter_map(|word| word.chars().next()).collect()
    });
    functions.add("wrap", |context: &mut Context<'_>, width: Int, text: Text| {
        wrap(context, &text, width, b"\n", false)
    });
    functions.add("wrapWith", |context: &mut Context<'_>, width: Int, mark: Text, text: Text| {
        wrap(context, &text, width, if mark.is_empty() { b"\n" } else { &mark }, true)
    });
}

fn as_latin1(text: &[u8]) -> impl Iterator<Item = char> {
    text.iter().copied().map(char::from)
}

/// At most `width` bytes that show the byte at `offset`, with dots for what is left out.
fn abbreviate(text: &[u8], offset: usize, width: usize) -> Vec<u8> {
    let narrowest = 1 + DOTS.len() * if offset > 0 { 2 } else { 1 };
    if width < narrowest || text.len() <= width {
        return text.to_vec();
    }
    let room = width - DOTS.len();
    match offset.min(text.len() - room) {
        ..=4 => [&text[..room], DOTS].concat(),
        start => [DOTS, &abbreviate(&text[start..], 0, room)].concat(),
    }
}

fn wrap(
    context: &Context<'_>,
    mut rest: &[u8],
    width: Int,
    mark: &[u8],
    splits_words: bool,
) -> Result<Vec<u8>> {
    let width = width.count().max(1);
    let mut out = Vec::new();
    while rest.len() > width {
        if let Some(after_space) = rest.strip_prefix(b" ") {
            rest = after_space;
            continue;
        }
        let (line, after) = match rest[..=width].rfind_byte(b' ') {
            Some(space) => (&rest[..space], &rest[space + 1..]),
            None if splits_words => rest.split_at(width),
            None => match rest.split_once_str(" ") {
                Some(parts) => parts,
                None => break,
            },
        };
        out.extend(line.iter().chain(mark));
        context.allow_bytes(out.len())?;
        rest = after;
    }
    out.extend(rest);
    Ok(out)
}
