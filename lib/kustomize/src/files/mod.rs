//! Where a build reads its files.

mod disk;
mod memory;
mod root;

use std::io;
use std::path::{Component, Path, PathBuf};

pub use self::disk::Disk;
pub use self::memory::Memory;
pub(crate) use self::root::Root;

/// A tree of files to read. A build never writes to it.
pub trait FileSystem {
    /// Finds what `path` names, following symbolic links.
    ///
    /// # Errors
    ///
    /// [`io::ErrorKind::NotFound`] if nothing is there.
    fn resolve(&self, path: &Path) -> io::Result<Entry>;

    /// As [`Self::resolve`], for a path with no `.` or `..` that lies near `folder`, which that
    /// gave. Provide it where the part that they share need not be looked at again.
    ///
    /// # Errors
    ///
    /// Those of [`Self::resolve`].
    fn resolve_near(&self, folder: &Path, path: &Path) -> io::Result<Entry> {
        _ = folder;
        self.resolve(path)
    }

    /// What a path names, if anything. Provide it where that is cheaper than [`Self::resolve`].
    fn kind(&self, path: &Path) -> Option<EntryKind> {
        self.resolve(path).ok().map(|entry| entry.kind)
    }

    /// Reads a file at a path that [`Self::resolve`] gave. It may stop after `most` bytes.
    ///
    /// # Errors
    ///
    /// Whatever keeps the file from being read.
    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>>;

    /// Whether other programs, such as helm, find the same files at the same paths.
    fn is_disk(&self) -> bool {
        false
    }
}

/// Something that exists in a [`FileSystem`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    /// Absolute, with no `.`, `..` or symbolic link. Load restrictions are judged by it.
    pub path: PathBuf,
    /// What it is.
    pub kind: EntryKind,
}

/// What a path names.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// Anything that can be read.
    File,
    /// A directory.
    Folder,
}

/// Removes `.` and `name/..` from a path by its text alone. The empty path becomes `.`.
pub fn clean_path(path: &Path) -> PathBuf {
    let mut clean = PathBuf::with_capacity(path.as_os_str().len());
    for component in path.components() {
        let goes_up = component == Component::ParentDir;
        match (component, goes_up.then(|| clean.components().next_back()).flatten()) {
            (Component::CurDir, _) | (Component::ParentDir, Some(Component::RootDir)) => {}
            (Component::ParentDir, Some(Component::Normal(_))) => _ = clean.pop(),
            _ => clean.push(component),
        }
    }
    if clean.as_os_str().is_empty() { ".".into() } else { clean }
}
