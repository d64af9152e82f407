//! Matches the entries and items of a changed collection with those of the original.

use std::collections::HashMap;

use caulk_yaml::Node;

use super::layout::{Layout, Part};

/// An entry or item of the changed collection.
#[derive(Clone, Copy)]
pub(super) struct Child<'a> {
    pub(super) key: Option<&'a Node>,
    pub(super) value: &'a Node,
    /// The position of the original part that this one replaces.
    pub(super) was: Option<usize>,
}

pub(super) fn children(node: &Node) -> Vec<Child<'_>> {
    let entries = node.as_mapping().into_iter().flat_map(|it| it.entries());
    let entries = entries.map(|(key, value)| (Some(key), value));
    let items = node.as_sequence().unwrap_or_default().iter().map(|item| (None, item));
    entries.chain(items).map(|(key, value)| Child { key, value, was: None }).collect()
}

/// Whether both are mappings or both are lists, and `new` is not empty.
pub(super) fn are_alike(old: &Node, new: &Node) -> bool {
    let mappings = old.as_mapping().and(new.as_mapping()).is_some_and(|new| !new.is_empty());
    mappings || old.as_sequence().and(new.as_sequence()).is_some_and(|new| !new.is_empty())
}

pub(super) fn pair<'a>(layout: &Layout<'_>, parts: &[Part<'_>], new: &'a Node) -> Vec<Child<'a>> {
    let mut children = children(new);
    if new.as_mapping().is_some() {
        pair_entries(layout, parts, new, &mut children);
    } else {
        pair_items(layout, parts, &mut children);
    }
    children
}

/// Pairs entries by key. A value that now has another key counts as renamed.
fn pair_entries(layout: &Layout<'_>, parts: &[Part<'_>], new: &Node, children: &mut [Child<'_>]) {
    let keys = parts.iter().zip(0..).filter_map(|(part, index)| Some((part.key?.text()?, index)));
    let keys: HashMap<&str, usize> = keys.collect();
    let gone = keys.iter().filter(|(key, _)| new.get(key).is_none());
    let gone = gone.filter_map(|(_, &index)| Some((layout.range(parts[index].value)?, index)));
    let mut gone: HashMap<_, usize> = gone.collect();
    for child in children {
        let same_key = child.key.and_then(|key| keys.get(key.text()?).copied());
        child.was = same_key.or_else(|| gone.remove(&layout.range(child.value)?));
    }
}

/// Pairs items by their place in the text. A new item in the place of a removed one counts as a
/// change to it.
fn pair_items(layout: &Layout<'_>, parts: &[Part<'_>], children: &mut [Child<'_>]) {
    let mut is_taken = vec![false; parts.len()];
    let mut next = 0;
    for child in children.iter_mut() {
        let Some(place) = layout.range(child.value) else { continue };
        child.was =
            (next..parts.len()).find(|&it| layout.range(parts[it].value).as_ref() == Some(&place));
        if let Some(index) = child.was {
            (is_taken[index], next) = (true, index + 1);
        }
    }
    next = 0;
    for child in children {
        if layout.range(child.value).is_none() && is_taken.get(next) == Some(&false) {
            child.was = Some(next);
        }
        next = child.was.map_or(next, |index| index + 1);
    }
}
