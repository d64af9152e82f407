//! Arithmetic on floats, which Sprig does in decimal, so that `addf 0.1 0.2` is `0.3`.

use openssl::bn::BigNum;

use super::math::Real;
use crate::error::Result;
use crate::{Context, Functions, Rest};

/// The decimal places that a quotient is rounded to.
const QUOTIENT_PLACES: i32 = 16;

type Operation = fn(Decimal, Decimal) -> Result<Decimal>;

pub(super) fn register(functions: &mut Functions) {
    functions.add("add1f", |context: &mut Context<'_>, number: Real| {
        fold(context, Real(1.0), Rest(vec![number]), Decimal::add)
    });
    functions.add("addf", |context: &mut Context<'_>, terms: Rest<Real>| {
        fold(context, Real(0.0), terms, Decimal::add)
    });
    let operations: [(_, Operation); 3] =
        [("subf", Decimal::subtract), ("mulf", Decimal::multiply), ("divf", Decimal::divide)];
    for (name, operation) in operations {
        functions.add(name, move |context: &mut Context<'_>, first: Real, rest: Rest<Real>| {
            fold(context, first, rest, operation)
        });
    }
}

fn fold(
    context: &mut Context<'_>,
    first: Real,
    rest: Rest<Real>,
    operation: Operation,
) -> Result<f64> {
    let mut result = Decimal::new(first)?;
    for number in rest.0 {
        result = operation(result, Decimal::new(number)?)?;
        context.spend((result.digits.num_bytes() + result.exponent.abs()) as usize)?;
    }
    let text = format!("{}e{}", result.digits.to_dec_str()?, result.exponent);
    Ok(text.parse().unwrap_or(f64::NAN))
}

/// `digits` times ten to the power of `exponent`.
struct Decimal {
    digits: BigNum,
    exponent: i32,
}

impl Decimal {
    fn new(Real(number): Real) -> Result<Self> {
        let text = format!("{number:e}");
        let (mantissa, exponent) =
            text.split_once('e').ok_or("cannot compute with infinity or NaN")?;
        let places = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
        let digits = BigNum::from_dec_str(&mantissa.replace('.', ""))?;
        Ok(Self { digits, exponent: exponent.parse().unwrap_or(0) - places })
    }

    /// The digits that go with a lower exponent.
    fn digits_at(&self, exponent: i32) -> Result<BigNum> {
        let zeros = "0".repeat(self.exponent.abs_diff(exponent) as usize);
        Ok(&self.digits * &BigNum::from_dec_str(&format!("1{zeros}"))?)
    }

    fn add(self, other: Self) -> Result<Self> {
        let exponent = self.exponent.min(other.exponent);
        Ok(Self { digits: &self.digits_at(exponent)? + &other.digits_at(exponent)?, exponent })
    }

    fn subtract(self, other: Self) -> Result<Self> {
        self.add(Self { digits: -other.digits, ..other })
    }

    fn multiply(self, other: Self) -> Result<Self> {
        Ok(Self { digits: &self.digits * &other.digits, exponent: self.exponent + other.exponent })
    }

    /// Rounds a half away from zero.
    fn divide(mut self, other: Self) -> Result<Self> {
        if other.digits.num_bits() == 0 {
            return Err("cannot divide by zero".into());
        }
        self.exponent += QUOTIENT_PLACES;
        let common = self.exponent.min(other.exponent);
        let dividend = self.digits_at(common)?;
        let divisor = other.digits_at(common)?;
        // Truncation twice over: floor(2q) - floor(q) is q rounded.
        let digits = &(&(&dividend + &dividend) / &divisor) - &(&dividend / &divisor);
        Ok(Self { digits, exponent: -QUOTIENT_PLACES })
    }
}
