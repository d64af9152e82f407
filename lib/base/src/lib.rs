//! Diagnostics, limits, confined paths, inputs and outputs, and a pool of threads. Internal to caulk.

pub mod atomic;
mod code;
mod diagnostic;
mod includes;
pub mod input;
mod limits;
pub mod output;
pub mod parallel;
pub mod random;
mod rel_path;
pub mod shell;
mod source;
mod suggest;

pub use code::Code;
pub use diagnostic::{Diagnostic, Diagnostics, Label, Severity};
pub use includes::Includes;
pub use limits::{Limit, Limits};
pub use rel_path::{RelPath, RelPathError};
pub use source::{Piece, Source, Span};
pub use suggest::{closest, did_you_mean};
