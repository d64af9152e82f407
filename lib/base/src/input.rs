//! Tracks the files that this process has read, so that no output overwrites one.
//!
//! Inputs are discovered during the work: a template names a file, which names a key. So the list
//! is global to the process, and every reader of a user's file adds to it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File, Metadata};
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// A device and an inode, which all names of a file share.
type Identity = (u64, u64);

struct Inputs {
    files: BTreeMap<Identity, PathBuf>,
    folders: BTreeSet<PathBuf>,
}

fn inputs() -> MutexGuard<'static, Inputs> {
    static INPUTS: Mutex<Inputs> =
        Mutex::new(Inputs { files: BTreeMap::new(), folders: BTreeSet::new() });
    INPUTS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Opens a file to read, and notes it as an input.
pub fn open(path: &Path) -> io::Result<File> {
    let file = File::open(path)?;
    note_found(path, &file.metadata()?);
    Ok(file)
}

/// Notes a file that is read in another way, or that the output refers to.
pub fn note(path: &Path) {
    if let Ok(metadata) = fs::metadata(path) {
        note_found(path, &metadata);
    }
}

/// Like [`note`], for a caller that already has the file's metadata.
pub fn note_found(path: &Path, metadata: &Metadata) {
    if metadata.is_file() {
        inputs().files.entry(identity(metadata)).or_insert_with(|| path.to_owned());
    }
}

/// Notes every file below a folder, such as a chart that helm reads.
pub fn note_folder(path: &Path) {
    inputs().folders.insert(path.to_owned());
}

/// The name under which the existing file at `path` is an input, if it is one.
pub(crate) fn find(path: &Path) -> Option<PathBuf> {
    let wanted = identity(&fs::metadata(path).ok().filter(Metadata::is_file)?);
    let inputs = inputs();
    // The inode of a temporary file that was read and deleted may have been reused.
    let is_current = |name: &&PathBuf| fs::metadata(name).is_ok_and(|it| identity(&it) == wanted);
    inputs.files.get(&wanted).filter(is_current).cloned().or_else(|| {
        let real = fs::canonicalize(path).ok()?;
        let mut folders = inputs.folders.iter().flat_map(fs::canonicalize);
        folders.any(|folder| real.starts_with(folder)).then_some(real)
    })
}

fn identity(metadata: &Metadata) -> Identity {
    (metadata.dev(), metadata.ino())
}
