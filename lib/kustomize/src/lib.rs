//! Builds kustomizations in process, to the bytes that kustomize 5.8.1 writes.
//!
//! A [`Kustomizer`] is made from [`Options`] and run on a [`FileSystem`], any number of times and
//! from any number of threads. It keeps nothing between runs.
//!
//! ```
//! use caulk_kustomize::{Kustomizer, Memory, Options};
//!
//! let files = Memory::from_iter([
//!     ("base/kustomization.yaml", "configMapGenerator: [{name: web, literals: [MODE=edge]}]"),
//!     ("site/kustomization.yaml", "{resources: [../base], namespace: shop}"),
//! ]);
//! let output = Kustomizer::new(Options::default()).build(&files, "site")?;
//! assert_eq!(output.objects[0].namespace(), Some("shop"));
//! assert!(output.to_yaml().contains("MODE: edge"));
//! # Ok::<(), caulk_kustomize::Diagnostic>(())
//! ```
//!
//! [`Disk`] reads this machine's files, and any other store can implement [`FileSystem`]. With the
//! default options, a build runs no program and makes no connection.

mod build;
mod config;
mod context;
pub mod edit;
mod file_names;
mod files;
mod generate;
mod helm;
mod kustomizer;
mod localize;
pub mod model;
mod options;
mod order;
mod output;
mod plugin;
mod remote;
mod resource;
mod schema;
mod select;
mod transform;
mod tree;

pub use build::builtins::builtin_plugins;
pub use caulk_base::{Diagnostic, Limits, Source};
pub use caulk_yaml::{Node, Spanned};
pub use files::{Disk, Entry, EntryKind, FileSystem, Memory, clean_path};
pub use kustomizer::Kustomizer;
pub use localize::Localize;
pub use options::{HelmOptions, LoadRestrictions, Options, Order, PluginOptions, Remotes};
pub use output::{Object, Output};

/// The release of kustomize whose output this crate matches.
pub const KUSTOMIZE_VERSION: &str = "5.8.1";

/// The names that a kustomization file may have. A folder holds at most one of them.
pub const FILE_NAMES: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

type Result<T, E = Diagnostic> = std::result::Result<T, E>;
