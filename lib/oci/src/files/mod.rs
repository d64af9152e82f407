//! The files in layers, and what is left of them once the layers lie over each other.

mod layer;
mod outline;
mod overlay;
mod tree;
mod unpacked;

pub use layer::{Change, WHITEOUT_PREFIX, read_layer, read_layer_with_paths};
pub use outline::fill_outline;
pub use overlay::{Node, NodeKind, Overlay};
pub use tree::Tree;
