//! Conversions to numbers, arithmetic and sequences. Integers wrap around, as in Go.

use super::parameter::{Argument, Parameter};
use crate::error::Result;
use crate::go::number::{parse_float, parse_int};
use crate::{Context, Element, Functions, Int, IntType, List, Rest, Tree, Value};

pub(super) fn register(functions: &mut Functions) {
    functions.add("int", |Whole(number): Whole| Int(number));
    functions.add("int64", |Whole(number): Whole| number);
    functions.add("float64", |Real(number): Real| number);
    functions.add("atoi", |text: String| Int(atoi(&text)));
    functions.add("toDecimal", |Tree(value): Tree| {
        i64::from_str_radix(&value.to_text().lossy(), 8).unwrap_or(0)
    });

    functions.add("add1", |Whole(number): Whole| number.wrapping_add(1));
    functions.add("add", |terms: Rest<Whole>| terms.fold(0, i64::wrapping_add));
    functions.add("sub", |Whole(a): Whole, Whole(b): Whole| a.wrapping_sub(b));
    functions.add("mul", |Whole(a): Whole, rest: Rest<Whole>| rest.fold(a, i64::wrapping_mul));
    functions.add("div", |Whole(a): Whole, b: Whole| b.divisor().map(|b| a.wrapping_div(b)));
    functions.add("mod", |Whole(a): Whole, b: Whole| b.divisor().map(|b| a.wrapping_rem(b)));
    functions
        .add_all(&["max", "biggest"], |Whole(a): Whole, rest: Rest<Whole>| rest.fold(a, i64::max));
    functions.add("min", |Whole(a): Whole, rest: Rest<Whole>| rest.fold(a, i64::min));

    functions.add("maxf", |Real(a): Real, rest: Rest<Real>| rest.extreme(a, f64::max));
    functions.add("minf", |Real(a): Real, rest: Rest<Real>| rest.extreme(a, f64::min));
    functions.add("floor", |Real(number): Real| number.floor());
    functions.add("ceil", |Real(number): Real| number.ceil());
    functions.add("round", round);

    functions.add("until", |context: &mut Context<'_>, Int(end): Int| {
        steps(context, 0, end, if end < 0 { -1 } else { 1 })
    });
    functions.add("untilStep", |context: &mut Context<'_>, start: Int, end: Int, step: Int| {
        steps(context, start.0, end.0, step.0)
    });
    functions.add("seq", seq);
}

/// Any value as an integer. What is no number counts as zero.
struct Whole(i64);

/// Any value as a float. What is no number counts as zero.
pub(super) struct Real(pub(super) f64);

impl Parameter for Whole {
    fn accept(argument: Argument, _: &mut Context<'_>) -> Result<Self> {
        Ok(Self(to_int(&argument.into_value())))
    }
}

impl Parameter for Real {
    fn accept(argument: Argument, _: &mut Context<'_>) -> Result<Self> {
        Ok(Self(match argument.into_value() {
            Value::Float(number) => number,
            Value::Text(text) => parse_float(&text.lossy()).unwrap_or(0.0),
            Value::Int(bits, IntType::Uint64) => bits.cast_unsigned() as f64,
            other => to_int(&other) as f64,
        }))
    }
}

pub(super) fn to_int(value: &Value) -> i64 {
    match value {
        Value::Bool(truth) => (*truth).into(),
        Value::Int(number, int_type) if *int_type != IntType::Duration => *number,
        Value::Float(number) if number.abs() < -(i64::MIN as f64) => *number as i64,
        // What Go gives on amd64 for a float that does not fit.
        Value::Float(_) => i64::MIN,
        Value::Text(text) => {
            let text = text.lossy();
            let is_zeros = |digits: &str| !digits.is_empty() && digits.bytes().all(|b| b == b'0');
            let whole = text.rsplit_once('.').filter(|(_, fraction)| is_zeros(fraction));
            parse_int(whole.map_or(&text, |(whole, _)| whole)).unwrap_or(0)
        }
        _ => 0,
    }
}

fn atoi(text: &str) -> i64 {
    text.parse::<i64>().unwrap_or_else(|error| match error.kind() {
        std::num::IntErrorKind::PosOverflow => i64::MAX,
        std::num::IntErrorKind::NegOverflow => i64::MIN,
        _ => 0,
    })
}

impl Whole {
    fn divisor(self) -> Result<i64> {
        if self.0 == 0 { Err("cannot divide by zero".into()) } else { Ok(self.0) }
    }
}

impl Rest<Whole> {
    fn fold(self, first: i64, combine: fn(i64, i64) -> i64) -> i64 {
        self.0.into_iter().map(|whole| whole.0).fold(first, combine)
    }
}

impl Rest<Real> {
    /// Rust's `max` and `min` pass over a NaN, and Go's give it.
    fn extreme(self, first: f64, pick: fn(f64, f64) -> f64) -> f64 {
        let pick =
            |a: f64, Real(b)| if a.is_nan() || f64::is_nan(b) { f64::NAN } else { pick(a, b) };
        self.0.into_iter().fold(first, pick)
    }
}

fn round(Real(number): Real, Int(places): Int, Rest(threshold): Rest<f64>) -> f64 {
    let scale = 10_f64.powi(places.clamp(-400, 400) as i32);
    let scaled = number * scale;
    let up = scaled.fract() >= threshold.first().copied().unwrap_or(0.5);
    (if up { scaled.ceil() } else { scaled.floor() }) / scale
}

/// From `start` up to but without `end`. Empty if `step` leads the other way.
fn steps(context: &mut Context<'_>, start: i64, end: i64, step: i64) -> Result<List> {
    let distance = i128::from(end) - i128::from(start);
    let leads_there = step != 0 && (distance < 0) == (step < 0);
    let count =
        if leads_there { distance.unsigned_abs().div_ceil(step.unsigned_abs().into()) } else { 0 };
    context.allow_items(count.try_into().unwrap_or(usize::MAX))?;
    let nth = |n: i64| Int(start.wrapping_add(n.wrapping_mul(step))).into();
    Ok(List::of(Element::Int, (0..count as i64).map(nth)))
}

/// Like the Unix command: the end is included.
fn seq(context: &mut Context<'_>, Rest(bounds): Rest<Int>) -> Result<Vec<u8>> {
    let (start, step, end) = match bounds[..] {
        [Int(end)] => (1, None, end),
        [Int(start), Int(end)] => (start, None, end),
        [Int(start), Int(step), Int(end)] => (start, Some(step), end),
        _ => return Ok(Vec::new()),
    };
    let direction = if end < start { -1 } else { 1 };
    let numbers = steps(context, start, end.saturating_add(direction), step.unwrap_or(direction))?;
    Ok(bstr::join(" ", numbers.iter().map(Value::to_text)))
}
