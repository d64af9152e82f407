//! This machine's files.

use std::fs::{self, File, Metadata};
use std::io::{self, Read};
use std::path::Path;

use super::{Entry, EntryKind, FileSystem};

/// The real disk. Relative paths start at the process's working folder.
#[derive(Clone, Copy, Debug, Default)]
pub struct Disk;

impl FileSystem for Disk {
    fn resolve(&self, path: &Path) -> io::Result<Entry> {
        let path = fs::canonicalize(path)?;
        Ok(Entry { kind: kind_of(&path.metadata()?), path })
    }

    fn kind(&self, path: &Path) -> Option<EntryKind> {
        path.metadata().ok().as_ref().map(kind_of)
    }

    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>> {
        let file = File::open(path)?;
        let size = usize::try_from(file.metadata()?.len()).unwrap_or(most);
        let mut bytes = Vec::with_capacity(size.min(most));
        file.take(most as u64).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn is_disk(&self) -> bool {
        true
    }
}

fn kind_of(metadata: &Metadata) -> EntryKind {
    if metadata.is_dir() { EntryKind::Folder } else { EntryKind::File }
}
