//! Layouts: each part of `Mon Jan 2 15:04:05 MST 2006` stands for that part of a time.

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unit {
    Year,
    YearOfCentury,
    Month,
    Day,
    DayOfYear,
    Hour,
    HourOfHalfDay,
    Minute,
    Second,
}

#[derive(Clone, Copy)]
pub(super) enum Part<'a> {
    Literal(char),
    /// The unit, the least width, and what fills that width.
    Number(Unit, usize, char),
    MonthName {
        short: bool,
    },
    WeekdayName {
        short: bool,
    },
    /// The words for morning and afternoon.
    HalfDay([&'static str; 2]),
    ZoneName,
    /// As written, such as `-07:00`. With `Z` for the sign, UTC is a lone `Z`.
    Offset(&'a str),
    /// As written, such as `.000`. With nines, trailing zeros are left out.
    Fraction(&'a str),
}

/// Longer spellings come first, so that `January` is not read as `Jan`.
const SPELLINGS: [(&str, Part<'static>); 23] = [
    ("January", Part::MonthName { short: false }),
    ("Jan", Part::MonthName { short: true }),
    ("Monday", Part::WeekdayName { short: false }),
    ("Mon", Part::WeekdayName { short: true }),
    ("MST", Part::ZoneName),
    ("PM", Part::HalfDay(["AM", "PM"])),
    ("pm", Part::HalfDay(["am", "pm"])),
    ("2006", Part::Number(Unit::Year, 4, '0')),
    ("002", Part::Number(Unit::DayOfYear, 3, '0')),
    ("__2", Part::Number(Unit::DayOfYear, 3, ' ')),
    ("_2", Part::Number(Unit::Day, 2, ' ')),
    ("01", Part::Number(Unit::Month, 2, '0')),
    ("02", Part::Number(Unit::Day, 2, '0')),
    ("03", Part::Number(Unit::HourOfHalfDay, 2, '0')),
    ("04", Part::Number(Unit::Minute, 2, '0')),
    ("05", Part::Number(Unit::Second, 2, '0')),
    ("06", Part::Number(Unit::YearOfCentury, 2, '0')),
    ("15", Part::Number(Unit::Hour, 2, '0')),
    ("1", Part::Number(Unit::Month, 1, '0')),
    ("2", Part::Number(Unit::Day, 1, '0')),
    ("3", Part::Number(Unit::HourOfHalfDay, 1, '0')),
    ("4", Part::Number(Unit::Minute, 1, '0')),
    ("5", Part::Number(Unit::Second, 1, '0')),
];

pub(super) fn parts(mut layout: &str) -> impl Iterator<Item = Part<'_>> {
    std::iter::from_fn(move || {
        let first = layout.chars().next()?;
        let special = spelled(layout).or_else(|| offset(layout)).or_else(|| fraction(layout));
        let (length, part) = special.unwrap_or((first.len_utf8(), Part::Literal(first)));
        layout = &layout[length..];
        Some(part)
    })
}

fn spelled(layout: &str) -> Option<(usize, Part<'_>)> {
    let (spelling, part) = SPELLINGS.iter().find(|(spelling, _)| layout.starts_with(spelling))?;
    let after = &layout[spelling.len()..];
    let is_other_text = match *spelling {
        "Jan" | "Mon" => after.starts_with(|c: char| c.is_ascii_lowercase()),
        "_2" => after.starts_with("006"),
        _ => false,
    };
    (!is_other_text).then_some((spelling.len(), *part))
}

fn offset(layout: &str) -> Option<(usize, Part<'_>)> {
    let after_sign = layout.strip_prefix(['-', 'Z'])?;
    let shapes = ["070000", "07:00:00", "0700", "07:00", "07"];
    let length = 1 + shapes.iter().find(|shape| after_sign.starts_with(**shape))?.len();
    Some((length, Part::Offset(&layout[..length])))
}

fn fraction(layout: &str) -> Option<(usize, Part<'_>)> {
    let digits = layout.strip_prefix(['.', ','])?;
    let after = digits.trim_start_matches(digits.chars().next().filter(|c| "09".contains(*c))?);
    let length = layout.len() - after.len();
    let ends_number = !after.starts_with(|c: char| c.is_ascii_digit());
    ends_number.then(|| (length, Part::Fraction(&layout[..length])))
}
