//! Go's `time` package: durations, and layouts written as a reference time.

pub(crate) mod duration;
mod format;
mod layout;
mod parse;

pub(crate) use self::format::format;
pub(crate) use self::parse::parse;
use crate::IntType;

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] =
    ["Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"];

/// How an integer prints if its type has a `String` method.
pub(crate) fn name_of(number: i64, int_type: IntType) -> Option<String> {
    let pick = |names: &[&str], at: i64| Some((*names.get(usize::try_from(at).ok()?)?).to_owned());
    match int_type {
        IntType::Duration => Some(duration::format(number)),
        IntType::Month => pick(&MONTHS, number - 1),
        IntType::Weekday => pick(&WEEKDAYS, number),
        _ => None,
    }
}
