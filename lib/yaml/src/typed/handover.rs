//! Passes a whole node across serde, whose data model has no room for places and styles.
//!
//! One side sends a newtype struct named [`NAME`] with the node on offer, and the other takes it
//! in the very next call. To any other format it is an ordinary newtype.

use std::cell::Cell;

use crate::Node;

pub(super) const NAME: &str = "$caulk_yaml::Node";

thread_local! {
    static OFFERED: Cell<Option<Node>> = const { Cell::new(None) };
}

pub(super) fn offer<T>(node: &Node, during: impl FnOnce() -> T) -> T {
    OFFERED.set(Some(node.clone()));
    let result = during();
    OFFERED.set(None);
    result
}

pub(super) fn take() -> Option<Node> {
    OFFERED.take()
}
