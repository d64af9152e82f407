//! The entry point of a build.

use std::path::Path;

use crate::files::Root;
use crate::{FileSystem, Options, Output, Result, build};

/// Builds kustomizations.
#[derive(Clone, Debug, Default)]
pub struct Kustomizer {
    options: Options,
}

impl Kustomizer {
    /// A builder with the given settings.
    pub fn new(options: Options) -> Self {
        Self { options }
    }

    /// Builds the kustomization in the folder `root` of `files`, or at the git address `root`.
    ///
    /// # Errors
    ///
    /// The first fault found. Its first label is the place of the fault, and the later ones are the
    /// kustomizations that led there.
    pub fn build(&self, files: &dyn FileSystem, root: impl AsRef<Path>) -> Result<Output> {
        build::run(Root::open(files, root.as_ref(), &self.options)?)
    }
}
