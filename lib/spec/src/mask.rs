//! Hides values whose key names a password, token, key or secret.

use crate::{Env, quote};

pub const HIDDEN: &str = "********";

pub fn is_sensitive(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    ["pass", "pwd", "token", "key", "secret", "credential"].iter().any(|word| key.contains(word))
}

/// The written form of `env`, fit to be shown.
pub fn env(env: &Env) -> Vec<String> {
    let shown = |key: &str, item: &String| {
        format!("{key}={}", if is_sensitive(key) { HIDDEN.to_owned() } else { settings(item) })
    };
    env.iter().flat_map(|(key, items)| items.iter().map(move |item| shown(key, item))).collect()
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

/// A program and its arguments as one line.
pub fn argv(words: &[String]) -> String {
    let shown = words.iter().enumerate().map(|(index, own)| {
        let is_value = !own.starts_with("--") && !own.starts_with("$(");
        if is_value && words[..index].last().is_some_and(|flag| is_secret_flag(flag)) {
            HIDDEN.to_owned()
        } else {
            quote(&word(own)).into_owned()
        }
    });
    shown.collect::<Vec<_>>().join(" ")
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
pub fn urls(text: &str) -> String {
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

#[cfg(test)]
mod tests {
    #[test]
    fn sensitive_values_are_hidden_wherever_they_stand() {
        let env =
            crate::env::env(&["DB_PASSWORD=a b", "OPTS=--set a=1,auth.token='x y' -n b", "V=1"]);
        assert_eq!(
            super::env(&env),
            ["DB_PASSWORD=********", "OPTS=--set a=1,auth.token=******** -n b", "V=1"]
        );
        assert_eq!(super::settings("login --password=$(PW)"), "login --password=$(PW)");
        assert_eq!(
            super::argv(&["x", "--token", "t", "-v"].map(String::from)),
            "x --token ******** -v"
        );
        assert_eq!(
            super::settings("x --token 'a b' --key $K -v"),
            "x --token ******** --key $K -v"
        );
        assert_eq!(super::word("a=1,token=x y"), "a=1,token=********");
        assert_eq!(super::settings("get https://me:x@host/a"), "get https://me:********@host/a");
    }
}
