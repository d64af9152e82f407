//! The files with which a host's helm and kubectl rename images for the site's registry.

use std::io::{self, Read};
use std::sync::Arc;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{Digest, FileEntry, FileKind};
use caulk_objects::relocation::Relocation;

use super::local_file::LocalFile;

/// It passes on the name under which it was called.
const SCRIPT: &str = "#!/bin/sh\nexec \"${0%/*}/../caulk\" node wrap \"${0##*/}\" -- \"$@\"\n";

pub(super) struct Wrappers {
    caulk: Arc<LocalFile>,
    /// The path, the mode and the text of each other file.
    texts: [(&'static str, u32, String); 3],
}

impl Wrappers {
    pub(super) fn new(caulk: Arc<LocalFile>, relocation: &Relocation) -> Result<Self, Diagnostic> {
        let settings = serde_json::to_string(relocation).map_err(|error| {
            Diagnostic::error(format!("cannot write the names of the images: {error}"))
        })?;
        let texts = [
            ("bin/helm", 0o755, SCRIPT.to_owned()),
            ("bin/kubectl", 0o755, SCRIPT.to_owned()),
            (Relocation::FILE, 0o644, settings),
        ];
        Ok(Self { caulk, texts })
    }

    pub(super) fn entries(&self) -> Result<Vec<FileEntry>, Diagnostic> {
        let folder = FileEntry { path: "bin".parse()?, mode: 0o755, kind: FileKind::Folder };
        let mut entries = vec![folder, self.caulk.entry()?];
        for (path, mode, text) in &self.texts {
            let kind =
                FileKind::File { size: text.len() as u64, digest: Digest::of(text.as_bytes()) };
            entries.push(FileEntry { path: path.parse()?, mode: *mode, kind });
        }
        entries.sort_by(|one, other| one.path.cmp(&other.path));
        Ok(entries)
    }

    pub(super) fn open(&self, path: &RelPath) -> io::Result<Box<dyn Read + Send + '_>> {
        match self.texts.iter().find(|(own, ..)| *own == path.as_str()) {
            Some((.., text)) => Ok(Box::new(text.as_bytes())),
            None => self.caulk.open(),
        }
    }
}
