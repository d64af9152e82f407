//! Arithmetic, comparison, logic and indexing.

use caulk_base::{Diagnostic, did_you_mean};
use caulk_template::Value;

use super::Result;
use super::convert::{count, list, number, text, truth};

pub(super) fn unary(operator: &str, operand: &Value) -> Result<Value> {
    Ok(if operator == "!" { (!truth(operand)?).into() } else { (0.0 - number(operand)?).into() })
}

pub(super) fn binary(left: &Value, operator: &str, right: &Value) -> Result<Value> {
    let truth = match operator {
        "==" => left == right,
        "!=" => left != right,
        "&&" => truth(left)? & truth(right)?,
        "||" => truth(left)? | truth(right)?,
        "<" => number(left)? < number(right)?,
        ">" => number(left)? > number(right)?,
        "<=" => number(left)? <= number(right)?,
        ">=" => number(left)? >= number(right)?,
        _ => return arithmetic(number(left)?, operator, number(right)?),
    };
    Ok(truth.into())
}

fn arithmetic(left: f64, operator: &str, right: f64) -> Result<Value> {
    finite(match operator {
        "+" => left + right,
        "-" => left - right,
        "*" => left * right,
        "/" => left / right,
        _ => left % right,
    })
}

pub(super) fn finite(number: f64) -> Result<Value> {
    let finite = number.is_finite().then_some(number.into());
    finite.ok_or_else(|| Diagnostic::error("the result is no finite number"))
}

pub(super) fn item(collection: &Value, key: &Value) -> Result<Value> {
    let Value::Map(map) = collection else {
        let items = list(collection)?;
        let position = count(key)?;
        let absent = || format!("a list of {} has no item {position}", items.len());
        return items.get(position).cloned().ok_or_else(|| Diagnostic::error(absent()));
    };
    let key = text(key)?;
    map.get(&key).ok_or_else(|| {
        let keys: Vec<String> = map.entries().iter().map(|(key, _)| key.to_string()).collect();
        Diagnostic::error(format!("the object has no key `{key}`"))
            .help(did_you_mean(&key, keys.iter().map(String::as_str)))
    })
}
