//! The files of an image, once its layers are laid over each other.

use caulk_base::RelPath;

use crate::Digest;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileEntry {
    pub path: RelPath,
    /// Permission bits, without the file's type.
    pub mode: u32,
    pub kind: FileKind,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FileKind {
    Folder,
    File { size: u64, digest: Digest },
    Link { target: String },
}
