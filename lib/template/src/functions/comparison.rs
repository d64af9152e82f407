//! `eq`, `lt` and the other comparisons. Integers of any type can be compared; other types must
//! match.

use std::cmp::Ordering;

use crate::error::Result;
use crate::{Functions, Rest, TemplateError, Value};

type Test = fn(Option<Ordering>) -> bool;

pub(super) fn register(functions: &mut Functions) {
    functions.add("eq", equals_any);
    functions.add("ne", |a: Value, b: Value| equal(&a, &b).map(|equal| !equal));
    // Go derives `gt` and `ge` by negation, so both are true of NaN.
    let tests: [(_, Test); 4] = [
        ("lt", |order| order == Some(Ordering::Less)),
        ("le", |order| order.is_some_and(Ordering::is_le)),
        ("gt", |order| order.is_none_or(Ordering::is_gt)),
        ("ge", |order| order != Some(Ordering::Less)),
    ];
    for (name, test) in tests {
        functions.add(name, move |a: Value, b: Value| order(&a, &b).map(test));
    }
}

fn equals_any(value: Value, Rest(others): Rest<Value>) -> Result<bool> {
    if others.is_empty() {
        return Err("takes at least 2 arguments, found 1".into());
    }
    for other in &others {
        if equal(&value, other)? {
            return Ok(true);
        }
    }
    Ok(false)
}

fn equal(a: &Value, b: &Value) -> Result<bool> {
    let is_nil = |value: &Value| match value {
        Value::List(list) => list.is_nil(),
        other => other.is_nil(),
    };
    match (a, b) {
        (Value::Nil, other) | (other, Value::Nil) => Ok(is_nil(other)),
        (Value::List(_), Value::List(_)) if is_nil(a) || is_nil(b) => Ok(is_nil(a) == is_nil(b)),
        (Value::Bool(_), Value::Bool(_))
        | (Value::Complex(..), Value::Complex(..))
        | (Value::Object(_), Value::Object(_)) => Ok(a == b),
        _ => Ok(order(a, b)? == Some(Ordering::Equal)),
    }
}

fn order(a: &Value, b: &Value) -> Result<Option<Ordering>> {
    match (a, b) {
        (Value::Int(a, a_type), Value::Int(b, b_type)) => {
            Ok(Some(a_type.widen(*a).cmp(&b_type.widen(*b))))
        }
        (Value::Float(a), Value::Float(b)) => Ok(a.partial_cmp(b)),
        (Value::Text(a), Value::Text(b)) => Ok(Some(a.cmp(b))),
        _ => Err(TemplateError::new(format!(
            "cannot compare {} with {}",
            a.describe(),
            b.describe()
        ))
        .help("convert one with `int`, `float64` or `toString`, or use `deepEqual`")),
    }
}
