//! A length of time, written as Go writes one.

use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

const UNITS: [(&str, u64); 7] = [
    ("h", 3_600_000_000_000),
    ("m", 60_000_000_000),
    ("s", 1_000_000_000),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("µs", 1_000),
    ("ns", 1),
];

/// Such as `5m` or `1h30m`. A bare number is nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String", into = "String")]
#[schemars(extend("type" = ["string", "integer"]))]
pub struct Duration {
    nanoseconds: u64,
}

impl FromStr for Duration {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let nanoseconds = text.parse().ok().or_else(|| with_units(text));
        let fits_go = nanoseconds.filter(|&count| i64::try_from(count).is_ok());
        let invalid = || format!("`{text}` is not a length of time such as 90s, 5m or 1h30m");
        fits_go.map(|nanoseconds| Self { nanoseconds }).ok_or_else(invalid)
    }
}

impl Duration {
    /// For caulk's own settings, where `300` would be meant as seconds and taken as nanoseconds.
    pub fn with_unit(text: &str) -> Result<Self, String> {
        if text.parse::<f64>().is_ok() {
            return Err(format!("`{text}` has no unit; give a unit, as in `{text}s` or `{text}m`"));
        }
        text.parse()
    }
}

pub(super) fn needs_unit<'de, D: Deserializer<'de>>(
    field: D,
) -> Result<Option<Duration>, D::Error> {
    Ok(Option::<WithUnit>::deserialize(field)?.map(|given| given.0))
}

#[derive(Deserialize)]
#[serde(try_from = "String")]
struct WithUnit(Duration);

impl TryFrom<String> for WithUnit {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Duration::with_unit(&text).map(Self)
    }
}

fn with_units(text: &str) -> Option<u64> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut total = 0_u64;
    let mut rest = text;
    loop {
        let (number, tail) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, tail) = tail.split_at(tail.find(is_numeric).unwrap_or(tail.len()));
        let (_, size) = UNITS.iter().find(|(name, _)| *name == unit)?;
        total = total.checked_add((number.parse::<f64>().ok()? * *size as f64).round() as u64)?;
        rest = tail;
        if rest.is_empty() {
            return Some(total);
        }
    }
}

impl fmt::Display for Duration {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let whole = UNITS.iter().find(|(_, size)| self.nanoseconds.is_multiple_of(*size));
        let (unit, size) = whole.unwrap_or(&("ns", 1));
        write!(f, "{}{unit}", self.nanoseconds / size)
    }
}

impl From<Duration> for std::time::Duration {
    fn from(duration: Duration) -> Self {
        Self::from_nanos(duration.nanoseconds)
    }
}

impl TryFrom<String> for Duration {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Duration> for String {
    fn from(duration: Duration) -> Self {
        duration.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_spellings_are_read() {
        for (text, shown) in
            [("5m", "5m"), ("300000000000", "5m"), ("1h30m", "90m"), ("1.5s", "1500ms")]
        {
            assert_eq!(text.parse::<Duration>().unwrap().to_string(), shown);
        }
        for mistake in ["", "m", "5 m", "5min", "-1s", "1h30", "1.5", "9999999999h"] {
            assert!(mistake.parse::<Duration>().is_err(), "{mistake}");
        }
    }
}
