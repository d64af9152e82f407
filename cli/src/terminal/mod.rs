//! Everything that is printed. Data goes to stdout, the rest to stderr.

mod console;
mod data;
mod live;
pub(crate) mod log;
pub(crate) mod plan;
mod report;
mod step;
mod streams;
mod style;
mod summary;
mod verbosity;

use std::borrow::Cow;
use std::io::Write;
use std::sync::{LazyLock, Mutex, PoisonError};

use caulk_secrets::Mask;

pub(crate) use self::console::{Console, is_watched};
pub(crate) use data::{Format, json, print_json, print_table};
pub(crate) use report::{report, report_as};
pub(crate) use streams::{check, is_stdout, loss, print, relay, stdout};
pub(crate) use style::{Palette, some_of, time};
pub(crate) use verbosity::Verbosity;

/// Every message passes through this mask. A secret that is added to it stays hidden for the rest
/// of the process.
pub(crate) static MASK: LazyLock<Mask> = LazyLock::new(Mask::default);

/// What `-q` has kept from being said.
static UNSAID: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Prints a line of progress on stderr, unless `-q` was given.
pub(crate) fn say(line: &str) {
    if Verbosity::chosen() == Verbosity::Quiet {
        UNSAID.lock().unwrap_or_else(PoisonError::into_inner).push(line.to_owned());
    } else {
        say_anyway(line);
    }
}

/// Prints what `-q` has held back, since nobody can answer a question without what led up to it.
pub(crate) fn say_the_unsaid() {
    let lines = std::mem::take(&mut *UNSAID.lock().unwrap_or_else(PoisonError::into_inner));
    lines.iter().for_each(|line| say_anyway(line));
}

pub(crate) fn say_anyway(line: &str) {
    // There is nowhere left to report a failure to write to stderr.
    _ = writeln!(std::io::stderr(), "{}", shown(line));
}

/// The text with its secrets hidden and its control characters escaped.
fn shown(text: &str) -> String {
    printable(&MASK.hide(text)).into_owned()
}

/// Escapes control characters, so that text from a file or a host cannot control the terminal.
pub(crate) fn printable(text: &str) -> Cow<'_, str> {
    let is_unsafe = |c: char| c.is_control() && c != '\n' && c != '\t';
    if !text.contains(is_unsafe) {
        return Cow::Borrowed(text);
    }
    let spell = |c: char| if is_unsafe(c) { c.escape_default().collect() } else { c.to_string() };
    Cow::Owned(text.chars().map(spell).collect())
}
