//! Merges one tree into another.

use crate::Node;

/// Merges mappings key by key, at any depth. Everything else, lists and nulls too, is replaced.
///
/// Each node keeps its place, so a later error points into the file that set the value.
pub fn merge(base: &mut Node, overlay: &Node) {
    let (Some(upper), Some(lower)) = (overlay.as_mapping(), base.as_mapping_mut()) else {
        *base = overlay.clone();
        return;
    };
    for ((text, _), (key, value)) in upper.iter().zip(upper.entries()) {
        match lower.entry_mut(text) {
            Some((_, old)) if old.as_mapping().is_some() && value.as_mapping().is_some() => {
                merge(old, value);
            }
            Some(entry) => *entry = (key.clone(), value.clone()),
            None => lower.push(key.clone(), value.clone()),
        }
    }
}
