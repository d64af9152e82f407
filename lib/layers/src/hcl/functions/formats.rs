//! `format`, JSON, YAML and CSV.

use caulk_base::{Diagnostic, Limits, Source};
use caulk_template::Value;
use caulk_yaml::{Node, emit_as_hcl};

use super::csv;
use crate::hcl::Result;
use crate::hcl::convert::{list, number, text, truth};

pub(super) fn call(name: &str, arguments: &[Value], limits: &Limits) -> Result<Option<Value>> {
    Ok(Some(match (name, arguments) {
        ("format", [layout, rest @ ..]) => format(&text(layout)?, rest, limits)?.into(),
        ("formatlist", [layout, rest @ ..]) => {
            let lengths = rest.iter().filter_map(|argument| Some(list(argument).ok()?.len()));
            let layout = text(layout)?;
            let length = lengths.max().unwrap_or(1);
            let mut lines = Vec::new();
            let mut bytes = 0;
            for position in 0..length {
                let pick = |argument: &Value| match argument {
                    Value::List(items) => items.get(position).cloned().unwrap_or_default(),
                    other => other.clone(),
                };
                let line = format(&layout, &rest.iter().map(pick).collect::<Vec<_>>(), limits)?;
                bytes += line.len();
                limits.template_bytes.check(bytes)?;
                lines.push(line.into());
            }
            Value::list(lines)
        }
        ("jsonencode", [value]) => json(value).into(),
        ("jsondecode", [value]) => {
            Value::from_json(&text(value)?).ok_or_else(|| Diagnostic::error("that is not JSON"))?
        }
        ("yamldecode", [value]) => {
            let documents = caulk_yaml::parse(&Source::new("text", text(value)?), limits);
            let documents = documents.map_err(|error| Diagnostic::error(error.message()))?;
            documents.first().map(Value::from_node_as_json).unwrap_or_default()
        }
        ("yamlencode", [value]) => emit_as_hcl(&yaml(value)).into(),
        ("csvdecode", [value]) => csv::decode(&text(value)?, limits)?,
        _ => return Ok(None),
    }))
}

/// A number has all its digits, and no exponent.
fn yaml(value: &Value) -> Node {
    match value {
        Value::Float(number) => Node::plain(number.to_string()),
        Value::List(items) => Node::sequence(items.iter().map(yaml)),
        Value::Map(map) => {
            Node::mapping(map.entries().iter().map(|(key, item)| (key.lossy(), yaml(item))))
        }
        other => other.to_node(),
    }
}

pub(super) fn json(value: &Value) -> String {
    value.to_json().unwrap_or_default()
}

/// Go's verbs, each with flags, a width, a precision and a `[position]`.
fn format(mut layout: &str, arguments: &[Value], limits: &Limits) -> Result<String> {
    let mut out = String::new();
    let mut next = 0_usize;
    while let Some((before, after)) = layout.split_once('%') {
        let end = after.find(|c: char| c.is_ascii_alphabetic() || c == '%');
        let end = end.ok_or_else(|| Diagnostic::error("a `%` has no verb after it"))?;
        let (verb, (flags, position)) =
            (&after[end..=end], after[..end].split_once('[').unwrap_or((&after[..end], "")));
        out.push_str(before);
        layout = &after[end + 1..];
        if verb == "%" {
            out.push('%');
            continue;
        }
        next = position.trim_end_matches(']').parse().unwrap_or(next + 1);
        let argument = next.checked_sub(1).and_then(|position| arguments.get(position));
        let argument = argument.ok_or_else(|| Diagnostic::error("there are too few arguments"))?;
        let (verb, value) = match (verb, argument) {
            ("v", Value::Text(_)) if !flags.contains('#') => ("s", argument.clone()),
            ("v", _) => ("s", json(argument).into()),
            ("q", _) => ("s", json(&text(argument)?.into()).into()),
            ("s", _) => (verb, text(argument)?.into()),
            ("t", _) => (verb, truth(argument)?.into()),
            ("d" | "b" | "o" | "x" | "X", _) => (verb, (number(argument)? as i64).into()),
            ("e" | "E" | "f" | "g" | "G", _) => (verb, number(argument)?.into()),
            _ => return Err(Diagnostic::error(format!("`%{verb}` is no verb"))),
        };
        out += &value.formatted(&format!("%{flags}{verb}"), limits)?.lossy();
        limits.template_bytes.check(out.len())?;
    }
    Ok(out + layout)
}
