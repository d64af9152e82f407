//! Images as one file: OCI archives and docker archives.

mod check;
mod docker;
mod load;
mod members;
mod save;

pub use check::{check_layers, check_on_arrival};
pub use load::{Loaded, stage, stage_containers};
pub use save::Contents;

/// The annotation in which containerd and docker look for a whole name.
const CONTAINERD_NAME: &str = "io.containerd.image.name";
