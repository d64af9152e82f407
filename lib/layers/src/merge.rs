//! helmfile's way of merging values, in which a null keeps the earlier value.

use caulk_yaml::Node;

/// When a list is merged with an earlier one item by item, and does not replace it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lists {
    /// Only a list that holds a null is merged by position.
    WithGaps,
    /// Every list is merged by position, since `a[1]=x` sets one item.
    ByPosition,
}

/// Like [`caulk_yaml::merge`], but a null keeps what was there.
pub fn merge_values(lower: &mut Node, upper: &Node, lists: Lists) {
    if let (Some(entries), true) = (upper.as_mapping(), lower.as_mapping().is_some()) {
        for (key, value) in entries {
            match lower.get_mut(key) {
                Some(earlier) => merge_values(earlier, value, lists),
                None => _ = lower.insert(key, value.clone()),
            }
        }
        return;
    }
    let by_position =
        |items: &&[Node]| lists == Lists::ByPosition || items.iter().any(Node::is_null);
    match (upper.as_sequence().filter(by_position), lower.as_sequence_mut()) {
        (Some(items), Some(earlier)) => {
            earlier.resize(earlier.len().max(items.len()), Node::null());
            for (earlier, item) in earlier.iter_mut().zip(items) {
                match item.as_sequence() {
                    Some(_) => *earlier = item.clone(),
                    None => merge_values(earlier, item, lists),
                }
            }
        }
        _ if upper.is_null() => {}
        _ => *lower = upper.clone(),
    }
}
