//! The regular expressions that stand for names.

use caulk_base::Diagnostic;
use regex::Regex;

use crate::Result;

/// A pattern for names. Most are plain names, which are compared without compiling a regular
/// expression.
pub(crate) enum Pattern {
    /// Text in which only `.` is special.
    Dotted(String),
    Compiled(Regex),
}

impl Pattern {
    /// Matches whole texts. An empty pattern matches any.
    pub(crate) fn whole(pattern: &str) -> Result<Self> {
        Self::new(pattern, || format!("^(?:{pattern})$"))
    }

    /// If `pattern` is more than a name, `expression` gives what is to be compiled for it.
    pub(crate) fn new(pattern: &str, expression: impl FnOnce() -> String) -> Result<Self> {
        if pattern.is_ascii() && !pattern.contains(|c| r"\+*?()|[]{}^$".contains(c)) {
            return Ok(Self::Dotted(pattern.to_owned()));
        }
        Regex::new(&with_literal_braces(&expression())).map(Self::Compiled).map_err(|_| {
            Diagnostic::error(format!("`{pattern}` is not a regular expression"))
                .help("write `.*` for any text, and `\\` before a sign that stands for itself")
        })
    }

    pub(crate) fn matches(&self, text: &str) -> bool {
        match self {
            Self::Dotted(pattern) => pattern.is_empty() || after(pattern, text) == Some(""),
            Self::Compiled(regex) => regex.is_match(text),
        }
    }

    /// Whether it matches any part of the text.
    pub(crate) fn occurs_in(&self, text: &str) -> bool {
        match self {
            Self::Dotted(pattern) if !pattern.contains('.') => text.contains(pattern),
            Self::Dotted(pattern) => {
                text.char_indices().any(|(at, _)| after(pattern, &text[at..]).is_some())
            }
            Self::Compiled(regex) => regex.is_match(text),
        }
    }

    /// The one text that it matches, if there is only one.
    pub(crate) fn literal(&self) -> Option<&str> {
        match self {
            Self::Dotted(text) if !text.is_empty() && !text.contains('.') => Some(text),
            _ => None,
        }
    }
}

/// What follows a dotted pattern at the start of `text`.
pub(crate) fn after<'a>(pattern: &str, text: &'a str) -> Option<&'a str> {
    let mut rest = text.chars();
    let agrees = |wanted| rest.next().is_some_and(|c| c == wanted || (wanted == '.' && c != '\n'));
    pattern.chars().all(agrees).then_some(rest.as_str())
}

/// In Go, a brace that starts no count stands for itself, as in `${NAME}`.
fn with_literal_braces(expression: &str) -> String {
    let mut out = String::with_capacity(expression.len());
    for (at, c) in expression.char_indices() {
        if c == '{' && !out.ends_with('\\') && !out.ends_with("\\p") {
            let inside = expression[at + 1..].split_once('}').map_or("", |(inside, _)| inside);
            let is_count = inside.starts_with(|c: char| c.is_ascii_digit())
                && inside.chars().all(|c| c.is_ascii_digit() || c == ',');
            out.push_str(if is_count { "" } else { "\\" });
        }
        out.push(c);
    }
    out
}
