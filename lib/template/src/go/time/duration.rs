//! Durations such as `1h30m`, counted in nanoseconds.

pub(crate) const SECOND: i64 = 1_000_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;

pub(crate) fn format(nanoseconds: i64) -> String {
    let sign = if nanoseconds < 0 { "-" } else { "" };
    let size = nanoseconds.unsigned_abs();
    let hours = size / HOUR as u64;
    let minutes = size / MINUTE as u64 % 60;
    let seconds = || decimal(size % MINUTE as u64, 9);
    match size {
        0 => "0s".to_owned(),
        1..1_000 => format!("{sign}{size}ns"),
        1_000..1_000_000 => format!("{sign}{}µs", decimal(size, 3)),
        1_000_000..1_000_000_000 => format!("{sign}{}ms", decimal(size, 6)),
        _ if hours > 0 => format!("{sign}{hours}h{minutes}m{}s", seconds()),
        _ if minutes > 0 => format!("{sign}{minutes}m{}s", seconds()),
        _ => format!("{sign}{}s", seconds()),
    }
}

fn decimal(number: u64, places: usize) -> String {
    let unit = 10_u64.pow(places as u32);
    let text = format!("{}.{:0places$}", number / unit, number % unit);
    text.trim_end_matches('0').trim_end_matches('.').to_owned()
}

/// The nanoseconds of a duration in Go's notation. `None` also for one that does not fit 64 bits.
pub fn parse(text: &str) -> Option<i64> {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if matches!(rest, "" | "0") {
        return (rest == "0").then_some(0);
    }
    let in_number = |c: char| c == '.' || c.is_ascii_digit();
    let mut total = 0_i64;
    while !rest.is_empty() {
        let (number, after) = rest.split_at(rest.find(|c| !in_number(c))?);
        let (unit, after) = after.split_at(after.find(in_number).unwrap_or(after.len()));
        total = total.checked_add(term(number, unit)?)?;
        rest = after;
    }
    Some(if text.starts_with('-') { -total } else { total })
}

fn term(number: &str, unit: &str) -> Option<i64> {
    let unit = match unit {
        "ns" => 1,
        "us" | "\u{b5}s" | "\u{3bc}s" => 1_000,
        "ms" => 1_000_000,
        "s" => SECOND,
        "m" => MINUTE,
        "h" => HOUR,
        _ => return None,
    };
    number.parse::<f64>().ok()?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let fraction = &fraction[..fraction.len().min(18)];
    let digits = |text: &str| format!("0{text}").parse::<i64>().ok();
    let part = digits(fraction)? as f64 * (unit as f64 / 10_f64.powi(fraction.len() as i32));
    digits(whole)?.checked_mul(unit)?.checked_add(part as i64)
}
