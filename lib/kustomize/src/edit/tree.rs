//! Changes to a kustomization's tree. As kustomize reads it, a field's name may be in any case,
//! and an empty field is the same as none.

use caulk_yaml::Node;

/// The field's name as the file spells it.
fn spelling(node: &Node, field: &str) -> String {
    let mut keys = node.as_mapping().into_iter().flat_map(|mapping| mapping.keys());
    keys.find(|key| key.eq_ignore_ascii_case(field)).unwrap_or(field).to_owned()
}

pub(crate) fn get<'a>(node: &'a Node, field: &str) -> Option<&'a Node> {
    node.get(&spelling(node, field))
}

pub(crate) fn get_mut<'a>(node: &'a mut Node, field: &str) -> Option<&'a mut Node> {
    node.get_mut(&spelling(node, field))
}

pub(crate) fn text<'a>(node: &'a Node, field: &str) -> &'a str {
    get(node, field).and_then(Node::as_str).unwrap_or_default()
}

pub(crate) fn items<'a>(node: &'a Node, field: &str) -> &'a [Node] {
    get(node, field).and_then(Node::as_sequence).unwrap_or_default()
}

pub(super) fn is_true(node: &Node, field: &str) -> bool {
    let value = get(node, field).and_then(|it| it.scalar(caulk_yaml::Version::V1_1));
    value == Some(caulk_yaml::Scalar::Bool(true))
}

pub(super) fn remove(node: &mut Node, field: &str) -> Option<Node> {
    node.remove(&spelling(node, field))
}

pub(super) fn set(node: &mut Node, field: &str, value: Node) {
    node.insert(spelling(node, field), value);
}

/// The empty text removes the field.
pub(super) fn set_text(node: &mut Node, field: &str, value: &str) {
    match value {
        _ if text(node, field) == value => {}
        "" => _ = remove(node, field),
        _ => set(node, field, Node::string(value)),
    }
}

/// Changes the list in `field`, which is made if it gets items, and removed if it loses them all.
pub(super) fn with_list<T>(
    node: &mut Node,
    field: &str,
    change: impl FnOnce(&mut Vec<Node>) -> T,
) -> T {
    let mut list = items(node, field).to_vec();
    let had_none = items(node, field).is_empty();
    let outcome = change(&mut list);
    match get_mut(node, field).and_then(Node::as_sequence_mut) {
        _ if had_none && list.is_empty() => {}
        Some(written) if !had_none && !list.is_empty() => *written = list,
        _ if list.is_empty() => _ = remove(node, field),
        _ => set(node, field, Node::sequence(list)),
    }
    outcome
}

/// Like [`with_list`], for a mapping.
pub(super) fn with_mapping<T>(
    node: &mut Node,
    field: &str,
    change: impl FnOnce(&mut Node) -> T,
) -> T {
    let is_filled = |node: &Node| node.as_mapping().is_some_and(|mapping| !mapping.is_empty());
    let written = get(node, field).filter(|it| is_filled(it)).cloned();
    let had_some = written.is_some();
    let mut mapping = written.unwrap_or_default();
    let outcome = change(&mut mapping);
    if is_filled(&mapping) {
        set(node, field, mapping);
    } else if had_some {
        remove(node, field);
    }
    outcome
}

/// Puts the field `new` where the field `old` is.
pub(super) fn replace(node: &mut Node, old: &str, new: &str, value: Node) {
    remove(node, new);
    let old = spelling(node, old);
    let mut value = Some(value);
    let Some(mapping) = node.as_mapping_mut() else { return };
    let keys: Vec<String> = mapping.keys().skip_while(|key| *key != old).map(Into::into).collect();
    for key in keys {
        let existing = mapping.remove(&key).map(|existing| (key.as_str(), existing));
        if let Some((key, value)) = value.take().map(|value| (new, value)).or(existing) {
            mapping.insert(key, value);
        }
    }
}

/// A new mapping of the texts that are not empty.
pub(super) fn texts<'a>(fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> Node {
    let given = fields.into_iter().filter(|(_, text)| !text.is_empty());
    Node::mapping(given.map(|(field, text)| (field, Node::string(text))))
}

/// A new mapping with its fields in the order that kustomize writes them.
pub(super) fn sorted(node: &Node) -> Node {
    let mut fields: Vec<(&str, &Node)> = node.as_mapping().into_iter().flatten().collect();
    fields.sort_by_key(|(field, _)| *field);
    Node::mapping(fields.into_iter().map(|(field, value)| (field, value.clone())))
}
