//! Functions of numbers.

use caulk_base::{Diagnostic, Limits};
use caulk_template::Value;

use crate::hcl::Result;
use crate::hcl::convert::{count, number, text};
use crate::hcl::operators::finite;

/// HCL's own bound on `range`.
const LONGEST_RANGE: usize = 1024;

pub(super) fn call(name: &str, arguments: &[Value], _: &Limits) -> Result<Option<Value>> {
    let all = || arguments.iter().map(number).collect::<Result<Vec<f64>>>();
    let result = match (name, arguments) {
        ("abs", [value]) => number(value)?.abs(),
        ("ceil", [value]) => number(value)?.ceil(),
        ("int", [value]) => number(value)?.trunc(),
        ("floor", [value]) => number(value)?.floor(),
        ("signum", [value]) => {
            Some(number(value)?).filter(|it| *it != 0.0).map_or(0.0, f64::signum)
        }
        ("log", [value, base]) => number(value)?.ln() / number(base)?.ln(),
        ("pow", [value, power]) => number(value)?.powf(number(power)?),
        ("max", [_, ..]) => all()?.into_iter().fold(f64::MIN, f64::max),
        ("min", [_, ..]) => all()?.into_iter().fold(f64::MAX, f64::min),
        ("parseint", [digits, base]) => {
            let digits = text(digits)?;
            let base = Some(count(base)?).filter(|it| (2..=36).contains(it));
            let whole = base.and_then(|base| i128::from_str_radix(&digits, base as u32).ok());
            whole.ok_or_else(|| Diagnostic::error("that is no whole number in that base"))? as f64
        }
        ("range", _) => return range(&all()?),
        _ => return Ok(None),
    };
    finite(result).map(Some)
}

fn range(arguments: &[f64]) -> Result<Option<Value>> {
    let towards = |start: f64, end: f64| (start, end, if end < start { -1.0 } else { 1.0 });
    let (start, end, step) = match *arguments {
        [end] => towards(0.0, end),
        [start, end] => towards(start, end),
        [start, end, step] => (start, end, step),
        _ => return Ok(None),
    };
    let length = ((end - start) / step).ceil();
    if !(0.0..=LONGEST_RANGE as f64).contains(&length) {
        return Err(Diagnostic::error(format!("it does not end within {LONGEST_RANGE} steps")));
    }
    Ok(Some(Value::list((0..length as u32).map(|at| (start + f64::from(at) * step).into()))))
}
