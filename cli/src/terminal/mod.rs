//! Everything that is printed. Data goes to stdout, the rest to stderr.

mod console;
mod data;
mod report;
mod streams;
mod summary;

use std::borrow::Cow;
use std::io::Write;
use std::sync::LazyLock;

use caulk_secrets::Mask;

pub(crate) use console::Console;
pub(crate) use data::{Format, json, print_json, print_table};
pub(crate) use report::report;
pub(crate) use streams::{check, is_stdout, loss, print, relay, stdout};

/// Every message passes through this mask. A secret that is added to it stays hidden for the rest
/// of the process.
pub(crate) static MASK: LazyLock<Mask> = LazyLock::new(Mask::default);

/// Prints a line of progress on stderr.
pub(crate) fn say(line: &str) {
    // There is nowhere left to report a failure to write to stderr.
    _ = writeln!(std::io::stderr(), "{}", printable(&MASK.hide(line)));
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
