//! Files of `KEY=value` lines.

use std::sync::Arc;

use caulk_base::{Diagnostic, Source, Span};

use super::Pair;
use crate::Result;

struct Line<'a> {
    key: &'a str,
    value: Option<&'a str>,
    /// The place of the key alone, so that no message quotes a secret value.
    span: Span,
}

/// Values are taken as typed, as in kustomize. A warning says where a shell would differ.
pub(super) fn read(source: &Arc<Source>, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Pair>> {
    let lines = lines(source);
    refuse_continued_values(&lines)?;
    let mut pairs = Vec::new();
    for Line { key, value, span } in lines.into_iter().filter(|line| !line.key.is_empty()) {
        let doubt = match value {
            _ if !is_key(key) => Some((
                format!("`{key}` is not a key that Kubernetes accepts"),
                "use letters, digits, `-`, `_` and `.`",
            )),
            None => Some((
                format!("`{key}` has no `=`, so its value is empty"),
                "the environment is not read; write the value after `=`",
            )),
            Some(value) if value.contains('\r') => Some((
                format!(
                    "a lone CR ends no line, so what follows it is part of the value of `{key}`"
                ),
                "save the file with LF or CRLF line ends",
            )),
            Some(value) if unquoted(value.trim_end()).is_some() => Some((
                format!("the quotes are part of the value of `{key}`"),
                "remove them, unless they are meant",
            )),
            Some(value) if value.contains(" #") => Some((
                format!("the text from `#` on is part of the value of `{key}`"),
                "put a comment on a line of its own",
            )),
            Some(value) if value.ends_with(char::is_whitespace) => Some((
                format!("the space at the end is part of the value of `{key}`"),
                "remove it, unless it is meant",
            )),
            Some(_) => None,
        };
        // The place is given in words, since an excerpt would show the value.
        warnings.extend(
            doubt.map(|(message, help)| {
                Diagnostic::warning(message).context(place(&span)).help(help)
            }),
        );
        pairs.push(Pair {
            key: key.to_owned(),
            value: value.unwrap_or_default().into(),
            span: Some(span),
        });
    }
    Ok(pairs)
}

pub(super) fn place(span: &Span) -> String {
    format!("{}:{}", span.source().name(), span.line())
}

fn lines(source: &Arc<Source>) -> Vec<Line<'_>> {
    let mut end = 0;
    let lines = source.text().split_inclusive('\n').filter_map(|whole| {
        end += whole.len();
        let start = end - whole.trim_start().len();
        let line = whole.trim_start().trim_end_matches('\n');
        let line = line.strip_suffix('\r').unwrap_or(line);
        let (key, value) =
            line.split_once('=').map_or((line, None), |(key, value)| (key, Some(value)));
        let span = Span::new(source, start..start + key.len());
        let key = key.strip_prefix("export ").filter(|name| is_key(name.trim())).unwrap_or(key);
        let is_spaced = key.ends_with([' ', '\t']);
        let value = value.map(|value| if is_spaced { value.trim_start() } else { value });
        (!line.is_empty() && !line.starts_with('#')).then(|| Line { key: key.trim(), value, span })
    });
    lines.collect()
}

/// A quote that one line opens and a later one closes was meant to make one value.
fn refuse_continued_values(lines: &[Line<'_>]) -> Result<()> {
    let mut open: Option<(char, &Line<'_>)> = None;
    for line in lines {
        let whole_value = line.value.unwrap_or(line.key);
        if let Some((quote, first)) = open.filter(|(quote, _)| whole_value.contains(*quote)) {
            if whole_value.trim_end().ends_with(quote) && whole_value.matches(quote).count() == 1 {
                let message = format!("the value of `{}` goes on over several lines", first.key);
                return Err(Diagnostic::error(message).context(place(&first.span)).help(
                    "an env file has one value a line; put this one in a file under `files`",
                ));
            }
            open = None;
        }
        let value = line.value.unwrap_or_default();
        let quote = value.chars().next().filter(|c| matches!(c, '"' | '\''));
        let unclosed = quote.filter(|&quote| value.matches(quote).count() == 1);
        open = unclosed.map(|quote| (quote, line)).or(open);
    }
    Ok(())
}

fn is_key(text: &str) -> bool {
    !text.is_empty() && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
}

/// The text between a pair of quotes that enclose all of it.
pub(super) fn unquoted(text: &str) -> Option<&str> {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote))
}
