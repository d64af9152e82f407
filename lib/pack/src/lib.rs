//! Builds images from Kubefiles, with no daemon and no root. Internal to caulk.

mod build;
mod kubefile;

pub use build::{BuildOptions, Built, build};
