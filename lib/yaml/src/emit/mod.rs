//! Writes trees as YAML text, in block style.

mod helmfile;
mod kubernetes;
mod quoting;

pub use self::helmfile::emit_as_helmfile;
pub use self::kubernetes::{emit_as_hcl, emit_as_kubernetes};
pub(crate) use self::quoting::is_printable;
use crate::node::Content;
use crate::{Mapping, Node, Style};

const INDENT: usize = 2;

/// A parser looks no further than 1024 characters for the colon after a key.
pub(crate) const LONGEST_KEY: usize = 1000;

/// One document. Parsed scalars keep their text and quotes; made strings are quoted wherever
/// YAML 1.1 or 1.2 would read them as another type.
pub fn emit(node: &Node) -> String {
    let mut out = String::new();
    value(&mut out, node, 0, Lead::Nothing);
    out
}

/// Several documents, with `---` between them.
pub fn emit_all(nodes: &[Node]) -> String {
    nodes.iter().map(emit).collect::<Vec<_>>().join("---\n")
}

/// What stands before a node on its line.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Lead {
    Nothing,
    Dash,
    Key,
}

/// Writes a node and ends its last line. `indent` is the column of the dash or key before it.
fn value(out: &mut String, node: &Node, indent: usize, lead: Lead) {
    let mut gap = if lead == Lead::Nothing { "" } else { " " };
    if let Some(tag) = node.tag() {
        out.extend([gap, tag]);
        gap = " ";
    }
    let inner = if lead == Lead::Nothing { 0 } else { indent + INDENT };
    let start_block = |out: &mut String, column: usize| {
        if lead == Lead::Key || node.tag.is_some() {
            out.push('\n');
            pad(out, column);
        } else {
            out.push_str(gap);
        }
    };
    match &node.content {
        Content::Sequence(items) if items.is_empty() => out.extend([gap, "[]\n"]),
        Content::Mapping(entries) if entries.is_empty() => out.extend([gap, "{}\n"]),
        Content::Sequence(items) => {
            // A list stands level with its key, as kubectl writes it.
            let column = if lead == Lead::Key { indent } else { inner };
            start_block(out, column);
            sequence(out, items, column);
        }
        Content::Mapping(entries) => {
            start_block(out, inner);
            mapping(out, entries, inner);
        }
        Content::Scalar(_) if matches!(node.style, Style::Omitted | Style::BareAnchor) => {
            out.push_str(if gap.is_empty() { "null\n" } else { "\n" });
        }
        Content::Scalar(text) => {
            out.push_str(gap);
            if quoting::suits_block(text, node.style) {
                quoting::block(out, text, indent + INDENT);
            } else {
                quoting::inline(out, text, node.style);
                out.push('\n');
            }
        }
    }
}

fn sequence(out: &mut String, items: &[Node], column: usize) {
    for (position, item) in items.iter().enumerate() {
        pad(out, if position == 0 { 0 } else { column });
        out.push('-');
        value(out, item, column, Lead::Dash);
    }
}

fn mapping(out: &mut String, entries: &Mapping, column: usize) {
    for (position, (key, item)) in entries.entries().enumerate() {
        pad(out, if position == 0 { 0 } else { column });
        let start = out.len();
        out.extend(key.tag().into_iter().flat_map(|tag| [tag, " "]));
        quoting::inline(out, key.text().unwrap_or_default(), key.style);
        if out.len() - start > LONGEST_KEY {
            out.insert_str(start, "? ");
            out.push('\n');
            pad(out, column);
        }
        out.push(':');
        value(out, item, column, Lead::Key);
    }
}

fn pad(out: &mut String, columns: usize) {
    const SPACES: &str = "                                ";
    out.extend(std::iter::repeat_n(SPACES, columns / SPACES.len()));
    out.push_str(&SPACES[..columns % SPACES.len()]);
}
