//! Testing, cutting, quoting and joining strings. Lengths and positions count bytes, as in Go.

use bstr::ByteSlice;

use crate::error::Result;
use crate::go::quote::{chars, quote, rune_slices};
use crate::{Context, Element, Functions, Int, List, Map, Rest, TemplateError, Text, Tree};

pub(super) fn register(functions: &mut Functions) {
    functions.add("hello", || "Hello!");
    functions.add("toString", |Tree(value): Tree| value.to_text());
    functions.add("contains", |part: Text, text: Text| text.contains_str(part));
    functions.add("hasPrefix", |prefix: Text, text: Text| text.starts_with(&prefix));
    functions.add("hasSuffix", |suffix: Text, text: Text| text.ends_with(&suffix));
    functions.add(
        "plural",
        |one: Text, many: Text, Int(count): Int| if count == 1 { one } else { many },
    );

    functions.add("trim", |text: Text| text.trim_with(char::is_whitespace).to_vec());
    functions.add_all(&["trimAll", "trimall"], |unwanted: Text, text: Text| {
        let unwanted: std::collections::HashSet<char> = chars(&unwanted).collect();
        text.trim_with(|c| unwanted.contains(&c)).to_vec()
    });
    functions.add("trimPrefix", |prefix: Text, text: Text| {
        text.strip_prefix(&*prefix).unwrap_or(&text).to_vec()
    });
    functions.add("trimSuffix", |suffix: Text, text: Text| {
        text.strip_suffix(&*suffix).unwrap_or(&text).to_vec()
    });
    functions.add("trunc", |Int(length): Int, text: Text| {
        let byte_count = text.len().min(length.unsigned_abs() as usize);
        if length < 0 { &text[text.len() - byte_count..] } else { &text[..byte_count] }.to_vec()
    });
    functions.add("substr", substr);

    functions
        .add("quote", |values: Rest<Tree>| spaced(values, |text| quote(&text, '"', false).into()));
    functions
        .add("squote", |values: Rest<Tree>| spaced(values, |text| [b"'", &*text, b"'"].concat()));
    functions.add("cat", |values: Rest<Tree>| spaced(values, |text| text.to_vec()));
    functions.add("repeat", repeat);
    functions.add("indent", indent);
    functions.add("nindent", |context: &mut Context<'_>, spaces: Int, text: Text| {
        indent(context, spaces, text).map(|indented| [b"\n", indented.as_slice()].concat())
    });
    functions.add("replace", |context: &mut Context<'_>, old: Text, new: Text, text: Text| {
        replace(context, &old, &new, &text)
    });

    functions.add("splitList", |context: &mut Context<'_>, separator: Text, text: Text| {
        split(context, &separator, usize::MAX, &text).map(List::of_strings)
    });
    functions.add("split", |context: &mut Context<'_>, separator: Text, text: Text| {
        split(context, &separator, usize::MAX, &text).map(numbered)
    });
    functions.add("splitn", |context: &mut Context<'_>, separator: Text, most: Int, text: Text| {
        split(context, &separator, most.0.try_into().unwrap_or(usize::MAX), &text).map(numbered)
    });
}

/// A negative start is the beginning. An end that is negative or too large is the end.
fn substr(Int(start): Int, Int(end): Int, text: Text) -> Result<Vec<u8>> {
    let length = text.len() as i64;
    let stop = if start >= 0 && !(0..=length).contains(&end) { length } else { end };
    let part = usize::try_from(stop).ok().and_then(|stop| text.get(Int(start).count()..stop));
    let out_of_range = || format!("{start} to {end} is out of range for a length of {length}");
    Ok(part.ok_or_else(out_of_range)?.to_vec())
}

/// Joins the values that are not nil with spaces.
fn spaced(values: Rest<Tree>, write: fn(Text) -> Vec<u8>) -> Vec<u8> {
    let present = values.values().into_iter().filter(|value| !value.is_nil());
    bstr::join(" ", present.map(|value| write(value.to_text())))
}

fn repeat(context: &mut Context<'_>, Int(count): Int, text: Text) -> Result<Vec<u8>> {
    let count = usize::try_from(count).map_err(|_| TemplateError::new("the count is negative"))?;
    context.allow_bytes(text.len().saturating_mul(count))?;
    Ok(text.repeat(count))
}

fn indent(context: &mut Context<'_>, spaces: Int, text: Text) -> Result<Vec<u8>> {
    let margin = repeat(context, spaces, " ".into())?;
    let indented = replace(context, b"\n", &[b"\n", margin.as_slice()].concat(), &text)?;
    Ok([margin, indented].concat())
}

/// An empty `old` is found around every character.
fn replace(context: &Context<'_>, old: &[u8], new: &[u8], text: &[u8]) -> Result<Vec<u8>> {
    let found =
        if old.is_empty() { rune_slices(text).count() + 1 } else { text.find_iter(old).count() };
    context.allow_bytes(found.saturating_mul(new.len()))?;
    if old.is_empty() {
        return Ok(bstr::concat(rune_slices(text).flat_map(|rune| [new, rune]).chain([new])));
    }
    Ok(text.replace(old, new))
}

/// An empty separator splits into characters.
fn split(
    context: &mut Context<'_>,
    separator: &[u8],
    most: usize,
    text: &[u8],
) -> Result<Vec<Text>> {
    if !separator.is_empty() {
        context.allow_items(text.splitn_str(most, separator).count())?;
        return Ok(text.splitn_str(most, separator).map(Text::from).collect());
    }
    context.allow_items(text.len().min(most))?;
    let mut parts: Vec<Text> =
        rune_slices(text).take(most.saturating_sub(1)).map(Text::from).collect();
    let rest = &text[parts.iter().map(|part| part.len()).sum()..];
    parts.extend((most > 0 && !rest.is_empty()).then(|| rest.into()));
    Ok(parts)
}

fn numbered(parts: Vec<Text>) -> Map {
    let entry = |(position, part): (usize, Text)| (format!("_{position}").into(), part.into());
    Map::of(Element::String, parts.into_iter().enumerate().map(entry))
}
