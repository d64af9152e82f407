//! Go's `time.Time` and `time.Duration`, with the methods that templates call.

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Span, Timestamp, Zoned};

use super::{local, nanoseconds, out_of_range};
use crate::error::Result;
use crate::functions::parameter::{Argument, Parameter};
use crate::go::time::duration::{HOUR, MINUTE, SECOND};
use crate::go::time::format;
use crate::{Context, Function, Int, IntType, Object, Text, Value};

/// The start of the year 1, in seconds since 1970.
const ZERO: i64 = -62_135_596_800;

#[derive(Clone)]
pub(crate) struct Time(pub(super) Zoned);

struct Duration(i64);

impl Time {
    /// Reads RFC 3339, keeping the offset.
    pub(crate) fn parse(text: &str) -> Option<Self> {
        let offset = jiff::fmt::temporal::Pieces::parse(text).ok()?.to_numeric_offset()?;
        Some(Self(text.parse::<Timestamp>().ok()?.to_zoned(offset.to_time_zone())))
    }

    pub(super) fn zero() -> Result<Self> {
        Ok(Self(Timestamp::from_second(ZERO).map_err(out_of_range)?.to_zoned(TimeZone::UTC)))
    }

    /// How many units of so many nanoseconds have passed since 1970.
    pub(super) fn unix(&self, unit: i64) -> i64 {
        self.0.timestamp().as_nanosecond().div_euclid(unit.into()) as i64
    }

    pub(super) fn add(&self, nanoseconds: i64) -> Result<Self> {
        self.0.checked_add(SignedDuration::from_nanos(nanoseconds)).map(Self).map_err(out_of_range)
    }

    /// As in Go, a day that the month lacks runs over into the next month.
    fn add_date(self, Int(years): Int, Int(months): Int, Int(days): Int) -> Result<Self> {
        let moved = || {
            let months = Span::new().try_months(years.saturating_mul(12).saturating_add(months))?;
            let days = Span::new().try_days(days.saturating_add(i64::from(self.0.day()) - 1))?;
            let date = self.0.date().first_of_month().checked_add(months)?.checked_add(days)?;
            date.to_datetime(self.0.time()).to_zoned(self.0.time_zone().clone())
        };
        moved().map(Self).map_err(out_of_range)
    }

    fn truncate(self, Duration(unit): Duration) -> Result<Self> {
        let since_zero = self.0.timestamp().as_nanosecond() - i128::from(ZERO) * i128::from(SECOND);
        self.add(-(since_zero.rem_euclid(unit.max(1).into()) as i64))
    }
}

impl Object for Time {
    fn type_name(&self) -> &'static str {
        "time.Time"
    }

    fn text(&self) -> Text {
        format(&self.0, "2006-01-02 15:04:05.999999999 -0700 MST").into()
    }

    fn data(&self) -> Value {
        format(&self.0, "2006-01-02T15:04:05.999999999Z07:00").into()
    }

    fn method(&self, name: &str) -> Option<Function> {
        let typed = |int_type, read: fn(&Zoned) -> i64| {
            Function::new(move |time: Self| Value::Int(read(&time.0), int_type))
        };
        let int = |read| typed(IntType::Int, read);
        let unix = |unit| Function::new(move |time: Self| time.unix(unit));
        Some(match name {
            "Year" => int(|time| time.year().into()),
            "Month" => typed(IntType::Month, |time| time.month().into()),
            "Day" => int(|time| time.day().into()),
            "YearDay" => int(|time| time.day_of_year().into()),
            "Weekday" => {
                typed(IntType::Weekday, |time| time.weekday().to_sunday_zero_offset().into())
            }
            "Hour" => int(|time| time.hour().into()),
            "Minute" => int(|time| time.minute().into()),
            "Second" => int(|time| time.second().into()),
            "Nanosecond" => int(|time| time.subsec_nanosecond().into()),
            "Unix" => unix(SECOND),
            "UnixMilli" => unix(1_000_000),
            "UnixMicro" => unix(1_000),
            "UnixNano" => unix(1),
            "IsZero" => Function::new(|time: Self| time.unix(SECOND) == ZERO),
            "String" => Function::new(|time: Self| time.text()),
            "Format" => Function::new(|time: Self, layout: String| format(&time.0, &layout)),
            "UTC" => Function::new(|time: Self| Self(time.0.with_time_zone(TimeZone::UTC))),
            "Local" => Function::new(|context: &mut Context<'_>, time: Self| {
                Self(time.0.with_time_zone(local(context)))
            }),
            "Add" => Function::new(|time: Self, Duration(length): Duration| time.add(length)),
            "AddDate" => Function::new(Self::add_date),
            "Truncate" => Function::new(Self::truncate),
            "Sub" => Function::new(|a: Self, b: Self| {
                Value::Int(nanoseconds(a.0.duration_since(&b.0)), IntType::Duration)
            }),
            "Before" => Function::new(|a: Self, b: Self| a.0 < b.0),
            "After" => Function::new(|a: Self, b: Self| a.0 > b.0),
            "Equal" => Function::new(|a: Self, b: Self| a.0 == b.0),
            "Compare" => Function::new(|a: Self, b: Self| Int(a.0.cmp(&b.0) as i64)),
            _ => return None,
        })
    }
}

/// The methods of a duration, a month or a weekday.
pub(in crate::functions) fn integer_method(int_type: IntType, name: &str) -> Option<Function> {
    let whole = |unit: i64| Function::new(move |Duration(length): Duration| length / unit);
    let exact = |unit: i64| {
        Function::new(move |Duration(length): Duration| {
            (length / unit) as f64 + (length % unit) as f64 / unit as f64
        })
    };
    Some(match (int_type, name) {
        (IntType::Duration | IntType::Month | IntType::Weekday, "String") => {
            Function::new(|value: Value| value.to_text())
        }
        (IntType::Duration, "Hours") => exact(HOUR),
        (IntType::Duration, "Minutes") => exact(MINUTE),
        (IntType::Duration, "Seconds") => exact(SECOND),
        (IntType::Duration, "Milliseconds") => whole(1_000_000),
        (IntType::Duration, "Microseconds") => whole(1_000),
        (IntType::Duration, "Nanoseconds") => whole(1),
        _ => return None,
    })
}

impl From<Time> for Value {
    fn from(time: Time) -> Self {
        Self::object(time)
    }
}

impl Parameter for Time {
    fn accept(argument: Argument, _: &mut Context<'_>) -> Result<Self> {
        argument.object("a time from `now` or `toDate`")
    }
}

impl Parameter for Duration {
    fn accept(argument: Argument, _: &mut Context<'_>) -> Result<Self> {
        argument.integer(IntType::Duration, "a duration in nanoseconds").map(Self)
    }
}
