//! A temporary file for what is as secret as a backup.

use std::fs::{DirBuilder, File};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

/// It has no name in any folder, so nothing of it stays however caulk ends.
pub(super) struct UnnamedFile {
    pub(super) file: File,
    /// This process can open it here, to read it from its start.
    pub(super) path: PathBuf,
}

impl UnnamedFile {
    /// It takes room on the disk of `folder`, since /tmp may be small.
    pub(super) fn new_in(folder: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        let file = tempfile::tempfile_in(folder)?;
        Ok(Self { path: format!("/proc/self/fd/{}", file.as_raw_fd()).into(), file })
    }
}
