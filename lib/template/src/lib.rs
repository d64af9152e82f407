//! Go's `text/template`, with Sprig's and sealos' functions. Internal to caulk.
//!
//! [`render`] turns a text and a [`Value`] into text. [`Functions`] adds to what templates can
//! call, and [`set_value`] reads helm's `--set`. `docs/reference/templates.md` describes the
//! language.

mod context;
mod draws;
mod error;
mod eval;
mod functions;
mod go;
mod options;
mod render;
mod scope;
mod set_value;
mod syntax;
mod value;

pub use context::Context;
pub use draws::{Draws, preview_time};
pub use error::TemplateError;
pub use functions::{Function, Functions, Int, Rest, Tree, satisfies};
pub use go::time::duration::parse as parse_duration;
pub use options::{Fixed, MissingKey, Options};
pub use render::{on_deep_stack, render, render_bytes, render_source};
pub use set_value::set_value;
pub use value::{Element, IntType, List, Map, Object, Text, Value};
