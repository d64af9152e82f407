//! Files that exist only in the process.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::{Entry, EntryKind, FileSystem, clean_path};

/// Files in memory. Relative paths start at `/`, and a folder exists when a file lies under it.
#[derive(Clone, Debug, Default)]
pub struct Memory {
    files: BTreeMap<PathBuf, Vec<u8>>,
}

impl Memory {
    /// A tree with no files.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a file, or replaces it.
    pub fn insert(&mut self, path: impl AsRef<Path>, content: impl Into<Vec<u8>>) {
        self.files.insert(absolute(path.as_ref()), content.into());
    }
}

impl<P: AsRef<Path>, C: Into<Vec<u8>>> FromIterator<(P, C)> for Memory {
    fn from_iter<I: IntoIterator<Item = (P, C)>>(files: I) -> Self {
        let mut memory = Self::new();
        files.into_iter().for_each(|(path, content)| memory.insert(path, content));
        memory
    }
}

impl FileSystem for Memory {
    fn resolve(&self, path: &Path) -> io::Result<Entry> {
        let path = absolute(path);
        let kind = match self.files.range(path.clone()..).next() {
            Some((first, _)) if *first == path => EntryKind::File,
            Some((first, _)) if first.starts_with(&path) => EntryKind::Folder,
            _ => return Err(io::ErrorKind::NotFound.into()),
        };
        Ok(Entry { path, kind })
    }

    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>> {
        let content = self.files.get(&absolute(path)).ok_or(io::ErrorKind::NotFound)?;
        Ok(content[..content.len().min(most)].to_vec())
    }
}

fn absolute(path: &Path) -> PathBuf {
    clean_path(&Path::new("/").join(path))
}
