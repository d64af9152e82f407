//! Reads a time by a layout.

use jiff::Zoned;
use jiff::civil::Date;
use jiff::tz::{Offset, TimeZone};

use super::layout::{Part, Unit, parts};
use super::{MONTHS, WEEKDAYS};

/// A time that names no zone is in `local`.
pub(crate) fn parse(layout: &str, text: &str, local: &TimeZone) -> Option<Zoned> {
    let mut reader = Reader { rest: text, ..Reader::default() };
    let mut parts = parts(layout).peekable();
    while let Some(part) = parts.next() {
        reader.part(part)?;
        match (part, parts.peek()) {
            (Part::Literal(' '), _) => {
                while parts.next_if(|next| matches!(next, Part::Literal(' '))).is_some() {}
            }
            (_, Some(Part::Fraction(_))) => {}
            // Seconds may have a fraction that the layout does not show.
            (Part::Number(Unit::Second, ..), _) => reader.optional_fraction(),
            _ => {}
        }
    }
    reader.rest.is_empty().then(|| reader.finish(local))?
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a str,
    year: i16,
    month: Option<i8>,
    day: Option<i8>,
    day_of_year: Option<i16>,
    clock: [i8; 3],
    nanosecond: i32,
    afternoon: Option<bool>,
    offset: Option<i32>,
    zone_name: Option<&'a str>,
}

impl<'a> Reader<'a> {
    fn part(&mut self, part: Part<'_>) -> Option<()> {
        match part {
            Part::Literal(' ') if self.rest.is_empty() => {}
            Part::Literal(' ') => self.rest = self.rest.strip_prefix(' ')?.trim_start_matches(' '),
            Part::Literal(c) => self.rest = self.rest.strip_prefix(c)?,
            Part::Number(unit, width, fill) => self.number(unit, width, fill)?,
            Part::MonthName { short } => self.month = Some(self.name(&MONTHS, short)? as i8 + 1),
            Part::WeekdayName { short } => drop(self.name(&WEEKDAYS, short)?),
            Part::HalfDay(words) => {
                let word = self.take(2)?;
                self.afternoon = Some(words.iter().position(|known| *known == word)? == 1);
            }
            Part::ZoneName => {
                let length = self.rest.bytes().take_while(u8::is_ascii_uppercase).count();
                self.zone_name = Some(self.take(length).filter(|_| (3..=5).contains(&length))?);
            }
            Part::Offset(shape) => self.offset(shape)?,
            Part::Fraction(shape) if shape.ends_with('9') => self.optional_fraction(),
            Part::Fraction(shape) => {
                let digits = self.take(shape.len())?.strip_prefix(['.', ','])?;
                self.nanosecond = nanoseconds(digits)?;
            }
        }
        Some(())
    }

