//! Colours, and the small phrases that several screens share.

use std::io;
use std::time::Duration;

use anstream::{AutoStream, ColorChoice};
use caulk_engine::Stream;
use console::Style;

/// Whether text gets colours. They only repeat what the words say.
#[derive(Clone, Copy, Default)]
pub(crate) struct Palette {
    has_colours: bool,
}

#[derive(Clone, Copy)]
pub(super) enum Tone {
    Good,
    Changed,
    Bad,
    Strong,
    Faint,
}

impl Palette {
    pub(crate) const PLAIN: Self = Self { has_colours: false };

    /// Follows `NO_COLOR`, and whether the stream is a terminal.
    pub(crate) fn of(stream: Stream) -> Self {
        let choice = match stream {
            Stream::Out => AutoStream::choice(&io::stdout()),
            Stream::Err => AutoStream::choice(&io::stderr()),
        };
        Self { has_colours: choice != ColorChoice::Never }
    }

    /// `text` must be printable already.
    pub(super) fn paint(self, tone: Tone, text: &str) -> String {
        let style = Style::new().force_styling(self.has_colours);
        let style = match tone {
            Tone::Good => style.green(),
            Tone::Changed => style.yellow(),
            Tone::Bad => style.red(),
            Tone::Strong => style.bold(),
            Tone::Faint => style.dim(),
        };
        style.apply_to(text).to_string()
    }
}

/// Such as `1 host` and `2 hosts`.
pub(crate) fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// As many of the names as fit in `width` columns, but at least one, and how many are left out.
pub(crate) fn some_of(names: &[impl AsRef<str>], width: usize) -> String {
    let list = |shown: usize| {
        let first: Vec<&str> = names[..shown].iter().map(AsRef::as_ref).collect();
        match names.len() - shown {
            0 => first.join(", "),
            more => format!("{} and {more} more", first.join(", ")),
        }
    };
    let mut lists = (2..=names.len().min(width)).rev().map(list);
    lists.find(|list| list.len() <= width).unwrap_or_else(|| list(names.len().min(1)))
}

pub(crate) fn time(taken: Duration) -> String {
    match taken.as_secs() {
        ..10 => format!("{:.1} s", taken.as_secs_f64()),
        seconds @ 10..60 => format!("{seconds} s"),
        seconds => format!("{} min {:02} s", seconds / 60, seconds % 60),
    }
}
