//! Small edits to a tree that several kinds of document need.

use caulk_yaml::Node;

/// The items of the list under `key`, if that is a list.
pub(super) fn items<'a>(node: &'a mut Node, key: &str) -> impl Iterator<Item = &'a mut Node> {
    node.get_mut(key).and_then(Node::as_sequence_mut).into_iter().flatten()
}

pub(super) fn rename(node: &mut Node, from: &str, to: &str) {
    if node.get(to).is_none()
        && let Some(value) = node.remove(from)
    {
        node.insert(to, value);
    }
}

/// Removes those of `keys` that are `""`, `{}` or `null`, which is how Go programs write an unset
/// field.
pub(super) fn drop_unset(node: &mut Node, keys: &[&str]) {
    for key in keys {
        if node.get(key).is_some_and(is_unset) {
            node.remove(key);
        }
    }
}

fn is_unset(node: &Node) -> bool {
    match node.as_mapping() {
        Some(mapping) => mapping.iter().all(|(_, value)| is_unset(value)),
        None => {
            // A tag or an anchor with nothing after it is a password that lacks its quotes.
            let is_marked = node.tag().is_some() || node.style() == caulk_yaml::Style::BareAnchor;
            !is_marked && (node.is_null() || node.text() == Some(""))
        }
    }
}

/// The `spec` of a Config or Plugin document, with the document's name as a field of it.
pub(super) fn named_spec(document: &Node) -> Node {
    let mut spec = document.get("spec").cloned().unwrap_or_default();
    if spec.is_null() {
        spec = Node::mapping::<&str>([]).with_span(document.span().cloned());
    }
    let name = document.get("metadata").and_then(|metadata| metadata.get("name"));
    if let Some(name) = name.filter(|_| spec.as_mapping().is_some()) {
        spec.insert("name", name.clone());
    }
    spec
}

/// Normalises a Config into the form that [`crate::Config`] is decoded from.
pub(super) fn tidy_config(config: &mut Node) {
    drop_unset(config, &["match", "appName", "strategy", "process"]);
    if let Some(process) = config.get_mut("process")
        && let Some(pipeline) = process.as_str()
    {
        let step = |name: &str| Node::string(name.trim()).with_span(process.span().cloned());
        *process = Node::sequence(pipeline.split('|').map(step));
    }
}
