//! Locks between processes. The kernel frees them when a process dies, so none is ever stale.

use std::fs::{File, TryLockError};
use std::io;
use std::path::Path;

use caulk_base::Diagnostic;

/// A lock that is held until it is dropped.
#[derive(Debug)]
pub(super) struct Lock {
    _file: File,
}

impl Lock {
    pub(super) fn exclusive(path: &Path) -> Result<Self, Diagnostic> {
        Self::take(path, File::lock)
    }

    pub(super) fn shared(path: &Path) -> Result<Self, Diagnostic> {
        Self::take(path, File::lock_shared)
    }

    /// Returns `None` if another process holds the lock.
    pub(super) fn try_exclusive(path: &Path) -> Result<Option<Self>, Diagnostic> {
        let file = open(path)?;
        match file.try_lock() {
            Ok(()) => Ok(Some(Self { _file: file })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(unlockable(path, &error)),
        }
    }

    fn take(path: &Path, lock: fn(&File) -> io::Result<()>) -> Result<Self, Diagnostic> {
        let file = open(path)?;
        lock(&file).map_err(|error| unlockable(path, &error))?;
        Ok(Self { _file: file })
    }
}

fn open(path: &Path) -> Result<File, Diagnostic> {
    let file = fs_err::OpenOptions::new().read(true).append(true).create(true).open(path);
    Ok(file.map_err(Diagnostic::from_io)?.into_parts().0)
}

fn unlockable(path: &Path, error: &io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot lock {}: {error}", path.display()))
        .help("set CAULK_HOME to a folder on a local disk")
}
