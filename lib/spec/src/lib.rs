//! What the user wants ([`Spec`]), what has been done ([`Record`]), the three Clusterfile
//! dialects, and the rules for env and `$`. No I/O. Internal to caulk.

mod address;
mod command;
mod concealed;
mod credentials;
pub mod edit;
mod env;
mod load;
pub mod mask;
mod model;
mod moves;
pub mod record;

pub use address::{Address, is_host_name};
pub use caulk_template::{Draws, preview_time};
pub use command::{Command, Program, Remark, quote};
pub use concealed::{Concealed, StoredReferences, require_secret};
pub use credentials::{Credentials, KeyPair, Secret};
pub use env::{Assignment, Env};
pub use load::{Clusterfile, Explanation, Loader, load_configs, load_plugins};
pub use model::*;
pub use moves::Moves;
pub use record::Record;

/// Fields at their default are not serialised, so what a file omitted is not written back.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
