//! A YAML tree that remembers where and how each node was written. Internal to caulk.
//!
//! [`parse`] gives [`Node`]s, [`merge`] layers them, [`from_node`] and [`to_node`] cross to and
//! from typed models, and [`emit`] writes them out.

mod ascii;
mod emit;
mod error;
mod mapping;
mod merge;
mod node;
mod parse;
mod scalar;
mod timestamp;
mod typed;

pub use emit::{emit, emit_all, emit_as_hcl, emit_as_helmfile, emit_as_kubernetes};
pub use error::YamlError;
pub use mapping::Mapping;
pub use merge::merge;
pub use node::{Node, Style};
pub use parse::{parse, parse_allowing_repeats, parse_keeping_first};
pub use scalar::{Scalar, Version};
pub use typed::{Decoded, Spanned, UnknownField, from_node, from_node_ignoring_case, to_node};
