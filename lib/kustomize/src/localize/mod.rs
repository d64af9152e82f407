//! `kustomize localize`: a copy of a kustomization that has all its files, the remote ones too.

mod copier;
mod fields;
mod places;

use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;

use self::copier::{Copier, Tree, pinned};
use crate::files::Root;
use crate::{Disk, Kustomizer, Options, Result, clean_path};

/// What to copy, and where to.
#[derive(Clone, Debug)]
pub struct Localize {
    /// A kustomization's folder on the disk, or a git address with a `ref`.
    pub target: PathBuf,
    /// The folder that holds all the local files it needs. By default it is the target.
    pub scope: Option<PathBuf>,
    /// A folder that does not exist yet. By default it is `localized-` and the target's name.
    pub destination: Option<PathBuf>,
    /// Whether the copy must build, with nothing fetched, to the same text as the target.
    pub verify: bool,
}

impl Localize {
    /// Makes the copy, and gives its folder. In it, only the paths that must change are changed.
    ///
    /// # Errors
    ///
    /// If a file cannot be had, lies outside the scope, or the copy builds differently. Nothing
    /// is left behind then.
    pub fn run(&self, options: &Options) -> Result<PathBuf> {
        let address = pinned(&self.target.to_string_lossy())?;
        let root = Root::open(&Disk, &self.target, options)?;
        let scope = match (&root.checkout, &self.scope) {
            (Some(_), Some(_)) => {
                return Err(Diagnostic::error("a remote target's scope is its repository"));
            }
            (Some(checkout), None) => checkout.folder.clone(),
            (None, Some(scope)) => fs_err::canonicalize(scope).map_err(Diagnostic::from_io)?,
            (None, None) => root.folder.clone(),
        };
        let destination = self.destination.clone();
        let destination =
            destination.unwrap_or_else(|| places::destination(&root.folder, address.as_ref()));
        if destination.symlink_metadata().is_ok() {
            return Err(Diagnostic::error(format!("{} already exists", destination.display()))
                .help("name a new folder for the copy"));
        }
        let parent = clean_path(destination.parent().unwrap_or(&destination));
        let staging = tempfile::Builder::new()
            .prefix(".localize-")
            .tempdir_in(parent)
            .map_err(Diagnostic::from_io)?;
        let staging = (fs_err::canonicalize(staging.path()).map_err(Diagnostic::from_io)?, staging);
        let tree = Tree { from: scope, to: staging.0.join("copy") };
        let copy = Copier::new(&staging.0).root(&root, &tree)?;
        if self.verify {
            self.compare(&copy, options)?;
        }
        fs_err::rename(&tree.to, &destination).map_err(Diagnostic::from_io)?;
        Ok(destination)
    }

    fn compare(&self, copy: &Path, options: &Options) -> Result<()> {
        let unverified =
            |error: Diagnostic| error.context("cannot verify the copy (--no-verify skips that)");
        let build = |options, root| Kustomizer::new(options).build(&Disk, root).map_err(unverified);
        let original = build(options.clone(), self.target.as_path())?;
        if original.to_yaml()
            != build(Options { remotes: None, ..options.clone() }, copy)?.to_yaml()
        {
            return Err(Diagnostic::error("the copy would build differently")
                .help("annotations of origin do that; --no-verify makes the copy all the same"));
        }
        Ok(())
    }
}
