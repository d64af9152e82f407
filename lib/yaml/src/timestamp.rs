//! The dates and times that Go's YAML libraries know.

use std::ops::RangeInclusive;

use crate::scalar::starts_like_date;
use crate::{Node, Style};

impl Node {
    /// An unquoted date or time, as Go writes it in RFC 3339.
    pub fn as_timestamp(&self) -> Option<String> {
        let is_open = self.tag().map_or(self.style == Style::Plain, |tag| tag == "!!timestamp");
        read(self.text().filter(|_| is_open)?)
    }
}

/// A date, alone or with a time. After `T` the time has a zone, and after a space it has none.
pub(crate) fn read(text: &str) -> Option<String> {
    if text.as_bytes().get(4) != Some(&b'-') {
        return None;
    }
    let (date, time) = text.split_at(text.find(['T', 't', ' ']).unwrap_or(text.len()));
    let [year, month, day] = numbers(date, '-', [0..=9999, 1..=12, 1..=31])?;
    if !starts_like_date(date) || day > days_in(month, year) {
        return None;
    }
    let (clock, zone) = match time.split_at_checked(1) {
        None => ("0:0:0", "Z"),
        Some((" ", clock)) => (clock.trim_start(), "Z"),
        Some((_, zoned)) => zoned.split_at(zoned.find(['Z', '+', '-'])?),
    };
    let zone = match zone.as_bytes() {
        b"Z" | b"+00:00" | b"-00:00" => "Z",
        [b'+' | b'-', _, _, b':', _, _] => {
            numbers(&zone[1..], ':', [0..=24, 0..=60]).map(|_| zone)?
        }
        _ => return None,
    };
    let (whole, fraction) = clock.split_once('.').unwrap_or((clock, "0"));
    let [hour, minute, second] = numbers(whole, ':', [0..=23, 0..=59, 0..=59])?;
    if fraction.is_empty() || !fraction.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    let fraction = fraction[..fraction.len().min(9)].trim_end_matches('0');
    let point = if fraction.is_empty() { "" } else { "." };
    Some(format!(
        "{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}{point}{fraction}{zone}"
    ))
}

fn numbers<const N: usize>(
    text: &str,
    mark: char,
    ranges: [RangeInclusive<u32>; N],
) -> Option<[u32; N]> {
    let mut parts = text.split(mark);
    let mut numbers = [0; N];
    for (number, range) in numbers.iter_mut().zip(ranges) {
        *number = parts.next()?.parse().ok().filter(|number| range.contains(number))?;
    }
    parts.next().is_none().then_some(numbers)
}

fn days_in(month: u32, year: u32) -> u32 {
    let is_leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
    match month {
        2 => 28 + u32::from(is_leap),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}
