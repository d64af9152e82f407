//! Durations such as `1h30m`, counted in nanoseconds.

pub(crate) const SECOND: i64 = 1_000_000_000;
pub(crate) const MINUTE: i64 = 60 * SECOND;
pub(crate) const HOUR: i64 = 60 * MINUTE;

pub(crate) fn format(nanoseconds: i64) -> String {
    let sign = if nanoseconds < 0 { "-" } else { "" };
    let size = nanoseconds.unsigned_abs();
    let (hours, minutes) = (size / HOUR as u64, size / MINUTE as u64 % 60);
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
