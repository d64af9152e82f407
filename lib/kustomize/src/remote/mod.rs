//! Files at URLs and bases in git repositories.

mod address;

use std::path::PathBuf;

use caulk_base::Diagnostic;
use caulk_fetch::{Fetched, Freshness, Url};

pub(crate) use self::address::Address;
use crate::{Options, Remotes, Result};

/// A repository's files on the real disk.
pub(crate) struct Checkout {
    /// The top of the repository: absolute, and without symbolic links.
    pub(crate) folder: PathBuf,
    /// The kustomization's folder within it.
    pub(crate) path: PathBuf,
}

/// Whether a reference to a file is to be downloaded.
pub(crate) fn is_url(reference: &str) -> bool {
    Url::is_meant(reference)
}

/// Whether a reference names anything but a local path.
pub(crate) fn is_remote(reference: &str) -> bool {
    is_url(reference) || !matches!(Address::parse(reference), Ok(None))
}

/// A reference as messages name it: without the login that a URL may hold.
pub(crate) fn shown(reference: &str) -> String {
    let Some((scheme, rest)) = reference.split_once("://").filter(|_| is_url(reference)) else {
        return reference.to_owned();
    };
    let login = rest.split('/').next().and_then(|authority| authority.rfind('@'));
    format!("{scheme}://{}", &rest[login.map_or(0, |at| at + 1)..])
}

pub(crate) fn download(url: &str, options: &Options) -> Result<Vec<u8>> {
    let remotes = remotes(url, options)?;
    let fetched =
        remotes.cache.file(&url.parse()?, options.limits.file_bytes, Freshness::Latest)?;
    fs_err::read(remotes.take(fetched)).map_err(Diagnostic::from_io)
}

/// Fetches the repository that `reference` names, or gives `None` if it is a local path.
pub(crate) fn checkout(reference: &str, options: &Options) -> Result<Option<Checkout>> {
    let Some(address) = Address::parse(reference)? else { return Ok(None) };
    let remotes = remotes(reference, options)?;
    let fetched = remotes.cache.checkout(&address.repository()?, Freshness::Latest)?;
    Ok(Some(Checkout { folder: remotes.take(fetched), path: address.folder.as_str().into() }))
}

fn remotes<'a>(reference: &str, options: &'a Options) -> Result<&'a Remotes> {
    options.remotes.as_ref().ok_or_else(|| {
        Diagnostic::error(format!("{} is remote, and this build fetches nothing", shown(reference)))
            .help("`caulk kustomize localize` makes a copy that has every remote file")
    })
}

impl Remotes {
    fn take(&self, fetched: Fetched) -> PathBuf {
        fetched.warnings.into_iter().for_each(&*self.warn);
        fetched.path
    }
}
