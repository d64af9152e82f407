//! Kubernetes' label selectors, such as `tier=web,env notin (dev,test)`.

use caulk_base::Diagnostic;
use caulk_yaml::Node;

use crate::Result;

pub(super) struct Requirements<'a>(Vec<(&'a str, Test<'a>)>);

enum Test<'a> {
    Exists,
    Absent,
    In(Vec<&'a str>),
    NotIn(Vec<&'a str>),
    Above(i64),
    Below(i64),
}

impl<'a> Requirements<'a> {
    pub(super) fn parse(selector: &'a str) -> Result<Self> {
        if selector.trim().is_empty() {
            return Ok(Self(Vec::new()));
        }
        let mut inside = false;
        let parts = selector.split(|c| {
            inside = (inside || c == '(') && c != ')';
            c == ',' && !inside
        });
        parts.map(|part| requirement(part.trim())).collect::<Option<_>>().map(Self).ok_or_else(
            || {
                Diagnostic::error(format!("`{selector}` is not a selector")).help(
                    "write `key`, `!key`, `key=value`, `key!=value`, `key in (a,b)` or \
                 `key notin (a,b)`, with commas between them; a value has at most 63 letters, \
                 digits, `-`, `_` and `.`",
                )
            },
        )
    }

    pub(super) fn hold_for(&self, pairs: Option<&Node>) -> bool {
        self.0.iter().all(|(key, test)| {
            let value =
                pairs.and_then(|pairs| pairs.get(key)).map(|v| v.text().unwrap_or_default());
            let number = || value.and_then(|value| value.parse::<i64>().ok());
            match test {
                Test::Exists => value.is_some(),
                Test::Absent => value.is_none(),
                Test::In(values) => value.is_some_and(|value| values.contains(&value)),
                Test::NotIn(values) => !value.is_some_and(|value| values.contains(&value)),
                Test::Above(bound) => number().is_some_and(|number| number > *bound),
                Test::Below(bound) => number().is_some_and(|number| number < *bound),
            }
        })
    }
}

fn requirement(text: &str) -> Option<(&str, Test<'_>)> {
    if let Some(key) = text.strip_prefix('!').map(str::trim) {
        return is_key(key).then_some((key, Test::Absent));
    }
    let end = text.find(|c: char| c.is_whitespace() || "=!<>()".contains(c));
    let (key, rest) = text.split_at(end.unwrap_or(text.len()));
    let mut signs = ["==", "=", "!=", ">", "<", "in", "notin", ""].into_iter();
    let (sign, operand) =
        signs.find_map(|sign| Some((sign, rest.trim().strip_prefix(sign)?.trim())))?;
    let list = || operand.strip_prefix('(')?.strip_suffix(')');
    let test = match sign {
        "==" | "=" => Test::In(values(operand)?),
        "!=" => Test::NotIn(values(operand)?),
        "in" => Test::In(values(list()?)?),
        "notin" => Test::NotIn(values(list()?)?),
        ">" => Test::Above(operand.parse().ok()?),
        "<" => Test::Below(operand.parse().ok()?),
        _ => operand.is_empty().then_some(Test::Exists)?,
    };
    is_key(key).then_some((key, test))
}

fn values(list: &str) -> Option<Vec<&str>> {
    list.split(',')
        .map(str::trim)
        .map(|text| (text.is_empty() || is_name(text)).then_some(text))
        .collect()
}

fn is_key(text: &str) -> bool {
    let is_label = |label: &str| is_word(label, "-") && !label.contains(char::is_uppercase);
    match text.split_once('/') {
        Some((domain, name)) => domain.split('.').all(is_label) && is_name(name),
        None => is_name(text),
    }
}

fn is_name(text: &str) -> bool {
    text.len() <= 63 && is_word(text, "-_.")
}

/// Letters and digits, with `signs` allowed between them.
fn is_word(text: &str, signs: &str) -> bool {
    let is_letter = |c: char| c.is_ascii_alphanumeric();
    text.starts_with(is_letter)
        && text.ends_with(is_letter)
        && text.chars().all(|c| is_letter(c) || signs.contains(c))
}
