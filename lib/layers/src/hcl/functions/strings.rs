//! Functions of strings.

use caulk_base::{Diagnostic, Limits};
use caulk_template::Value;
use regex::{Captures, Regex};

use crate::hcl::Result;
use crate::hcl::convert::{count, list, number, text};

pub(super) fn call(name: &str, arguments: &[Value], limits: &Limits) -> Result<Option<Value>> {
    let without =
        |whole: &Value, part: &Value, strip: for<'a> fn(&'a str, &str) -> Option<&'a str>| {
            let whole = text(whole)?;
            Ok::<_, Diagnostic>(strip(&whole, &text(part)?).unwrap_or(&whole).into())
        };
    Ok(Some(match (name, arguments) {
        ("upper", [value]) => text(value)?.to_uppercase().into(),
        ("lower", [value]) => text(value)?.to_lowercase().into(),
        ("title", [value]) => title(&text(value)?).into(),
        ("strlen", [value]) => (text(value)?.chars().count() as f64).into(),
        ("strrev", [value]) => text(value)?.chars().rev().collect::<String>().into(),
        ("chomp", [value]) => text(value)?.trim_end_matches(['\n', '\r']).into(),
        ("trimspace", [value]) => text(value)?.trim().into(),
        ("trim", [value, marks]) => {
            let marks = text(marks)?;
            text(value)?.trim_matches(|c| marks.contains(c)).into()
        }
        ("trimprefix", [value, part]) => {
            without(value, part, |whole, part| whole.strip_prefix(part))?
        }
        ("trimsuffix", [value, part]) => {
            without(value, part, |whole, part| whole.strip_suffix(part))?
        }
        ("indent", [width, value]) => {
            let width = count(width)?;
            let value = text(value)?;
            limits.template_bytes.check(width.saturating_mul(value.lines().count() + 1))?;
            value.replace('\n', &format!("\n{}", " ".repeat(width))).into()
        }
        ("substr", [value, offset, length]) => {
            let value = text(value)?;
            let offset = number(offset)?;
            let length = number(length)?;
            let start = if offset < 0.0 { value.chars().count() as f64 + offset } else { offset };
            let length = if length < 0.0 { usize::MAX } else { length as usize };
            value.chars().skip(start as usize).take(length).collect::<String>().into()
        }
        ("split", [mark, value]) => match (text(mark)?, text(value)?) {
            (mark, value) if mark.is_empty() => {
                Value::list(value.chars().map(|c| c.to_string().into()))
            }
            (mark, value) => Value::list(value.split(&mark).map(Value::from)),
        },
        ("join", [mark, lists @ ..]) => {
            let mark = text(mark)?;
            let mut words = Vec::new();
            for items in lists {
                words.extend(list(items)?.iter().map(text).collect::<Result<Vec<_>>>()?);
            }
            limits.template_bytes.check(mark.len().saturating_mul(words.len()))?;
            words.join(&mark).into()
        }
        ("regex" | "regexall", [pattern, value]) => {
            let pattern = Regex::new(&text(pattern)?)
                .map_err(|error| Diagnostic::error(error.to_string()))?;
            let value = text(value)?;
            let mut matches = pattern.captures_iter(&value).map(|found| groups(&pattern, &found));
            match name {
                "regex" => matches.next().ok_or_else(|| Diagnostic::error("nothing matches"))?,
                _ => Value::list(matches),
            }
        }
        _ => return Ok(None),
    }))
}

fn title(text: &str) -> String {
    let before = std::iter::once(' ').chain(text.chars());
    let letter = |(before, c): (char, char)| {
        if before.is_alphanumeric() || before == '_' {
            c.to_string()
        } else {
            c.to_uppercase().collect()
        }
    };
    before.zip(text.chars()).map(letter).collect()
}

/// The match, or its groups in a list, or its named groups in an object.
fn groups(pattern: &Regex, found: &Captures<'_>) -> Value {
    let value =
        |group: Option<regex::Match<'_>>| group.map(|it| it.as_str().into()).unwrap_or_default();
    let mut names = pattern.capture_names().flatten().peekable();
    match found.len() {
        1 => value(found.get(0)),
        _ if names.peek().is_none() => Value::list(found.iter().skip(1).map(value)),
        _ => Value::map(names.map(|name| (name.to_owned(), value(found.name(name))))),
    }
}
