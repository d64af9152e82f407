//! Parts, bases, environments and templates, for helmfiles and Clusterfiles. Internal to caulk.
//!
//! [`Layers::load`] turns a file into one document and an [`Environment`]. A [`Dialect`] says what
//! the document may hold and how layers meet. Files, commands and secrets are reached only through
//! [`Outside`], which [`Machine`] is for this machine. Every node keeps its place in the user's
//! own file, through rendering and merging.

mod assignments;
mod chain;
mod decoy;
mod dialect;
mod environment;
mod glob;
mod hcl;
mod layers;
mod load;
mod locate;
mod machine;
mod merge;
mod outside;
mod parts;
mod paths;
mod render;
mod values;

pub use assignments::{Typing, assign};
pub use chain::Chain;
pub use dialect::{Dialect, Policy, Seam};
pub use environment::{DEFAULT_ENVIRONMENT, Environment, Overrides};
pub use layers::{Layers, Settings};
pub use load::{LAYERING_KEYS, LoadError, Loaded, Request};
pub use locate::{Missing, without_login};
pub use machine::{Machine, Reporter, is_remote};
pub use merge::{Lists, merge_values};
pub use outside::{Command, FetchFailure, Kind, Outside};
pub use parts::{split, split_as_yaml};
pub use paths::{clean, join};
pub use render::{Record, is_template};
