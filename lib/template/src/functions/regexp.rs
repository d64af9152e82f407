//! Regular expressions.

use std::collections::HashMap;
use std::rc::Rc;

use regex::bytes::{Captures, Match, Regex};

use super::parameter::{Argument, Parameter};
use crate::error::Result;
use crate::go::regexp::compile;
use crate::{Context, Functions, Int, List, Text};

/// What compiling a pattern costs, in steps.
const COMPILING: usize = 500;

const MOST_KEPT: usize = 64;

/// The `Regex` is shared, since a clone would have to fill its caches again.
type Pattern = Rc<Regex>;

pub(super) fn register(functions: &mut Functions) {
    functions.add_all(&["regexMatch", "mustRegexMatch"], |pattern: Pattern, text: Text| {
        pattern.is_match(&text)
    });
    functions.add_all(&["regexFind", "mustRegexFind"], |pattern: Pattern, text: Text| {
        pattern.find(&text).map_or(Vec::new(), |found| found.as_bytes().to_vec())
    });
    functions.add_all(&["regexFindAll", "mustRegexFindAll"], find_all);
    functions.add_all(&["regexSplit", "mustRegexSplit"], split);
    functions.add_all(
        &["regexReplaceAll", "mustRegexReplaceAll"],
        |context: &mut Context<'_>, pattern: Pattern, text: Text, new: Text| {
            let references = new.iter().filter(|byte| **byte == b'$').count();
            replace(context, &pattern, &text, references, |groups, out| groups.expand(&new, out))
        },
    );
    functions.add_all(
        &["regexReplaceAllLiteral", "mustRegexReplaceAllLiteral"],
        |context: &mut Context<'_>, pattern: Pattern, text: Text, new: Text| {
            replace(context, &pattern, &text, 0, |_, out| out.extend(&*new))
        },
    );
    functions.add("regexQuoteMeta", |text: Text| -> Vec<u8> {
        let escape = |byte: &u8| br"\.+*?()|[]{}^$".contains(byte).then_some(b'\\');
        text.iter().flat_map(|byte| escape(byte).into_iter().chain([*byte])).collect()
    });
}

/// Compiled patterns, kept because loops use the same few over and over.
#[derive(Default)]
pub(crate) struct Patterns(HashMap<String, Pattern>);

impl Parameter for Pattern {
    fn accept(argument: Argument, context: &mut Context<'_>) -> Result<Self> {
        let pattern = String::accept(argument, context)?;
        context.pattern(&pattern)
    }
}

impl Context<'_> {
    pub(super) fn pattern(&mut self, pattern: &str) -> Result<Pattern> {
        if let Some(known) = self.patterns.0.get(pattern) {
            return Ok(known.clone());
        }
        self.spend(COMPILING + pattern.len())?;
        let compiled = Rc::new(compile(pattern)?);
        if self.patterns.0.len() == MOST_KEPT {
            self.patterns.0.clear();
        }
        self.patterns.0.insert(pattern.to_owned(), compiled.clone());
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

fn find_all(context: &mut Context<'_>, pattern: Pattern, text: Text, most: Int) -> Result<List> {
    let found = matches(context, &pattern, &text, most)?;
    Ok(List::of_strings(found.iter().map(Match::as_bytes)).nil_if_empty())
}

fn split(context: &mut Context<'_>, pattern: Pattern, text: Text, most: Int) -> Result<List> {
    let mut parts: Vec<&[u8]> = Vec::new();
    if most.0 == 0 {
        return Ok(List::of_strings(parts).nil_if_empty());
    }
    if text.is_empty() && !pattern.as_str().is_empty() {
        return Ok(List::of_strings([text]));
    }
    let mut start = 0;
    let mut end = 0;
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

/// Each of the `references` that `write` expands may copy the whole match.
fn replace(
    context: &mut Context<'_>,
    pattern: &Regex,
    text: &[u8],
    references: usize,
    write: impl Fn(&Captures<'_>, &mut Vec<u8>),
) -> Result<Vec<u8>> {
    let mut out = Vec::new();
    let mut copied = 0;
    for groups in pattern.captures_iter(text) {
        let found = groups.get_match();
        if is_whole(&found, text) {
            out.extend(&text[copied..found.start()]);
            context.allow_bytes(found.len().saturating_mul(references))?;
            write(&groups, &mut out);
            copied = found.end();
            context.spend(1 + references)?;
            context.allow_bytes(out.len())?;
        }
    }
    out.extend(&text[copied..]);
    Ok(out)
}
