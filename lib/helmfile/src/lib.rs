//! helmfile's release sets. Internal to caulk.
//!
//! A [`Helmfile`] loads each state file and hands it to a command as a [`State`], which knows its
//! releases, which of them are selected, and their values.

mod helmfile;
mod load;
mod model;
mod options;
mod print;
pub mod run;
mod selector;
mod state;

pub use helmfile::{HELMFILE_VERSION, Helmfile};
pub use load::{Matched, Order};
pub use model::{
    Dependency, EnvironmentSpec, HelmDefaults, Hook, Inherit, MissingFileConfig, Release,
    Repository, SetItem, SetValue, Spec, SubHelmfile, TrackedResource,
};
pub use options::Options;
pub use print::Listed;
pub use state::{State, is_local_chart};
