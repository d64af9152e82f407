//! Tables and JSON, in the bytes that helmfile prints.

use crate::terminal;

/// Pads the columns to one width, and puts `gap` between them.
pub(super) fn table<const COLUMNS: usize>(
    header: [&str; COLUMNS],
    rows: impl IntoIterator<Item = [String; COLUMNS]>,
    gap: &str,
) -> String {
    let rows = rows.into_iter().map(|row| row.map(|cell| terminal::printable(&cell).into_owned()));
    let rows: Vec<_> = [header.map(String::from)].into_iter().chain(rows).collect();
    let width =
        |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; COLUMNS] = std::array::from_fn(width);
    let line = |row: &[String; COLUMNS]| {
        let pad = |(cell, width): (&String, usize)| {
            cell.clone() + &" ".repeat(width - cell.chars().count())
        };
        let cells: Vec<String> = row.iter().zip(widths).map(pad).collect();
        cells.join(gap).trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// Escapes `<`, `>`, `&` and Unicode's line ends in JSON, as Go does.
pub(super) fn escaped(json: String) -> String {
    let escape = |json: String, c: char| json.replace(c, &format!("\\u{:04x}", u32::from(c)));
    ['<', '>', '&', '\u{2028}', '\u{2029}'].into_iter().fold(json, escape)
}
