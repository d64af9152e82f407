//! Converts between trees and typed models, through serde.

mod access;
mod decode;
mod encode;
mod handover;
mod mismatch;
mod node_serde;
mod spanned;

pub use decode::{Decoded, UnknownField, from_node, from_node_ignoring_case};
pub use encode::to_node;
pub use spanned::Spanned;
