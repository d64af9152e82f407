//! Builds images from Kubefiles, with no daemon and no root, and packs them into bundles.
//! Internal to caulk.

mod build;
pub mod bundle;
mod credentials;
pub mod kubefile;
mod registry_folder;
mod remote;

pub use build::{BuildOptions, Built, FoundImage, build, carrier, launches};
pub use credentials::Forbidden;
pub use registry_folder::{FolderContents, NamedArchive, fill_registry_folder};
pub use remote::{Event, Remote};
