//! What a helmfile can say: every field of helmfile's, in the order in which `build` prints them.

mod field;
mod record;
mod release;
mod state;

pub(crate) use self::field::Field;
pub use self::release::{Dependency, Hook, Inherit, Release, SetValue, TrackedResource};
pub use self::state::{HelmDefaults, MissingFileConfig, Repository, Spec, SubHelmfile};
