//! Upper and lower case, and the styles of names.

use regex::bytes::Regex;

use crate::error::Result;
use crate::{Context, Functions};

pub(super) fn register(functions: &mut Functions) {
    functions.add("upper", |text: String| text.chars().map(upper).collect::<String>());
    functions.add("lower", |text: String| text.chars().map(lower).collect::<String>());
    functions.add("title", |text: String| {
        let in_word = |c: char| c.is_alphanumeric() || c == '_';
        let parts_words = |c: char| if c.is_ascii() { !in_word(c) } else { c.is_whitespace() };
        map_word_starts(&text, parts_words, upper)
    });
    functions.add("untitle", |text: String| map_word_starts(&text, char::is_whitespace, lower));
    functions.add("swapcase", |text: String| -> String {
        text.chars().map(|c| if c.is_lowercase() { upper(c) } else { lower(c) }).collect()
    });
    functions.add("camelcase", |text: String| pascal_case(&text));
    for (name, joiner) in [("snakecase", '_'), ("kebabcase", '-')] {
        functions.add(name, move |context: &mut Context<'_>, text: String| -> Result<String> {
            context.spend(text.len())?;
            let punctuation = context.pattern(r"\pP")?;
            Ok(join_words(&words(&text, &punctuation), joiner))
        });
    }
}

/// Go maps one character to one, so `ß` stays as it is.
fn upper(c: char) -> char {
    let mut mapped = c.to_uppercase();
    mapped.next().filter(|_| mapped.len() == 0).unwrap_or(c)
}

fn lower(c: char) -> char {
    c.to_lowercase().next().unwrap_or(c)
}

fn map_word_starts(
    text: &str,
    parts_words: impl Fn(char) -> bool,
    map: fn(char) -> char,
) -> String {
    let before = std::iter::once(' ').chain(text.chars());
    text.chars()
        .zip(before)
        .map(|(c, before)| if parts_words(before) { map(c) } else { c })
        .collect()
}

fn is_joiner(c: char) -> bool {
    matches!(c, '-' | '_') || c.is_whitespace()
}

/// One joiner between two words is dropped, and capitals that open a word become one capital.
fn pascal_case(text: &str) -> String {
    let words = text.trim_start_matches(is_joiner);
    let mut out = text[..text.len() - words.len()].to_owned();
    if words.is_empty() {
        // Sprig repeats the last character of a text that has only joiners.
        out.extend(text.chars().last());
    }
    let mut starts_word = true;
    let mut in_capitals = false;
    for (at, c) in words.char_indices() {
        if starts_word && !is_joiner(c) {
            out.truncate(
                out.len() - out.chars().last().filter(|_| at > 0).map_or(0, char::len_utf8),
            );
            out.push(upper(c));
            in_capitals = c.is_uppercase();
        } else {
            in_capitals &= c.is_uppercase();
            out.push(if in_capitals { lower(c) } else { c });
        }
        starts_word = is_joiner(c);
    }
    out
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Class {
    Joiner,
    Punctuation,
    Capital,
    Letter,
    Digit,
    Other,
}

/// Runs of one class, each with the class of its first character: `HTTP`, `Server`, `2`, `xx`.
fn words(text: &str, punctuation: &Regex) -> Vec<(Class, String)> {
    let is_ideograph = |c| matches!(c, '\u{3400}'..='\u{4d85}' | '\u{4e00}'..='\u{9fcc}' | '\u{20000}'..='\u{2b81d}');
    let classify = |c: char| match c {
        _ if is_joiner(c) => Class::Joiner,
        _ if c.is_uppercase() => Class::Capital,
        _ if c.is_numeric() => Class::Digit,
        _ if c.is_alphabetic() && !is_ideograph(c) => Class::Letter,
        _ if punctuation.is_match(c.encode_utf8(&mut [0; 4]).as_bytes()) => Class::Punctuation,
        _ => Class::Other,
    };
    let mut words: Vec<(Class, String)> = Vec::new();
    let mut classes = text.chars().map(|c| (c, classify(c))).peekable();
    let mut previous = Class::Other;
    while let Some((c, class)) = classes.next() {
        let before_letter = classes.peek().is_some_and(|(_, next)| *next == Class::Letter);
        let continued = words.last_mut().filter(|(word, _)| match (*word, class) {
            (Class::Capital, Class::Capital) => previous == Class::Capital && !before_letter,
            (Class::Capital, Class::Letter) => true,
            (Class::Punctuation, Class::Joiner) => !c.is_whitespace(),
            (word, _) => word == class,
        });
        match continued {
            Some((_, word)) => word.push(c),
            None => words.push((class, c.to_string())),
        }
        previous = class;
    }
    words
}

/// A number goes with the letters after it (`http_2xx`), or else with the word before (`bld4`).
fn join_words(words: &[(Class, String)], joiner: char) -> String {
    let class_at = |at: Option<usize>| Some(words.get(at?)?.0);
    let mut out = String::new();
    for (at, (class, word)) in words.iter().enumerate() {
        let is_apart = match (class_at(at.checked_sub(1)), class) {
            (None | Some(Class::Joiner | Class::Punctuation), _)
            | (_, Class::Joiner | Class::Punctuation)
            | (Some(Class::Digit), Class::Letter) => false,
            (Some(Class::Letter), Class::Digit)
                if class_at(at.checked_sub(2)) == Some(Class::Digit) =>
            {
                false
            }
            (_, Class::Digit) => class_at(Some(at + 1)) == Some(Class::Letter),
            _ => true,
        };
        out.extend(is_apart.then_some(joiner));
        out.extend(word.chars().map(|c| if *class == Class::Joiner { joiner } else { lower(c) }));
    }
    out
}
