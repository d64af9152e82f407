//! Reading numbers as Go's `strconv` does.

/// A whole number in Go's syntax: `0x`, `0o`, `0b` or a leading zero give its base.
pub(crate) fn parse_int(text: &str) -> Option<i64> {
    let (negative, unsigned) = split_sign(text);
    let (digits, radix) = match unsigned.as_bytes() {
        [b'0', b'x' | b'X', ..] => (&unsigned[2..], 16),
        [b'0', b'o' | b'O', ..] => (&unsigned[2..], 8),
        [b'0', b'b' | b'B', ..] => (&unsigned[2..], 2),
        [b'0', ..] => (unsigned, 8),
        _ => (unsigned, 10),
    };
    if digits.starts_with('+') || !underscores_part_digits(unsigned) {
        return None;
    }
    let size = i128::from(u64::from_str_radix(&digits.replace('_', ""), radix).ok()?);
    (if negative { -size } else { size }).try_into().ok()
}

/// `None` also for a number too large for 64 bits.
pub(crate) fn parse_float(text: &str) -> Option<f64> {
    let (negative, unsigned) = split_sign(text);
    if !underscores_part_digits(unsigned) || unsigned.starts_with(['+', '-']) {
        return None;
    }
    let plain = unsigned.replace('_', "").to_ascii_lowercase();
    let size = match plain.strip_prefix("0x") {
        Some(hexadecimal) => hexadecimal_float(hexadecimal)?,
        None => plain.parse().ok()?,
    };
    (!size.is_infinite() || plain.starts_with("inf")).then_some(if negative { -size } else { size })
}

fn hexadecimal_float(text: &str) -> Option<f64> {
    let (mantissa, exponent) = text.split_once('p')?;
    let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
    let digits = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let shift = i32::try_from(fraction.len()).ok()?.checked_mul(4)?;
    let exponent = exponent.parse::<i32>().ok()?.checked_sub(shift)?;
    // In two halves, since a power of two alone may be out of range where the product is not.
    Some(digits as f64 * 2_f64.powi(exponent / 2) * 2_f64.powi(exponent - exponent / 2))
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}

/// An underscore may only stand between digits, or between a base's prefix and a digit.
fn underscores_part_digits(text: &str) -> bool {
    let bytes = text.as_bytes();
    let radix = if matches!(bytes, [b'0', b'x' | b'X', ..]) { 16 } else { 10 };
    let is_digit = |at: usize| bytes.get(at).is_some_and(|&byte| char::from(byte).is_digit(radix));
    text.match_indices('_').all(|(at, _)| {
        let after_prefix = at == 2 && bytes[0] == b'0' && b"xXoObB".contains(&bytes[1]);
        (after_prefix || (at > 0 && is_digit(at - 1))) && is_digit(at + 1)
    })
}
