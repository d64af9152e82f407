//! The lines at the foot of a terminal that are drawn again and again.

use std::io::{self, Write};

use console::Term;

/// The cursor rests on the line below them.
#[derive(Default)]
pub(super) struct Live {
    drawn: Vec<String>,
}

/// What there is room for.
#[derive(Clone, Copy)]
pub(super) struct Room {
    pub(super) rows: usize,
    pub(super) columns: usize,
}

impl Room {
    /// A row is left for the cursor, and a column because some terminals wrap on reaching the last.
    pub(super) fn of_terminal() -> Self {
        let (rows, columns) = Term::stderr().size();
        let less_one = |number: u16| usize::from(number).saturating_sub(1).max(1);
        Self { rows: less_one(rows), columns: less_one(columns) }
    }
}

impl Live {
    /// Replaces what was drawn, in one write so that nothing flickers. The lines must fit the room.
    pub(super) fn draw(&mut self, lines: Vec<String>) {
        if lines == self.drawn {
            return;
        }
        let mut text = match self.drawn.len() {
            0 => String::new(),
            rows => format!("\r\x1b[{rows}A\x1b[J"),
        };
        text.extend(lines.iter().map(|line| format!("{line}\n")));
        _ = io::stderr().write_all(text.as_bytes());
        self.drawn = lines;
    }

    pub(super) fn clear(&mut self) {
        self.draw(Vec::new());
    }
}
