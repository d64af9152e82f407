//! Reproduces the changes that kustomize makes by passing every object through JSON.

use caulk_base::Diagnostic;
use caulk_yaml::{Node, Scalar, Style, Version, emit_as_kubernetes};
use serde_json::Value;

use super::{make_string, string};
use crate::Result;

/// Leaves only what JSON can say: no tags, no dates, no shared values, and no text that YAML 1.1
/// reads otherwise.
pub(crate) fn normalize(node: &mut Node, warnings: &mut Vec<Diagnostic>) -> Result<()> {
    visit(node, "", false, warnings)
}

fn visit(node: &mut Node, key: &str, in_flow: bool, warnings: &mut Vec<Diagnostic>) -> Result<()> {
    if node.text().is_some() {
        node.set_mark(0);
        return scalar(node, key, in_flow, warnings);
    }
    let in_flow = in_flow || node.style() == Style::Flow;
    node.set_style(Style::Block);
    if let Some(entries) = node.as_mapping_mut() {
        return entries
            .iter_mut()
            .try_for_each(|(key, value)| visit(value, key, in_flow, warnings));
    }
    let mut items = node.as_sequence_mut().into_iter().flatten();
    items.try_for_each(|item| visit(item, key, in_flow, warnings))
}

fn scalar(node: &mut Node, key: &str, in_flow: bool, warnings: &mut Vec<Diagnostic>) -> Result<()> {
    let text = node.text().unwrap_or_default();
    let mut warn = |what: &str| {
        let warning = Diagnostic::warning(format!("this value is written out as {what}"));
        warnings.push(warning.at(node.span()).help("put it in quotes to keep it as it is"));
    };
    // Between brackets, kustomize quotes an empty value and one with a colon before it reads them.
    let date = node.as_timestamp().filter(|_| !(in_flow && text.contains(':')));
    let normalized = match node.scalar(Version::V1_2).unwrap_or(Scalar::Null) {
        Scalar::Null if in_flow && text.is_empty() => string(""),
        Scalar::Null if text == "null" => return Ok(()),
        Scalar::Null => Node::null(),
        Scalar::Bool(_) => return Ok(()),
        Scalar::Float(number) if !number.is_finite() => {
            return Err(Diagnostic::error(format!("`{text}` is not a number that JSON can hold"))
                .at(node.span())
                .help("put it in quotes"));
        }
        Scalar::Int(_) | Scalar::Float(_) => {
            let Some(digits) = respelt(node, text) else { return Ok(()) };
            if !is_amount(key) {
                warn("a number with other digits");
            }
            Node::plain(digits)
        }
        Scalar::Str(_) => match (date, node.as_binary()) {
            (Some(time), _) => {
                if time != text {
                    warn(&format!("the time {time}"));
                }
                string(&time)
            }
            (_, Some(bytes)) => string(&String::from_utf8_lossy(&bytes)),
            _ if node.style() == Style::Folded && !in_flow => string(&refolded(text)),
            _ => {
                make_string(node);
                return Ok(());
            }
        },
    };
    *node = normalized.with_span(node.span().cloned());
    Ok(())
}

/// How a number is written out, if that is not how it was typed.
fn respelt(number: &Node, text: &str) -> Option<String> {
    let is_simple = text.len() < 19 && text.bytes().all(|byte| byte.is_ascii_digit());
    let is_usual = is_simple && (text == "0" || !text.starts_with('0'));
    (!is_usual).then(|| emit_as_kubernetes(number).trim_end().to_owned()).filter(|it| it != text)
}

/// Whether a field is known to mean the same however its number is spelt.
fn is_amount(key: &str) -> bool {
    matches!(key, "mode" | "defaultMode" | "cpu" | "memory" | "minimum" | "maximum")
}

/// A `>` block as kustomize writes and rereads it. Its writer judges each line break by how the
/// whole text starts, and not by the line that follows.
fn refolded(text: &str) -> String {
    let is_unprintable = |c: char| (c.is_control() && !"\n\t".contains(c)) || c.len_utf8() == 4;
    if text.ends_with(' ') || text.contains(" \n") || text.contains(is_unprintable) {
        return text.to_owned();
    }
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    let mut rest = text.trim_start_matches('\n');
    let doubles_breaks = !is_indented(rest);
    let mut out = text[..text.len() - rest.len()].to_owned();
    while let Some(end) = rest.find('\n') {
        let line = &rest[..end];
        let after = rest[end..].trim_start_matches('\n');
        let breaks = rest.len() - end - after.len();
        let written = breaks + usize::from(doubles_breaks && !is_indented(line));
        let read = match after {
            "" if breaks == 1 => 1,
            _ if after.is_empty() || is_indented(line) || is_indented(after) => written,
            _ => written - 1,
        };
        out.extend([line, &if read == 0 { " ".to_owned() } else { "\n".repeat(read) }]);
        rest = after;
    }
    out + rest
}

/// Writes a normalised tree as Go writes JSON: with sorted keys, and with `<`, `>` and `&` escaped.
pub(crate) fn to_json(node: &Node, pretty: bool) -> String {
    let value = to_value(node);
    let text = if pretty { format!("{value:#}") } else { value.to_string() };
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => out += &format!("\\u{:04x}", u32::from(c)),
            _ => out.push(c),
        }
    }
    out
}

fn to_value(node: &Node) -> Value {
    if let Some(mapping) = node.as_mapping() {
        let mut entries: Vec<_> = mapping.iter().collect();
        entries.sort_unstable_by_key(|(key, _)| *key);
        return entries.into_iter().map(|(key, value)| (key, to_value(value))).collect();
    }
    match node.scalar(Version::V1_2) {
        None => node.children().map(to_value).collect(),
        Some(Scalar::Null) => Value::Null,
        Some(Scalar::Bool(truth)) => truth.into(),
        Some(Scalar::Str(text)) => text.into(),
        Some(Scalar::Int(whole)) => whole.to_string().parse().unwrap_or_default(),
        // The number is converted through its text, so that a whole one loses its decimal point.
        Some(Scalar::Float(number)) => number.to_string().parse().unwrap_or_default(),
    }
}
