//! Values that several fields of one object share.
//!
//! Where kustomize adds a label or an annotation to several fields, it puts one node in them all.
//! So whatever later writes to one, such as an overlay's patch, changes the selectors and templates
//! too. Selectors cannot be changed in a cluster, so a build must give the same.
//!
//! Here such fields have the same mark. Its lowest bit says that the field has been written to.

use std::collections::HashMap;

use caulk_yaml::Node;

const WRITTEN: u32 = 1;

/// The shared values of one object.
#[derive(Clone, Copy, Default)]
pub(crate) struct Shared {
    last_mark: u32,
}

impl Shared {
    /// Marks a value so that a write to any of its clones reaches them all.
    pub(crate) fn share(&mut self, mut value: Node) -> Node {
        self.last_mark = self.last_mark.wrapping_add(2);
        value.set_mark(self.last_mark);
        value
    }

    /// Copies each written value to the other fields that share it.
    pub(crate) fn spread(self, object: &mut Node) {
        if self.last_mark != 0 && has_writes(object) {
            let mut written = HashMap::new();
            collect(object, &mut written);
            each_scalar(object, &mut |field| {
                if let Some(value) = written.get(&(field.mark() | WRITTEN)) {
                    field.clone_from(value);
                    field.set_mark(value.mark() & !WRITTEN);
                }
            });
        }
    }
}

/// Puts `value` in the field, which stays shared if it was.
pub(crate) fn write(field: &mut Node, mut value: Node) {
    value.set_mark(if field.mark() == 0 { 0 } else { field.mark() | WRITTEN });
    *field = value;
}

/// A copy that shares nothing.
pub(crate) fn detached(node: &Node) -> Node {
    let mut copy = node.clone();
    each_scalar(&mut copy, &mut |field| field.set_mark(0));
    copy
}

fn has_writes(node: &Node) -> bool {
    node.mark() & WRITTEN != 0 || node.children().any(has_writes)
}

/// Of two writes by one patch the later counts, and kustomize patches in the order of the keys.
fn collect(node: &Node, written: &mut HashMap<u32, Node>) {
    if node.mark() & WRITTEN != 0 {
        written.insert(node.mark(), node.clone());
    }
    let mut entries: Vec<_> = node.as_mapping().into_iter().flatten().collect();
    entries.sort_unstable_by_key(|(key, _)| *key);
    let items = node.as_sequence().into_iter().flatten();
    items.chain(entries.into_iter().map(|(_, value)| value)).for_each(|it| collect(it, written));
}

fn each_scalar(node: &mut Node, visit: &mut dyn FnMut(&mut Node)) {
    if let Some(entries) = node.as_mapping_mut() {
        entries.iter_mut().for_each(|(_, value)| each_scalar(value, visit));
    } else if let Some(items) = node.as_sequence_mut() {
        items.iter_mut().for_each(|item| each_scalar(item, visit));
    } else {
        visit(node);
    }
}
