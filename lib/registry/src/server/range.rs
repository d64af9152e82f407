//! The `Range` header.

use std::ops::Range;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Wanted {
    Whole,
    Part(Range<u64>),
    Outside,
}

/// A header that is malformed or names several ranges is ignored, as HTTP allows.
pub(super) fn wanted(header: Option<&str>, size: u64) -> Wanted {
    let bounds = |header: &str| match header.strip_prefix("bytes=")?.trim().split_once('-')? {
        ("", length) => Some(size.saturating_sub(length.parse().ok()?)..size),
        (first, "") => Some(first.parse().ok()?..size),
        (first, last) => {
            let first: u64 = first.parse().ok()?;
            let last: u64 = last.parse().ok()?;
            (first <= last).then(|| first..size.min(last.saturating_add(1)))
        }
    };
    match header.and_then(bounds) {
        None => Wanted::Whole,
        Some(range) if range.is_empty() => Wanted::Outside,
        Some(range) => Wanted::Part(range),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_are_drawn_in_to_the_blob() {
        for (header, expected) in [
            ("bytes=2-4", Wanted::Part(2..5)),
            ("bytes=2-", Wanted::Part(2..10)),
            ("bytes=-3", Wanted::Part(7..10)),
            ("bytes=-30", Wanted::Part(0..10)),
            ("bytes=9-18446744073709551615", Wanted::Part(9..10)),
            ("bytes=10-", Wanted::Outside),
            ("bytes=-0", Wanted::Outside),
            ("bytes=4-2", Wanted::Whole),
            ("bytes=0-1,3-4", Wanted::Whole),
            ("lines=1-2", Wanted::Whole),
        ] {
            assert_eq!(wanted(Some(header), 10), expected, "{header}");
        }
    }
}
