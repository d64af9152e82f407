//! What a helmfile can say: every field of helmfile's, in the order in which `build` prints them.

mod field;
mod overlay;
mod record;
mod release;
mod state;

pub(crate) use self::field::{Field, Layout, Shape, expected};
pub(crate) use self::overlay::{Loss, Overlay};
pub(crate) use self::release::id;
pub use self::release::{Dependency, Hook, Inherit, Release, SetItem, SetValue, TrackedResource};
pub use self::state::{
    EnvironmentSpec, HelmDefaults, MissingFileConfig, Repository, Spec, SubHelmfile,
};
