//! HCL's conversions between types, which it makes wherever one type is needed.

use caulk_base::{Diagnostic, Span};
use caulk_template::{List, Map, Value};
use caulk_yaml::Node;

use super::Result;

fn mismatch(expected: &str, found: &Value) -> Diagnostic {
    let found = if matches!(found, Value::Float(_)) { "a number".into() } else { found.describe() };
    Diagnostic::error(format!("expected {expected}, found {found}"))
}

pub(super) fn text(value: &Value) -> Result<String> {
    match value {
        Value::Text(text) => Ok(text.to_string()),
        Value::Float(number) => Ok(number.to_string()),
        Value::Bool(truth) => Ok(truth.to_string()),
        other => Err(mismatch("a string", other)),
    }
}

pub(super) fn number(value: &Value) -> Result<f64> {
    match value {
        Value::Float(number) => Some(*number),
        Value::Text(text) => text.lossy().parse().ok(),
        _ => None,
    }
    .ok_or_else(|| mismatch("a number", value))
}

/// A position or a count.
pub(super) fn count(value: &Value) -> Result<usize> {
    let whole = Some(number(value)?).filter(|number| *number >= 0.0 && number.fract() == 0.0);
    whole.map(|whole| whole as usize).ok_or_else(|| mismatch("a whole number from 0 up", value))
}

pub(super) fn truth(value: &Value) -> Result<bool> {
    text(value)
        .ok()
        .and_then(|text| text.parse().ok())
        .ok_or_else(|| mismatch("true or false", value))
}

pub(super) fn list(value: &Value) -> Result<&List> {
    match value {
        Value::List(list) => Ok(list),
        other => Err(mismatch("a list", other)),
    }
}

pub(super) fn object(value: &Value) -> Result<&Map> {
    match value {
        Value::Map(map) => Ok(map),
        other => Err(mismatch("an object", other)),
    }
}

/// helmfile passes the values through JSON and YAML, where only small whole numbers stay whole.
pub(super) fn to_node(value: &Value, place: &Span) -> Node {
    let node = match value {
        Value::Float(number) if number.fract() == 0.0 && number.abs() < 1e6 => {
            Node::plain(number.to_string())
        }
        Value::List(list) => Node::sequence(list.iter().map(|item| to_node(item, place))),
        Value::Map(map) => Node::mapping(
            map.entries().iter().map(|(key, item)| (key.lossy(), to_node(item, place))),
        ),
        other => other.to_node(),
    };
    node.with_span(Some(place.clone()))
}
