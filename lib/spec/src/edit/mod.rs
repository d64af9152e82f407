//! How each command changes the recorded Spec.

mod hosts;
mod images;
mod merge;
mod rollback;

pub use hosts::{HostIndex, add_hosts, check_same_cluster, remove_hosts};
pub use images::{EnvChange, add_configs, give_command_to_first_image, remove_app, remove_image};
pub use merge::{Merged, Retained, merge};
pub use rollback::{Part, return_all_but, return_only};
