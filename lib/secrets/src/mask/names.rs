//! Secrets that are known by their name, as in `password=…` and `--token …`.
//!
//! What [`settings`] and [`arguments`] make of a line is part of an attempt's fingerprint. If it
//! changed, a run that an earlier release left unfinished would start over.

use super::HIDDEN;

/// Whether a name may be that of a secret. What stands right after such a name is hidden.
pub fn is_sensitive(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    ["pass", "pwd", "token", "key", "secret", "credential"].iter().any(|word| key.contains(word))
}

/// Whether a name is surely that of a secret, whose value is then hidden wherever it turns up.
/// `KEYCLOAK_HOST` and `TOKEN_FILE` are not.
pub(super) fn holds_secret(name: &str) -> bool {
    let mut words = String::new();
    for (before, c) in " ".chars().chain(name.chars()).zip(name.chars()) {
        if !c.is_alphabetic() || (c.is_uppercase() && before.is_lowercase()) {
            words.push(' ');
        }
        words.extend(c.to_lowercase().filter(|c| c.is_alphabetic()));
    }
    let is_secret = |word: &str| {
        let anywhere = ["passw", "passphrase", "passcode", "pwd", "token", "secret", "credential"];
        anywhere.iter().any(|part| word.contains(part))
            || ["pass", "key", "keys"].iter().any(|end| word.ends_with(end))
    };
    let is_about_one = |word: &str| {
        let facts = "file path dir name ref type ttl length size mode policy enabled generator";
        facts.split(' ').any(|fact| fact == word)
    };
    words == "pk data"
        || (words.split_whitespace().any(is_secret)
            && !words.split_whitespace().next_back().is_some_and(is_about_one))
}

/// Hides the values of `password=…` and the like inside a command line or a list of options.
pub fn settings(text: &str) -> String {
    let mut shown = String::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('=') {
        shown.push_str(before);
        shown.push('=');
        rest = after;
        let key = before.rsplit([' ', ',']).next().unwrap_or(before);
        // A reference is not the value, and says where the value comes from.
        if is_sensitive(key) && !rest.trim_start_matches('"').starts_with("$(") {
            shown.push_str(HIDDEN);
            rest = &rest[value_length(rest)..];
        }
    }
    urls(&flags(&(shown + rest)))
}

fn is_secret_flag(word: &str) -> bool {
    word.starts_with("--") && !word.contains('=') && is_sensitive(word)
}

/// Hides the word after `--password` and the like.
fn flags(line: &str) -> String {
    let mut shown = String::new();
    let mut rest = line;
    while let Some((word, after)) = rest.split_once(' ') {
        shown.extend([word, " "]);
        rest = after;
        if is_secret_flag(word)
            && !rest.trim_start_matches('"').starts_with(['-', '$', '|', '&', '<', '>', ' '])
        {
            shown.push_str(HIDDEN);
            rest = &rest[value_length(rest)..];
        }
    }
    shown + rest
}

/// Like [`settings`], for a program's arguments. One that is wholly secret gives `None`.
pub fn arguments(words: &[String]) -> Vec<Option<String>> {
    let shown = words.iter().enumerate().map(|(index, own)| {
        let is_value = !own.starts_with("--") && !own.starts_with("$(");
        let follows_flag = words[..index].last().is_some_and(|flag| is_secret_flag(flag));
        (!(is_value && follows_flag)).then(|| word(own))
    });
    shown.collect()
}

/// Like [`settings`], for one argument: there a value may hold spaces, and runs to the end.
fn word(word: &str) -> String {
    let key_before = |end: usize| word[..end].rsplit([' ', ',', '=']).next().unwrap_or_default();
    match word.match_indices('=').find(|(end, _)| is_sensitive(key_before(*end))) {
        Some((end, _)) if !word[end..].starts_with("=$(") => {
            urls(&format!("{}={HIDDEN}", &word[..end]))
        }
        _ => urls(word),
    }
}

/// Hides the password in `scheme://user:password@host`.
fn urls(text: &str) -> String {
    let hide = |after_scheme: &str| {
        let authority = after_scheme.split(|c: char| c == '/' || c.is_whitespace()).next()?;
        let (login, _) = authority.rsplit_once('@')?;
        let (user, _) = login.split_once(':').filter(|(_, password)| !password.starts_with('$'))?;
        Some(format!("{user}:{HIDDEN}{}", &after_scheme[login.len()..]))
    };
    let mut parts = text.split("://");
    let first = parts.next().map(str::to_owned);
    let rest = parts.map(|part| hide(part).unwrap_or_else(|| part.to_owned()));
    first.into_iter().chain(rest).collect::<Vec<_>>().join("://")
}

fn value_length(text: &str) -> usize {
    let mut quote = None;
    let ends = |c: char| {
        match quote {
            Some(open) if c == open => quote = None,
            None if c == '"' || c == '\'' => quote = Some(c),
            _ => {}
        }
        quote.is_none() && c.is_whitespace()
    };
    text.find(ends).unwrap_or(text.len())
}
