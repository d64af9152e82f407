//! From trees to the very bytes that kubectl, helm and kustomize write.

pub(super) mod order;
pub(super) mod scalars;

use self::scalars::Place;
use super::{INDENT, Lead, pad};
use crate::node::Content;
use crate::{Mapping, Node};

/// One document, with sorted keys and long lines folded. Styles and tags are not kept.
pub fn emit_as_kubernetes(node: &Node) -> String {
    let mut out = String::new();
    value(&mut out, node, 0, Lead::Nothing);
    out
}

/// Writes a node and ends its last line. `indent` is the column of the dash or key before it.
fn value(out: &mut String, node: &Node, indent: usize, lead: Lead) {
    let gap = if lead == Lead::Nothing { "" } else { " " };
    let inner = if lead == Lead::Nothing { 0 } else { indent + INDENT };
    let start_line = |out: &mut String, position: usize, column: usize| match (position, lead) {
        (0, Lead::Nothing | Lead::Dash) => out.push_str(gap),
        (0, Lead::Key) => {
            out.push('\n');
            pad(out, column);
        }
        _ => pad(out, column),
    };
    match &node.content {
        Content::Sequence(items) if items.is_empty() => out.extend([gap, "[]\n"]),
        Content::Mapping(entries) if entries.is_empty() => out.extend([gap, "{}\n"]),
        Content::Sequence(items) => {
            let column = if lead == Lead::Key { indent } else { inner };
            for (position, item) in items.iter().enumerate() {
                start_line(out, position, column);
                out.push('-');
                value(out, item, column, Lead::Dash);
            }
        }
        Content::Mapping(entries) => {
            for (position, (key, item)) in sorted(entries).into_iter().enumerate() {
                start_line(out, position, inner);
                entry(out, key, item, inner);
            }
        }
        Content::Scalar(_) => {
            out.push_str(gap);
            scalars::value(out, node, indent + INDENT);
        }
    }
}

fn sorted(mapping: &Mapping) -> Vec<(&str, &Node)> {
    order::by_key(mapping.iter().collect())
}

fn entry(out: &mut String, key: &str, item: &Node, column: usize) {
    const LONGEST_SIMPLE_KEY: usize = 128;
    if key.len() <= LONGEST_SIMPLE_KEY && !key.contains('\n') {
        scalars::string(out, key, Place::Key);
        out.push(':');
        return value(out, item, column, Lead::Key);
    }
    out.push('?');
    value(out, &Node::string(key), column, Lead::Dash);
    pad(out, column);
    out.push(':');
    value(out, item, column, Lead::Dash);
}
