//! Files at URLs and bases in git repositories.

use std::path::PathBuf;

use caulk_base::Diagnostic;

use crate::{Options, Result};

/// A repository's files on the real disk.
pub(crate) struct Checkout {
    /// The top of the repository: absolute, and without symbolic links.
    pub(crate) folder: PathBuf,
    /// The kustomization's folder within it.
    pub(crate) path: PathBuf,
    /// The repository's address and the `ref` asked for, as origin annotations give them.
    pub(crate) repository: String,
    pub(crate) reference: String,
}

/// Whether a reference to a file is to be downloaded.
pub(crate) fn is_url(reference: &str) -> bool {
    reference.starts_with("http://") || reference.starts_with("https://")
}

pub(crate) fn download(url: &str, _options: &Options) -> Result<Vec<u8>> {
    Err(Diagnostic::error(format!("cannot read {url}: remote files are not implemented")))
}

/// Fetches the repository that `reference` names, or gives `None` if it is a local path.
pub(crate) fn checkout(reference: &str, _options: &Options) -> Result<Option<Checkout>> {
    if reference.contains("://") || reference.starts_with("git@") {
        let message = format!("cannot fetch {reference}: remote bases are not implemented");
        return Err(Diagnostic::error(message));
    }
    Ok(None)
}
