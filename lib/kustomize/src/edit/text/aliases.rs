//! Frees a file from the aliases whose anchors an edit takes away.
//!
//! An alias is parsed as a copy of its anchor's node, span included, so it is known by a span that
//! has come before.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use caulk_yaml::Node;

/// A list and its only item may span the same text, so the sort of node counts too.
type Place = (Range<usize>, bool);

fn place(node: &Node) -> Option<Place> {
    Some((node.span()?.range(), node.as_sequence().is_some()))
}

/// `wanted`, with a blank for each alias of something in a top-level field that changes.
///
/// Writing this takes the aliases out of the text. Writing `wanted` then puts in their values.
pub(super) fn blanked(old: &Node, wanted: &Node) -> Node {
    let mut aliases = Aliases::default();
    for (field, value) in old.as_mapping().into_iter().flatten() {
        aliases.find(value, wanted.get(field) != Some(value));
    }
    let mut blanked = wanted.clone();
    aliases.blank_below(&mut blanked);
    blanked
}

#[derive(Default)]
struct Aliases<'a> {
    /// For each node so far, whether it is in a field that changes.
    seen: HashMap<Place, bool>,
    /// The nodes in such fields that an alias names.
    copied: HashMap<Place, &'a Node>,
    /// The mappings that take entries from such fields through a merge key.
    merging: HashSet<Place>,
}

impl<'a> Aliases<'a> {
    fn find(&mut self, node: &'a Node, changes: bool) {
        if let Some(anchor_changes) = self.note(node, changes) {
            self.copied.extend(place(node).filter(|_| anchor_changes).map(|it| (it, node)));
            return;
        }
        node.as_sequence().into_iter().flatten().for_each(|item| self.find(item, changes));
        for (key, value) in node.as_mapping().into_iter().flat_map(|it| it.entries()) {
            match self.note(key, changes) {
                Some(anchor_changes) => self.merging.extend(place(node).filter(|_| anchor_changes)),
                None => self.find(value, changes),
            }
        }
    }

    /// If the node has come before, returns whether that was in a field that changes.
    fn note(&mut self, node: &Node, changes: bool) -> Option<bool> {
        let place = place(node)?;
        let earlier = self.seen.get(&place).copied();
        self.seen.entry(place).or_insert(changes);
        earlier
    }

    fn blank_below(&self, node: &mut Node) {
        let blank = |child: &mut Node| {
            let is_alias = place(child).is_some_and(|place| {
                self.merging.contains(&place) || self.copied.get(&place) == Some(&&*child)
            });
            if is_alias {
                // The span keeps a list's item paired with its lines.
                *child = Node::string("-").with_span(child.span().cloned());
            } else {
                self.blank_below(child);
            }
        };
        node.as_sequence_mut().into_iter().flatten().for_each(blank);
        if let Some(entries) = node.as_mapping_mut() {
            entries.iter_mut().for_each(|(_, value)| blank(value));
        }
    }
}
