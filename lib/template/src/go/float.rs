//! Writing floats as Go's `strconv` does. Each function takes a finite number without its sign.

/// Past this, every digit of a float is zero; Rust's formatter takes no more than 65535.
const EXACT_DIGITS: usize = 1100;

/// `%e`. Without a precision, the fewest digits that read back the same.
pub(crate) fn scientific(size: f64, precision: Option<usize>) -> String {
    let (mantissa, exponent) = split(size, precision);
    let zeros = "0".repeat(precision.unwrap_or(0).saturating_sub(EXACT_DIGITS));
    format!("{mantissa}{zeros}e{exponent:+03}")
}

/// `%f`.
pub(crate) fn fixed(size: f64, precision: usize) -> String {
    let exact = precision.min(EXACT_DIGITS);
    format!("{size:.exact$}{}", "0".repeat(precision - exact))
}

/// `%g`, which is also `%v`: scientific for large and small exponents, without trailing zeros.
pub(crate) fn general(size: f64, precision: Option<usize>) -> String {
    let precision = precision.map(|digits| digits.clamp(1, EXACT_DIGITS));
    let (mantissa, exponent) = split(size, precision.map(|digits| digits - 1));
    let mantissa = without_trailing_zeros(&mantissa);
    if exponent < -4 || exponent >= precision.unwrap_or(6) as i32 {
        return format!("{mantissa}e{exponent:+03}");
    }
    match precision {
        None => size.to_string(),
        Some(digits) => {
            let decimals = (digits as i32 - 1 - exponent).unsigned_abs() as usize;
            without_trailing_zeros(&fixed(size, decimals)).to_owned()
        }
    }
}

/// `%b`: a whole mantissa and a power of two.
pub(crate) fn binary(size: f64) -> String {
    let (mantissa, exponent) = parts(size);
    format!("{mantissa}p{:+}", exponent - 52)
}

/// `%x`.
pub(crate) fn hexadecimal(size: f64, precision: Option<usize>) -> String {
    const FRACTION_DIGITS: usize = 13;
    let (mut mantissa, mut exponent) = if size == 0.0 { (0, 0) } else { parts(size) };
    while mantissa != 0 && mantissa < 1 << 52 {
        (mantissa, exponent) = (mantissa << 1, exponent - 1);
    }
    if let Some(digits) = precision.filter(|&digits| digits < FRACTION_DIGITS) {
        let unit = (1_u64 << (4 * (FRACTION_DIGITS - digits))) as f64;
        mantissa = ((mantissa as f64 / unit).round_ties_even() * unit) as u64;
        if mantissa == 1 << 53 {
            (mantissa, exponent) = (mantissa >> 1, exponent + 1);
        }
    }
    let mut fraction = format!("{:013x}", mantissa % (1 << 52)).trim_end_matches('0').to_owned();
    fraction += &"0".repeat(precision.unwrap_or(0).saturating_sub(fraction.len()));
    let point = if fraction.is_empty() { "" } else { "." };
    format!("0x{}{point}{fraction}p{exponent:+03}", mantissa >> 52)
}

fn parts(size: f64) -> (u64, i32) {
    let fraction = size.to_bits() % (1 << 52);
    match (size.to_bits() >> 52) as i32 {
        0 => (fraction, -1022),
        biased => (fraction | 1 << 52, biased - 1023),
    }
}

fn split(size: f64, decimals: Option<usize>) -> (String, i32) {
    let text = match decimals.map(|decimals| decimals.min(EXACT_DIGITS)) {
        None => format!("{size:e}"),
        Some(decimals) => format!("{size:.decimals$e}"),
    };
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.to_owned(), exponent.parse().unwrap_or(0))
}

fn without_trailing_zeros(text: &str) -> &str {
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.') } else { text }
}
