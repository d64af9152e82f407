//! The loader's access to files, commands, remote addresses and secrets.

use std::io;
use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, Limit};
use caulk_secrets::Secrets;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    File,
    Folder,
}

/// A program that a template runs.
pub struct Command<'a> {
    pub program: &'a str,
    pub arguments: &'a [String],
    pub folder: &'a Path,
    /// Its whole environment. The last of a repeated name wins.
    pub env: &'a [(String, String)],
    pub input: &'a [u8],
}

#[derive(Debug)]
pub enum FetchFailure {
    /// The repository is there, and has no such branch or tag.
    NoSuchReference(Diagnostic),
    Other(Diagnostic),
}

impl From<Diagnostic> for FetchFailure {
    fn from(diagnostic: Diagnostic) -> Self {
        Self::Other(diagnostic)
    }
}

impl From<FetchFailure> for Diagnostic {
    fn from(
        (FetchFailure::NoSuchReference(cause) | FetchFailure::Other(cause)): FetchFailure,
    ) -> Self {
        cause
    }
}

/// Paths are absolute. By default, commands, remote files and secrets are refused.
pub trait Outside: Send + Sync {
    /// Reads a file. If it is over the limit, returning one byte more than the limit is enough.
    fn read(&self, path: &Path, limit: Limit) -> io::Result<Vec<u8>>;

    /// Says whether the path is a file or a folder, following links.
    fn kind(&self, path: &Path) -> Option<Kind>;

    /// The names in a folder, in any order.
    fn list(&self, folder: &Path) -> io::Result<Vec<String>>;

    /// Passes on a warning or a note.
    fn report(&self, diagnostic: Diagnostic);

    /// Resolves links, so that a file is recognised under any of its names.
    fn real_path(&self, path: &Path) -> PathBuf {
        crate::clean(path)
    }

    /// What a command writes to its standard output.
    fn run(&self, _command: &Command<'_>, _limit: Limit) -> Result<Vec<u8>, Diagnostic> {
        Err(Diagnostic::error("no command can be run here"))
    }

    /// Where the file or folder at a remote address can be read. It may not exist.
    fn fetch(&self, _address: &str) -> Result<PathBuf, FetchFailure> {
        Err(Diagnostic::error("no remote file can be fetched here").into())
    }

    fn secrets(&self) -> Result<&Secrets, Diagnostic> {
        Err(Diagnostic::error("no secret can be read here"))
    }
}
