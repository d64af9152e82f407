//! helmfile's release sets. Internal to caulk.

mod model;
mod options;

pub use model::{
    Dependency, HelmDefaults, Hook, Inherit, MissingFileConfig, Release, Repository, SetValue,
    Spec, SubHelmfile, TrackedResource,
};
pub use options::Options;
