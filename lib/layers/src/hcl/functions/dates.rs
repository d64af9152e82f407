//! Functions of times, which HCL holds as RFC 3339 strings.

use caulk_base::{Diagnostic, Limits};
use caulk_template::{Value, parse_duration};
use jiff::fmt::strtime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Zoned};

use crate::hcl::Result;
use crate::hcl::convert::text;

const RFC_3339: &str = "YYYY-MM-DD'T'hh:mm:ssZ";

pub(super) fn call(name: &str, arguments: &[Value], _: &Limits) -> Result<Option<Value>> {
    let formatted = match (name, arguments) {
        ("formatdate", [layout, time]) => format(&text(layout)?, &parse(&text(time)?)?)?,
        ("timeadd", [time, duration]) => {
            let duration = text(duration)?;
            let nanoseconds = parse_duration(&duration).ok_or_else(|| {
                Diagnostic::error(format!("`{duration}` is no duration"))
                    .help("write one such as `1h30m` or `-10s`; there is no unit above `h`")
            })?;
            let later = parse(&text(time)?)?.checked_add(SignedDuration::from_nanos(nanoseconds));
            format(RFC_3339, &later.map_err(|error| Diagnostic::error(error.to_string()))?)?
        }
        _ => return Ok(None),
    };
    Ok(Some(formatted.into()))
}

/// The time keeps the offset that it is written with.
fn parse(text: &str) -> Result<Zoned> {
    let with_offset =
        text.strip_suffix('Z').map_or_else(|| text.into(), |it| format!("{it}+00:00"));
    let parsed = strtime::parse("%Y-%m-%dT%H:%M:%S%.f%:z", with_offset).ok();
    let time = parsed.and_then(|parts| {
        Some(parts.to_timestamp().ok()?.to_zoned(TimeZone::fixed(parts.offset()?)))
    });
    time.ok_or_else(|| {
        Diagnostic::error(format!("`{text}` is no RFC 3339 time"))
            .help("write one such as `2030-01-31T08:00:00Z`")
    })
}

/// Each run of one letter is a verb, and text in single quotes stands for itself.
fn format(mut layout: &str, time: &Zoned) -> Result<String> {
    let mut out = String::new();
    while let Some(first) = layout.chars().next() {
        let (run, after) = layout.split_at(layout.find(|c| c != first).unwrap_or(layout.len()));
        layout = match first {
            '\'' => literal(layout, &mut out)?,
            _ if first.is_ascii_alphabetic() => {
                out += &time.strftime(directive(run, time.offset().is_zero())?).to_string();
                after
            }
            _ => {
                out += run;
                after
            }
        };
    }
    Ok(out)
}

/// Writes the quoted text that `layout` starts with, and returns the rest. Two quotes give one.
fn literal<'a>(mut layout: &'a str, out: &mut String) -> Result<&'a str> {
    if let Some(after) = layout.strip_prefix("''") {
        out.push('\'');
        return Ok(after);
    }
    let mut pieces = Vec::new();
    while let Some(opened) = layout.strip_prefix('\'') {
        let (piece, after) =
            opened.split_once('\'').ok_or_else(|| Diagnostic::error("a `'` is not closed"))?;
        pieces.push(piece);
        layout = after;
    }
    *out += &pieces.join("'");
    Ok(layout)
}

/// strftime's way to write one of `formatdate`'s verbs.
fn directive(verb: &str, is_utc: bool) -> Result<&'static str> {
    Ok(match verb {
        "YYYY" => "%Y",
        "YY" => "%y",
        "MMMM" => "%B",
        "MMM" => "%b",
        "MM" => "%m",
        "M" => "%-m",
        "DD" => "%d",
        "D" => "%-d",
        "EEEE" => "%A",
        "EEE" => "%a",
        "hh" => "%H",
        "h" => "%-H",
        "HH" => "%I",
        "H" => "%-I",
        "AA" => "%p",
        "aa" => "%P",
        "mm" => "%M",
        "m" => "%-M",
        "ss" => "%S",
        "s" => "%-S",
        "Z" if is_utc => "Z",
        "ZZZ" if is_utc => "UTC",
        "ZZZ" | "ZZZZ" => "%z",
        "Z" | "ZZZZZ" => "%:z",
        _ => {
            return Err(Diagnostic::error(format!("`{verb}` stands for no part of a time"))
                .help("put letters that stand for themselves in single quotes"));
        }
    })
}
