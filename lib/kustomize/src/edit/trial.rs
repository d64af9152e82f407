//! Builds of a kustomization file that has not been written.

use std::io;
use std::path::Path;

use super::Editor;
use crate::{Entry, FileSystem, Kustomizer, Options, Output, Result};

impl Editor<'_> {
    /// What the folder would build if its kustomization file held `content`.
    pub(super) fn build(&self, content: Vec<u8>, options: Options) -> Result<Output> {
        let files = Replaced { files: self.root.files, path: &self.file, content };
        Kustomizer::new(options).build(&files, &self.root.shown)
    }
}

struct Replaced<'a> {
    files: &'a dyn FileSystem,
    path: &'a Path,
    content: Vec<u8>,
}

impl FileSystem for Replaced<'_> {
    fn resolve(&self, path: &Path) -> io::Result<Entry> {
        self.files.resolve(path)
    }

    fn read(&self, path: &Path, most: usize) -> io::Result<Vec<u8>> {
        if path == self.path { Ok(self.content.clone()) } else { self.files.read(path, most) }
    }

    fn is_disk(&self) -> bool {
        self.files.is_disk()
    }
}
