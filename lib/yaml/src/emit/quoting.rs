//! Writing one scalar so that it reads back the same.

use super::{INDENT, pad};
use crate::scalar::{is_base_60, starts_like_date};
use crate::{Scalar, Style, Version};

pub(super) fn suits_block(text: &str, style: Style) -> bool {
    let wanted = match style {
        Style::Literal | Style::Folded => true,
        Style::DoubleQuoted => false,
        _ => text.contains('\n'),
    };
    // Parsers disagree on the indentation of a block that starts with white space.
    wanted
        && text.starts_with(|c| !matches!(c, ' ' | '\t' | '\n'))
        && text.chars().all(|c| is_printable(c) || matches!(c, '\n' | '\t'))
}

/// Writes a literal block whose lines start at `column`, and ends its last line.
pub(super) fn block(out: &mut String, text: &str, column: usize) {
    out.push_str(match text.strip_suffix('\n') {
        None => "|-\n",
        Some(rest) if rest.ends_with('\n') => "|+\n",
        Some(_) => "|\n",
    });
    for line in text.split_terminator('\n') {
        pad(out, if line.is_empty() { 0 } else { column.max(INDENT) });
        out.extend([line, "\n"]);
    }
}

pub(super) fn inline(out: &mut String, text: &str, style: Style) {
    match style {
        Style::Plain if can_be_plain(text) => out.push_str(text),
        Style::Made if can_be_plain(text) && reads_as_string(text) => out.push_str(text),
        Style::SingleQuoted if text.chars().all(is_printable) => {
            out.extend(["'", &text.replace('\'', "''"), "'"]);
        }
        _ => double_quoted(out, text),
    }
}

fn double_quoted(out: &mut String, text: &str) {
    out.push('"');
    for c in text.chars() {
        match c {
            '"' | '\\' => out.extend(['\\', c]),
            '\n' => out.push_str("\\n"),
            '\t' => out.push_str("\\t"),
            '\r' => out.push_str("\\r"),
            _ if is_printable(c) => out.push(c),
            _ => out.push_str(&format!("\\u{:04X}", u32::from(c))),
        }
    }
    out.push('"');
}

/// Whether it can stand for itself on one line. YAML 1.1 also breaks lines at U+2028 and U+2029.
pub(crate) fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}

fn can_be_plain(text: &str) -> bool {
    let mut characters = text.chars();
    let opens_safely = match characters.next() {
        None | Some('\u{200b}') => false,
        Some('-' | '?' | ':') => characters.next().is_some_and(|next| next != ' '),
        Some(first) => !first.is_whitespace() && !",[]{}#&*!|>'\"%@`".contains(first),
    };
    opens_safely
        && !text.ends_with([' ', ':'])
        && !text.starts_with("---")
        && !text.starts_with("...")
        && !text.contains(": ")
        && !text.contains(" #")
        && text.chars().all(is_printable)
}

fn reads_as_string(text: &str) -> bool {
    matches!(Scalar::resolve(text, Version::V1_1), Scalar::Str(_))
        && !matches!(text, "<<" | "=")
        && !is_base_60(text)
        && !starts_like_date(text)
        && !is_huge_number(text)
}

/// Too large for 64 bits, and so a string to Go, yet a number to the specification.
fn is_huge_number(text: &str) -> bool {
    let unsigned = text.trim_start_matches(['+', '-']);
    let in_radix = ["0x", "0o", "0b"].iter().find_map(|prefix| unsigned.strip_prefix(prefix));
    in_radix.is_some_and(|digits| digits.chars().all(|c| c.is_ascii_hexdigit() || c == '_'))
        || (unsigned.starts_with(|c: char| c.is_ascii_digit() || c == '.')
            && unsigned.replace('_', "").parse::<f64>().is_ok())
}