    fn take(&mut self, length: usize) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_at_checked(length)?;
        self.rest = rest;
        Some(taken)
    }

    fn digits(&mut self, least: usize, most: usize) -> Option<i16> {
        let length = self.rest.bytes().take(most).take_while(u8::is_ascii_digit).count();
        self.take(length).filter(|_| length >= least)?.parse().ok()
    }

    fn number(&mut self, unit: Unit, width: usize, fill: char) -> Option<()> {
        for _ in 1..if fill == ' ' { width } else { 0 } {
            self.rest = self.rest.strip_prefix(' ').unwrap_or(self.rest);
        }
        let least = if fill == ' ' || unit == Unit::Hour { 1 } else { width };
        let number = self.digits(least, width.max(2))?;
        let is_valid = match unit {
            Unit::Month => (1..=12).contains(&number),
            Unit::HourOfHalfDay => number <= 12,
            Unit::Hour => number < 24,
            Unit::Minute | Unit::Second => number < 60,
            _ => true,
        };
        let small = number as i8;
        match unit {
            Unit::Year => self.year = number,
            Unit::YearOfCentury => self.year = number + if number >= 69 { 1900 } else { 2000 },
            Unit::Month => self.month = Some(small),
            Unit::Day => self.day = Some(small),
            Unit::DayOfYear => self.day_of_year = Some(number),
            Unit::Hour | Unit::HourOfHalfDay => self.clock[0] = small,
            Unit::Minute => self.clock[1] = small,
            Unit::Second => self.clock[2] = small,
        }
        is_valid.then_some(())
    }

    fn name(&mut self, names: &[&str], short: bool) -> Option<usize> {
        let names = names.iter().map(|name| if short { &name[..3] } else { name });
        let (position, name) = names.enumerate().find(|(_, name)| {
            self.rest.get(..name.len()).is_some_and(|start| start.eq_ignore_ascii_case(name))
        })?;
        self.take(name.len()).map(|_| position)
    }

    fn offset(&mut self, shape: &str) -> Option<()> {
        let sign = match self.take(1)? {
            "Z" if shape.starts_with('Z') => {
                self.zone_name = Some("UTC");
                return Some(());
            }
            "+" => 1,
            "-" => -1,
            _ => return None,
        };
        let count = shape.bytes().filter(u8::is_ascii_digit).count() / 2;
        let mut seconds = 0;
        for unit in [3600, 60, 1].into_iter().take(count) {
            if unit != 3600 && shape.contains(':') {
                self.rest = self.rest.strip_prefix(':')?;
            }
            seconds += unit * i32::from(self.digits(2, 2).filter(|field| *field <= 60)?);
        }
        self.offset = Some(sign * seconds);
        Some(())
    }

    fn optional_fraction(&mut self) {
        let Some(after_point) = self.rest.strip_prefix(['.', ',']) else { return };
        let (digits, rest) =
            after_point.split_at(after_point.bytes().take_while(u8::is_ascii_digit).count());
        if let Some(nanosecond) = nanoseconds(digits).filter(|_| !digits.is_empty()) {
            (self.nanosecond, self.rest) = (nanosecond, rest);
        }
    }

    fn date(&self) -> Option<Date> {
        let date = Date::new(self.year, self.month.unwrap_or(1), self.day.unwrap_or(1)).ok()?;
        let Some(day_of_year) = self.day_of_year else { return Some(date) };
        let date = date.with().day_of_year(day_of_year).build().ok()?;
        let agrees = |given: Option<i8>, actual| given.is_none_or(|given| given == actual);
        (agrees(self.month, date.month()) && agrees(self.day, date.day())).then_some(date)
    }

    fn finish(&self, local: &TimeZone) -> Option<Zoned> {
        let [hour, minute, second] = self.clock;
        let hour = match self.afternoon {
            Some(true) if hour < 12 => hour + 12,
            Some(false) if hour == 12 => 0,
            _ => hour,
        };
        let clock = jiff::civil::Time::new(hour, minute, second, self.nanosecond).ok()?;
        let civil = self.date()?.to_datetime(clock);
        let in_local = civil.to_zoned(local.clone()).ok()?;
        let is_local_name = |name| super::format(&in_local, "MST") == name;
        let zone = match (self.offset, self.zone_name) {
            (_, Some("UTC")) => TimeZone::UTC,
            (Some(seconds), _) if seconds != in_local.offset().seconds() => {
                TimeZone::fixed(Offset::from_seconds(seconds).ok()?)
            }
            // Go keeps a name that it does not know, and takes it to be level with UTC.
            (None, Some(name)) if !is_local_name(name) => {
                TimeZone::posix(&format!("{name}0")).ok()?
            }
            _ => return Some(in_local),
        };
        civil.to_zoned(zone).ok()
    }
}

fn nanoseconds(digits: &str) -> Option<i32> {
    digits
        .bytes()
        .all(|byte| byte.is_ascii_digit())
        .then(|| format!("{digits:0<9.9}").parse().ok())?
}
