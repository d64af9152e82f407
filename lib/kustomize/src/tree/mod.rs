//! Reading and changing the tree of an object.
//!
//! In kustomize a field keeps its quotes when its value is replaced, and quotes decide a value's
//! type in the output: `2` written over `"1"` gives `"2"`. The functions here keep that rule.
//!
//! An unquoted scalar with no place in a file is one that the build made. It has no type of its
//! own: its text decides in the end, unless it has been given quotes by then.

pub(crate) mod json;
pub(crate) mod path;
pub(crate) mod shared;
pub(crate) mod walk;

use caulk_base::Diagnostic;
use caulk_yaml::{Mapping, Node, Scalar, Style, Version};

use crate::Result;

/// The text of a scalar field, or an empty one.
#[inline]
pub(crate) fn text_of<'a>(node: &'a Node, key: &str) -> &'a str {
    node.get(key).and_then(Node::as_str).unwrap_or_default()
}

pub(crate) fn empty_mapping() -> Node {
    Mapping::default().into()
}

/// Whether it is null, `{}` or `[]`.
#[inline]
pub(crate) fn is_empty(node: &Node) -> bool {
    node.is_null()
        || node.as_mapping().is_some_and(Mapping::is_empty)
        || node.as_sequence().is_some_and(<[Node]>::is_empty)
}

pub(crate) fn is_quoted(node: &Node) -> bool {
    use Style::{DoubleQuoted, Folded, Literal, SingleQuoted};
    matches!(node.style(), SingleQuoted | DoubleQuoted | Literal | Folded)
}

pub(crate) fn styled(text: &str, style: Style) -> Node {
    Node::string(text).with_style(style)
}

/// A string, with quotes only if it would read as something else without them.
pub(crate) fn string(text: &str) -> Node {
    styled(text, string_style(text))
}

fn string_style(text: &str) -> Style {
    match Scalar::resolve(text, Version::V1_1) {
        Scalar::Str(_) if text.contains('\n') => Style::Literal,
        Scalar::Str(_) => Style::Made,
        _ => Style::DoubleQuoted,
    }
}

/// Turns any value into a string, as kustomize does with annotations. A collection becomes empty,
/// and a shared value stops being shared.
pub(crate) fn make_string(node: &mut Node) {
    node.set_mark(0);
    match node.text() {
        Some(text) if node.tag().is_none() => node.set_style(string_style(text)),
        text => *node = string(text.unwrap_or_default()),
    }
}

/// Quotes a string, or a scalar with no type, that would read as a number or a boolean.
pub(crate) fn keep_string(node: &mut Node) {
    let may_be_string = match node.style() {
        Style::Made => true,
        Style::Plain if node.span().is_none() => !node.is_null(),
        Style::Plain => matches!(node.scalar(Version::V1_2), Some(Scalar::Str(_))),
        _ => false,
    };
    if may_be_string && node.text().map(string_style) == Some(Style::DoubleQuoted) {
        node.set_style(Style::DoubleQuoted);
    }
}

/// Writes `value` over `field`, in the style of what was there.
pub(crate) fn assign(field: &mut Node, mut value: Node) {
    match (field.text().is_some(), value.text().is_some()) {
        (true, true) if is_quoted(field) => value.set_style(field.style()),
        (_, true) if is_quoted(&value) => value.set_style(Style::Made),
        (false, false) => value.set_style(field.style()),
        _ => {}
    }
    shared::write(field, value);
}

/// Like [`assign`], for a field that must be a scalar.
pub(crate) fn assign_scalar(field: &mut Node, value: Node) -> Result<()> {
    scalar_text(field)?;
    assign(field, value);
    Ok(())
}

/// Sets a key of a mapping. A null stays as it is.
pub(crate) fn assign_key(mapping: &mut Node, key: &str, mut value: Node) -> Result<()> {
    if mapping.is_null() {
        return Ok(());
    }
    let Some(entries) = mapping.as_mapping_mut() else {
        return Err(mismatch("a mapping", mapping));
    };
    match entries.get_mut(key) {
        Some(field) => assign(field, value),
        None => {
            keep_string(&mut value);
            entries.insert(key, value);
        }
    }
    Ok(())
}

/// Changes the text of a scalar and keeps its type.
pub(crate) fn replace_text(field: &mut Node, text: &str) -> Result<()> {
    let old = field.scalar(Version::V1_2).unwrap_or(Scalar::Null);
    let is_plain = !is_quoted(field) && field.style() != Style::Made;
    let style = match (old, Scalar::resolve(text, Version::V1_2)) {
        _ if !is_plain => field.style(),
        _ if field.span().is_none() => Style::Plain,
        (Scalar::Str(_), Scalar::Str(_)) if field.as_timestamp().is_some() => Style::Plain,
        (Scalar::Str(_), _) => Style::Made,
        (Scalar::Null, Scalar::Null)
        | (Scalar::Bool(_), Scalar::Bool(_))
        | (Scalar::Int(_) | Scalar::Float(_), Scalar::Int(_))
        | (Scalar::Float(_), Scalar::Float(_)) => Style::Plain,
        _ => {
            let message =
                format!("this field holds {}, and its new value does not", field.describe());
            return Err(Diagnostic::error(message)
                .at(field.span())
                .help("a field keeps its type: give it a value in quotes to start with"));
        }
    };
    shared::write(field, styled(text, style).with_span(field.span().cloned()));
    Ok(())
}

/// The text of a node that must be a scalar.
pub(crate) fn scalar_text(node: &Node) -> Result<&str> {
    node.text().ok_or_else(|| mismatch("a single value", node))
}

pub(crate) fn mismatch(expected: &str, found: &Node) -> Diagnostic {
    Diagnostic::error(format!("expected {expected}, found {}", found.describe())).at(found.span())
}
