//! Data on stdout: text, tables and JSON.

use caulk_base::Diagnostic;
use clap::ValueEnum;
use comfy_table::{Table, presets};
use serde::Serialize;

use super::{print, printable};

/// The value of `-o`.
#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub(crate) enum Format {
    #[default]
    Text,
    Json,
}

pub(crate) fn print_json(value: &impl Serialize) -> Result<(), Diagnostic> {
    print(json(value)?)
}

pub(crate) fn json(value: &impl Serialize) -> Result<String, Diagnostic> {
    let json = serde_json::to_string_pretty(value)
        .map_err(|error| Diagnostic::error(format!("cannot write JSON: {error}")))?;
    Ok(json + "\n")
}

pub(crate) fn print_table<const COLUMNS: usize>(
    header: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
) -> Result<(), Diagnostic> {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    for row in rows {
        table.add_row(row.iter().map(|cell| printable(cell)));
    }
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    print(table.trim_fmt() + "\n")
}
