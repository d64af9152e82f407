//! Writes a time by a layout.

use jiff::Zoned;

use super::layout::{Part, Unit, parts};
use super::{MONTHS, WEEKDAYS};

pub(crate) fn format(time: &Zoned, layout: &str) -> String {
    parts(layout).map(|part| write(time, part)).collect()
}

fn write(time: &Zoned, part: Part<'_>) -> String {
    let name = |name: &str, short: bool| name[..if short { 3 } else { name.len() }].to_owned();
    match part {
        Part::Literal(c) => c.to_string(),
        Part::Number(unit, width, ' ') => format!("{:width$}", number(time, unit)),
        Part::Number(unit, width, _) => {
            let number = number(time, unit);
            format!("{}{:0width$}", if number < 0 { "-" } else { "" }, number.abs())
        }
        Part::MonthName { short } => name(MONTHS[time.month() as usize - 1], short),
        Part::WeekdayName { short } => {
            name(WEEKDAYS[time.weekday().to_sunday_zero_offset() as usize], short)
        }
        Part::HalfDay(words) => words[usize::from(time.hour() >= 12)].to_owned(),
        Part::ZoneName
            if time.time_zone().to_fixed_offset().is_ok_and(|fixed| !fixed.is_zero()) =>
        {
            offset(time.offset().seconds(), "-0700")
        }
        Part::ZoneName => time.time_zone().to_offset_info(time.timestamp()).abbreviation().into(),
        Part::Offset(shape) => offset(time.offset().seconds(), shape),
        Part::Fraction(shape) => {
            let mut text = format!("{}{:09}", &shape[..1], time.subsec_nanosecond());
            text.truncate(shape.len());
            let trimmed = || text.trim_end_matches('0').trim_end_matches(['.', ',']).to_owned();
            if shape.ends_with('9') { trimmed() } else { text }
        }
    }
}

fn number(time: &Zoned, unit: Unit) -> i16 {
    match unit {
        Unit::Year => time.year(),
        Unit::YearOfCentury => time.year().max(0) % 100,
        Unit::Month => time.month().into(),
        Unit::Day => time.day().into(),
        Unit::DayOfYear => time.day_of_year(),
        Unit::Hour => time.hour().into(),
        Unit::HourOfHalfDay => ((time.hour() + 11) % 12 + 1).into(),
        Unit::Minute => time.minute().into(),
        Unit::Second => time.second().into(),
    }
}

fn offset(seconds: i32, shape: &str) -> String {
    if seconds == 0 && shape.starts_with('Z') {
        return "Z".to_owned();
    }
    let size = seconds.abs();
    let fields = [size / 3600, size / 60 % 60, size % 60].map(|field| format!("{field:02}"));
    let count = shape.bytes().filter(u8::is_ascii_digit).count() / 2;
    let sign = if seconds < 0 { "-" } else { "+" };
    sign.to_owned() + &fields[..count].join(if shape.contains(':') { ":" } else { "" })
}
