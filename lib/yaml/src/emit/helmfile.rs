//! From trees to the very bytes that helmfile writes, with version 3 of Go's YAML library.

use std::sync::Arc;

use super::kubernetes::order;
use super::kubernetes::scalars::{self, Place};
use super::{INDENT, Lead, pad};
use crate::node::Content;
use crate::{Node, Scalar, Version};

/// YAML's own tag for a mapping whose order matters.
const ORDERED: &str = "!!omap";
const LONGEST_SIMPLE_KEY: usize = 128;

impl Node {
    /// Marks a mapping as one of Go's structs, whose keys [`emit_as_helmfile`] does not sort.
    #[must_use]
    pub fn in_order(self) -> Self {
        Self { tag: Some(Arc::new(ORDERED.to_owned())), ..self }
    }
}

/// One document, with sorted keys, indented lists and no folding. Styles and tags are not kept.
pub fn emit_as_helmfile(node: &Node) -> String {
    let mut out = String::new();
    value(&mut out, node, 0, Lead::Nothing);
    out
}

/// Writes a node and ends its last line. `indent` is the column of the dash or key before it.
fn value(out: &mut String, node: &Node, indent: usize, lead: Lead) {
    let gap = if lead == Lead::Nothing { "" } else { " " };
    let inner = if lead == Lead::Nothing { 0 } else { indent + INDENT };
    let start_line = |out: &mut String, position: usize| match (position, lead) {
        (0, Lead::Nothing | Lead::Dash) => out.push_str(gap),
        _ => {
            out.push_str(if position == 0 { "\n" } else { "" });
            pad(out, inner);
        }
    };
    match &node.content {
        Content::Sequence(items) if items.is_empty() => out.extend([gap, "[]\n"]),
        Content::Mapping(entries) if entries.is_empty() => out.extend([gap, "{}\n"]),
        Content::Sequence(items) => {
            for (position, item) in items.iter().enumerate() {
                start_line(out, position);
                out.push('-');
                value(out, item, inner, Lead::Dash);
            }
        }
        Content::Mapping(entries) => {
            let mut entries: Vec<_> = entries.entries().collect();
            if node.tag() != Some(ORDERED) {
                entries = order::by(entries, |a, b| precedes(a.0, b.0));
            }
            for (position, (key, item)) in entries.into_iter().enumerate() {
                start_line(out, position);
                entry(out, key, item, inner);
            }
        }
        Content::Scalar(text) => {
            out.push_str(gap);
            match node.as_binary().map(String::from_utf8) {
                None if suits_block(text) => return scalars::block(out, text, indent + INDENT),
                None => inline(out, node),
                Some(Ok(text)) => return value(out, &Node::string(text), indent, Lead::Nothing),
                Some(Err(_)) => {
                    out.extend(["!!binary "].into_iter().chain(text.split_whitespace()))
                }
            }
            out.push('\n');
        }
    }
}

fn entry(out: &mut String, key: &Node, item: &Node, column: usize) {
    let text = key.text().unwrap_or_default();
    if text.len() <= LONGEST_SIMPLE_KEY && !text.contains(['\n', '\r']) {
        inline(out, key);
        out.push(':');
        return value(out, item, column, Lead::Key);
    }
    out.push('?');
    value(out, key, column, Lead::Dash);
    pad(out, column);
    out.push(':');
    value(out, item, column, Lead::Dash);
}

fn inline(out: &mut String, node: &Node) {
    match node.scalar(Version::V1_2).unwrap_or(Scalar::Null) {
        Scalar::Null => out.push_str("null"),
        Scalar::Bool(truth) => out.push_str(if truth { "true" } else { "false" }),
        Scalar::Int(whole) => out.push_str(&whole.to_string()),
        Scalar::Float(number) => out.push_str(&scalars::shortest(number)),
        Scalar::Str(text) => match node.as_timestamp() {
            Some(time) => out.push_str(&time),
            None => scalars::string(out, text, Place::Key),
        },
    }
}

fn suits_block(text: &str) -> bool {
    text.contains('\n')
        && !text.ends_with(' ')
        && !text.contains(" \n")
        && text.chars().all(|c| matches!(c, '\n' | '\t') || scalars::is_printable(c))
}

/// Booleans and numbers by their value, and then strings.
fn precedes(a: &Node, b: &Node) -> bool {
    let number = |key: &Node| match key.scalar(Version::V1_2)? {
        Scalar::Bool(truth) => Some((f64::from(u8::from(truth)), 0)),
        Scalar::Int(whole) => Some((whole as f64, 1)),
        Scalar::Float(number) => Some((number, 2)),
        Scalar::Null | Scalar::Str(_) => None,
    };
    match (number(a), number(b)) {
        (None, None) => text_precedes(a.text().unwrap_or_default(), b.text().unwrap_or_default()),
        (Some(ours), Some(theirs)) => ours < theirs,
        (ours, _) => ours.is_some(),
    }
}

/// As in version 2, except that right after a digit a letter comes first.
fn text_precedes(a: &str, b: &str) -> bool {
    let difference = a.char_indices().zip(b.chars()).find(|((_, ours), theirs)| ours != theirs);
    match difference {
        Some(((at, ours), theirs))
            if ours.is_alphabetic() != theirs.is_alphabetic()
                && a[..at].ends_with(|c: char| c.is_ascii_digit()) =>
        {
            ours.is_alphabetic()
        }
        _ => order::precedes(a, b),
    }
}
