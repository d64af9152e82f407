//! Dates and durations.

mod methods;

use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

pub(crate) use self::methods::Time;
pub(super) use self::methods::integer_method;
use crate::error::Result;
use crate::go::time::duration::{self, HOUR, MINUTE, SECOND};
use crate::go::time::{format, parse};
use crate::{Context, Functions, IntType, TemplateError, Value};

const HTML_DATE: &str = "2006-01-02";

pub(super) fn register(functions: &mut Functions) {
    functions.add("now", |context: &mut Context<'_>| Time(context.now().to_zoned(local(context))));
    functions.add("unixEpoch", |time: Time| time.unix(SECOND).to_string());
    functions.add("date", |context: &mut Context<'_>, layout: String, date: Value| {
        in_zone(context, layout, date, "Local".to_owned())
    });
    functions.add_all(&["dateInZone", "date_in_zone"], in_zone);
    functions.add("htmlDate", |context: &mut Context<'_>, date: Value| {
        in_zone(context, HTML_DATE.to_owned(), date, "Local".to_owned())
    });
    functions.add("htmlDateInZone", |context: &mut Context<'_>, date: Value, zone: String| {
        in_zone(context, HTML_DATE.to_owned(), date, zone)
    });
    functions.add("mustToDate", to_date);
    functions.add("toDate", |context: &mut Context<'_>, layout: String, text: String| {
        to_date(context, layout, text).or_else(|_| Time::zero())
    });
    functions.add_all(&["mustDateModify", "must_date_modify"], modify);
    functions.add_all(&["dateModify", "date_modify"], |change: String, time: Time| {
        modify(change, time.clone()).unwrap_or(time)
    });
    functions.add("ago", |context: &mut Context<'_>, date: Value| -> Result<String> {
        let elapsed = nanoseconds(context.now().duration_since(instant(context, &date)?));
        let rounded = elapsed.checked_add(elapsed.signum() * SECOND / 2).map(|n| n - n % SECOND);
        Ok(duration::format(rounded.unwrap_or(elapsed)))
    });
    functions.add("duration", |seconds: Value| {
        duration::format(SECOND.wrapping_mul(match seconds {
            Value::Text(text) => text.lossy().parse().unwrap_or(0),
            Value::Int(seconds, IntType::Int64) => seconds,
            _ => 0,
        }))
    });
    functions.add("durationRound", round_duration);
}

fn local(context: &Context<'_>) -> TimeZone {
    context.options().time_zone.clone().unwrap_or(TimeZone::UTC)
}

fn out_of_range(_: jiff::Error) -> TemplateError {
    TemplateError::new("the time is outside the years -9999 to 9999")
        .help("give seconds since 1970, not milliseconds")
}

/// Stops at the ends of the range, as Go does.
fn nanoseconds(duration: SignedDuration) -> i64 {
    duration.as_nanos().clamp(i64::MIN.into(), i64::MAX.into()) as i64
}

/// A time, or seconds since 1970. Sprig takes anything else to mean now.
fn instant(context: &Context<'_>, date: &Value) -> Result<Timestamp> {
    match date {
        Value::Int(seconds, IntType::Int | IntType::Int64) => {
            Timestamp::from_second(*seconds).map_err(out_of_range)
        }
        other => Ok(other.downcast().map_or_else(|| context.now(), |Time(time)| time.timestamp())),
    }
}

/// Sprig takes a zone that it does not know to mean UTC.
fn in_zone(context: &mut Context<'_>, layout: String, date: Value, zone: String) -> Result<String> {
    context.spend(layout.len())?;
    let zone = match zone.as_str() {
        "Local" => local(context),
        name => TimeZone::get(name).unwrap_or(TimeZone::UTC),
    };
    Ok(format(&instant(context, &date)?.to_zoned(zone), &layout))
}

fn to_date(context: &mut Context<'_>, layout: String, text: String) -> Result<Time> {
    parse(&layout, &text, &local(context)).map(Time).ok_or_else(|| {
        TemplateError::new(format!("`{text}` is not a time in the layout `{layout}`"))
            .help("a layout shows how `2006-01-02 15:04:05` would be written")
    })
}

fn modify(change: String, time: Time) -> Result<Time> {
    time.add(duration::parse(&change).ok_or_else(|| {
        TemplateError::new(format!("`{change}` is not a duration")).help("write one like `-1h30m`")
    })?)
}

/// Keeps only the largest unit that the duration exceeds.
fn round_duration(context: &mut Context<'_>, value: Value) -> String {
    const DAY: i64 = 24 * HOUR;
    const UNITS: [(i64, &str); 6] =
        [(365 * DAY, "y"), (30 * DAY, "mo"), (DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s")];
    let length = match (&value, value.downcast()) {
        (Value::Text(text), _) => duration::parse(&text.lossy()).unwrap_or(0),
        (Value::Int(length, IntType::Int64), _) => *length,
        (_, Some(Time(time))) => nanoseconds(context.now().duration_since(time.timestamp())),
        _ => 0,
    };
    let size = length.saturating_abs();
    let unit = UNITS.iter().find(|(unit, _)| size > *unit);
    unit.map_or("0s".to_owned(), |(unit, name)| format!("{}{name}", size / unit))
}
