//! Everything that is printed. Data goes to stdout, the rest to stderr.

mod console;
mod data;
mod report;

use std::borrow::Cow;
use std::io::Write;

pub(crate) use console::Console;
pub(crate) use data::{Format, json, print, print_json, print_table};
pub(crate) use report::report;

/// Says a line of progress on stderr.
pub(crate) fn say(line: &str) {
    // There is nowhere left to report a failure to write to stderr.
    _ = writeln!(std::io::stderr(), "{}", printable(line));
}

/// Spells out control characters, so that text from a file or a host cannot drive the terminal.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && c != '\n' && c != '\t';
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let spell = |c: char| if is_unsafe(c) { c.escape_default().collect() } else { c.to_string() };
    Cow::Owned(text.chars().map(spell).collect())
}
