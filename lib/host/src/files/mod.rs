//! Placing files on a host, and taking them away.

mod archive;
mod borrow;
mod changes;
mod checkout;
mod folder;
mod manifest;
mod resume;
mod seal;
mod sync;
mod upload;
mod write;

use std::io::{self, Read};

use caulk_base::RelPath;

pub use checkout::RenderedFile;
pub use seal::Damage;
pub use sync::Transfer;

use crate::error::{HostError, Result};
use crate::host::{Host, absolute};
use crate::shell::Script;

/// Opens a regular file of an image.
pub type Opener<'a> = dyn Fn(&RelPath) -> io::Result<Box<dyn Read + Send + 'a>> + 'a;

/// The regular files that travelled.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Synced {
    pub files: u64,
    pub bytes: u64,
}

impl Synced {
    fn of(sizes: impl Iterator<Item = u64>) -> Self {
        sizes.fold(Self::default(), |sum, size| Self {
            files: sum.files + 1,
            bytes: sum.bytes.saturating_add(size),
        })
    }
}

impl Host {
    /// Removes files and whole folders. A link is removed, and not what it points to.
    pub fn remove(&mut self, paths: &[String]) -> Result<()> {
        let paths = paths.iter().map(|path| removable(path)).collect::<Result<Vec<_>>>()?;
        self.ask(Script::new("remove files", "").call_on_each("discard", &paths)).map(drop)
    }
}

fn removable(path: &str) -> Result<String> {
    let names: Vec<_> =
        absolute(path)?.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
    if names.is_empty() || names.contains(&"..") {
        return Err(HostError::invalid(format!("caulk does not remove `{path}`"))
            .help("name a folder below `/`, without `..`"));
    }
    Ok(format!("/{}", names.join("/")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_spelling_of_the_root_is_removable() {
        for path in ["", ".", "/", "//", "/./", "/..", "/srv/..", "~"] {
            assert!(removable(path).is_err(), "{path}");
        }
        assert_eq!(removable("//srv/./a/").unwrap(), "/srv/a");
    }
}
