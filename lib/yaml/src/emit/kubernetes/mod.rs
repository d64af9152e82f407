//! From trees to the very bytes that kubectl, helm and kustomize write, and HCL's `yamlencode`.

pub(super) mod order;
pub(super) mod scalars;

use self::scalars::Place;
use super::{INDENT, Lead, pad};
use crate::node::Content;
use crate::{Mapping, Node};

/// One document, with sorted keys and long lines folded. Styles and tags are not kept.
pub fn emit_as_kubernetes(node: &Node) -> String {
    const USUAL_BYTES: usize = 1024;
    let mut out = String::with_capacity(USUAL_BYTES);
    value(&mut out, node, 0, Lead::Nothing, Writer::Kubernetes);
    out
}

/// One document as HCL's `yamlencode` writes it: keys in the order given, and every string quoted.
pub fn emit_as_hcl(node: &Node) -> String {
    let mut out = String::new();
    value(&mut out, node, 0, Lead::Nothing, Writer::Hcl);
    let is_bare = node.text().is_some() && !out.starts_with(['"', '|']);
    if is_bare { out + "...\n" } else { out }
}

/// The two share a layout, since both come from version 2 of Go's YAML library.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Writer {
    Kubernetes,
    Hcl,
}

/// Writes a node and ends its last line. `indent` is the column of the dash or key before it.
fn value(out: &mut String, node: &Node, indent: usize, lead: Lead, writer: Writer) {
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
                value(out, item, column, Lead::Dash, writer);
            }
        }
        Content::Mapping(entries) => {
            for (position, (key, item)) in sorted(entries, writer).into_iter().enumerate() {
                start_line(out, position, inner);
                entry(out, key, item, inner, writer);
            }
        }
        Content::Scalar(_) => {
            out.push_str(gap);
            match writer {
                Writer::Kubernetes => scalars::value(out, node, indent + INDENT),
                Writer::Hcl => scalars::hcl_value(out, node, indent + INDENT),
            }
        }
    }
}

fn sorted(mapping: &Mapping, writer: Writer) -> Vec<(&str, &Node)> {
    let entries = mapping.iter().collect();
    if writer == Writer::Hcl { entries } else { order::by_key(entries) }
}

fn entry(out: &mut String, key: &str, item: &Node, column: usize, writer: Writer) {
    const LONGEST_SIMPLE_KEY: usize = 128;
    if key.len() <= LONGEST_SIMPLE_KEY && !key.contains('\n') {
        match writer {
            Writer::Kubernetes => scalars::string(out, key, Place::Key),
            Writer::Hcl => scalars::double_quoted(out, key, Place::Key),
        }
        out.push(':');
        return value(out, item, column, Lead::Key, writer);
    }
    out.push('?');
    value(out, &Node::string(key), column, Lead::Dash, writer);
    pad(out, column);
    out.push(':');
    value(out, item, column, Lead::Dash, writer);
}
