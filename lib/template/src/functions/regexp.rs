//! Regular expressions.

use std::collections::HashMap;

use regex::bytes::{Captures, Match, Regex};

use super::parameter::{Argument, Parameter};
use crate::error::Result;
use crate::go::regexp::compile;
use crate::{Context, Functions, Int, List, Text};

/// What compiling a pattern costs, in steps.
const COMPILING: usize = 500;

const MOST_KEPT: usize = 64;

pub(super) fn register(functions: &mut Functions) {
    functions.add_all(&["regexMatch", "mustRegexMatch"], |pattern: Regex, text: Text| {
        pattern.is_match(&text)
    });
    functions.add_all(&["regexFind", "mustRegexFind"], |pattern: Regex, text: Text| {
        pattern.find(&text).map_or(Vec::new(), |found| found.as_bytes().to_vec())
    });
    functions.add_all(&["regexFindAll", "mustRegexFindAll"], find_all);
    functions.add_all(&["regexSplit", "mustRegexSplit"], split);
    functions.add_all(
        &["regexReplaceAll", "mustRegexReplaceAll"],
        |context: &mut Context<'_>, pattern: Regex, text: Text, new: Text| {
            replace(context, &pattern, &text, |groups, out| groups.expand(&new, out))
        },
    );
    functions.add_all(
        &["regexReplaceAllLiteral", "mustRegexReplaceAllLiteral"],
        |context: &mut Context<'_>, pattern: Regex, text: Text, new: Text| {
            replace(context, &pattern, &text, |_, out| out.extend(&*new))
        },
    );
    functions.add("regexQuoteMeta", |text: Text| -> Vec<u8> {
        let escape = |byte: &u8| br"\.+*?()|[]{}^$".contains(byte).then_some(b'\\');
        text.iter().flat_map(|byte| escape(byte).into_iter().chain([*byte])).collect()
    });
}

/// Compiled patterns, kept because loops use the same few over and over.
#[derive(Default)]
pub(crate) struct Patterns(HashMap<String, Regex>);

impl Parameter for Regex {
    fn accept(argument: Argument, context: &mut Context<'_>) -> Result<Self> {
        let pattern = String::accept(argument, context)?;
        if let Some(known) = context.patterns.0.get(&pattern) {
            return Ok(known.clone());
        }
        context.spend(COMPILING + pattern.len())?;
        let compiled = compile(&pattern)?;
        if context.patterns.0.len() == MOST_KEPT {
            context.patterns.0.clear();
        }
        context.patterns.0.insert(pattern, compiled.clone());
        Ok(compiled)
    }
}

/// Go never finds an empty match inside a character.
fn is_whole(found: &Match<'_>, text: &[u8]) -> bool {
    !found.is_empty() || text.get(found.start()).is_none_or(|byte| byte & 0xc0 != 0x80)
}

/// A negative `most` means all.
fn matches<'a>(
    context: &mut Context<'_>,
    pattern: &Regex,
    text: &'a [u8],
    Int(most): Int,
) -> Result<Vec<Match<'a>>> {
    let most = usize::try_from(most).unwrap_or(usize::MAX);
    let found = pattern.find_iter(text).filter(|found| is_whole(found, text)).take(most);
    found.map(|found| context.spend(1).map(|()| found)).collect()
}

fn find_all(context: &mut Context<'_>, pattern: Regex, text: Text, most: Int) -> Result<List> {
    let found = matches(context, &pattern, &text, most)?;
    Ok(List::of_strings(found.iter().map(Match::as_bytes)).nil_if_empty())
}

fn split(context: &mut Context<'_>, pattern: Regex, text: Text, most: Int) -> Result<List> {
    let mut parts: Vec<&[u8]> = Vec::new();
    if most.0 == 0 {
        return Ok(List::of_strings(parts).nil_if_empty());
    }
    if text.is_empty() && !pattern.as_str().is_empty() {
        return Ok(List::of_strings([text]));
    }
    let (mut start, mut end) = (0, 0);
    for found in matches(context, &pattern, &text, most)? {
        if parts.len() + 1 == most.count() {
            break;
        }
        end = found.start();
        if found.end() != 0 {
            parts.push(&text[start..end]);
        }
        start = found.end();
    }
    if end != text.len() {
        parts.push(&text[start..]);
    }
    Ok(List::of_strings(parts))
}

fn replace(
    context: &mut Context<'_>,
    pattern: &Regex,
    text: &[u8],
    write: impl Fn(&Captures<'_>, &mut Vec<u8>),
) -> Result<Vec<u8>> {
    let (mut out, mut copied) = (Vec::new(), 0);
    for groups in pattern.captures_iter(text) {
        let found = groups.get_match();
        if is_whole(&found, text) {
            out.extend(&text[copied..found.start()]);
            write(&groups, &mut out);
            copied = found.end();
            context.spend(1)?;
            context.allow_bytes(out.len())?;
        }
    }
    out.extend(&text[copied..]);
    Ok(out)
}
