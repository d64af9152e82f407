//! An image's files, ready to be listed and read.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::io::{self, ErrorKind, Read, Write};
use std::sync::{Arc, Mutex, PoisonError};

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{Digest, FileEntry, FileKind};
use fs_err::os::unix::fs::FileExt;

use super::unpacked::{Extent, Unpacked};
use super::{NodeKind, Overlay};
use crate::{BlobWriter, Image, Store, Verified};

#[derive(Debug)]
pub struct Tree {
    entries: Vec<FileEntry>,
    files: Overlay<Stored>,
    layers: Vec<fs_err::File>,
    /// The numbers of the layers that are stored as plain tars.
    plain: HashMap<Digest, usize>,
}

/// Where a regular file lies.
#[derive(Clone, Debug)]
struct Stored {
    layer: usize,
    extent: Extent,
    /// Whether the digest has been verified, so that a file that goes to many hosts is checked only
    /// once.
    is_checked: Arc<Mutex<bool>>,
}

impl Tree {
    pub(crate) fn of(store: &Store, image: &Image) -> Result<Self, Diagnostic> {
        Self::flatten(store, image)
            .map_err(|error| error.context(format!("the image {}", image.manifest.short())))
    }

    fn flatten(store: &Store, image: &Image) -> Result<Self, Diagnostic> {
        let mut files = Overlay::default();
        let mut layers = Vec::new();
        let mut plain = HashMap::new();
        for (number, (layer, expected)) in image.layers_with_diff_ids()?.enumerate() {
            let in_layer =
                |error: Diagnostic| error.context(format!("layer {}", layer.digest.short()));
            let Unpacked { tar, compressed, diff_id, changes } =
                Unpacked::of(store, &layer.digest).map_err(in_layer)?;
            if diff_id != *expected {
                return Err(in_layer(BlobWriter::mismatch(expected)));
            }
            let stored = |extent| Stored { layer: number, extent, is_checked: Arc::default() };
            let changes = changes.into_iter().map(|change| change.map(stored));
            files.apply(changes.collect()).map_err(in_layer)?;
            layers.push(tar);
            plain.extend((!compressed).then(|| (layer.digest.clone(), number)));
        }
        let root = RelPath::root();
        let entries = files.under(&root).map(|(path, node)| {
            let kind = match &node.kind {
                NodeKind::Folder => FileKind::Folder,
                NodeKind::File(Stored { extent: Extent { size, digest, .. }, .. }) => {
                    FileKind::File { size: *size, digest: digest.clone() }
                }
                NodeKind::Link(target) => FileKind::Link { target: target.clone() },
                NodeKind::Special(what) => {
                    return Err(Diagnostic::error(format!("`{path}` is a {what}"))
                        .help("a cluster image can hold only files, folders and links"));
                }
            };
            Ok(FileEntry { path: path.clone(), mode: node.mode, kind })
        });
        Ok(Self { entries: entries.collect::<Result<_, _>>()?, files, layers, plain })
    }

    /// Lets whoever may read a file also execute it.
    pub fn make_files_executable(&mut self) {
        let files = self.entries.iter_mut().filter(|it| matches!(it.kind, FileKind::File { .. }));
        files.for_each(|file| file.mode |= (file.mode & 0o444) >> 2);
    }

    /// Sorted by path, so each parent comes before its children. Hard links are files of their own.
    pub fn entries(&self) -> &[FileEntry] {
        &self.entries
    }

    /// Reads a regular file, following links that stay in the image. Its digest is checked first.
    pub fn open(&self, path: &RelPath) -> io::Result<Box<dyn Read + Send + '_>> {
        let Stored { layer, extent, is_checked } = self.locate(path)?;
        let content = || ReadAt { file: &self.layers[*layer], offset: extent.offset };
        let mut is_checked = is_checked.lock().unwrap_or_else(PoisonError::into_inner);
        if !*is_checked {
            let mut verified = Verified::new(content(), extent.digest.clone(), extent.size);
            io::copy(&mut verified, &mut io::sink())?;
            *is_checked = true;
        }
        Ok(Box::new(content().take(extent.size)))
    }

    /// Reads a regular file from `offset` on, which the caller must check in another way.
    pub fn open_unverified(&self, path: &RelPath, offset: u64) -> io::Result<impl Read + use<>> {
        let Stored { layer, extent, .. } = self.locate(path)?;
        let offset = offset.min(extent.size);
        let content =
            ReadAt { file: self.layers[*layer].try_clone()?, offset: extent.offset + offset };
        Ok(content.take(extent.size - offset))
    }

    /// Writes what [`fill_outline`](super::fill_outline) needs to rebuild `layer` from the files
    /// for which `is_available` is true. Returns false for any other blob, and for a compressed
    /// layer.
    pub fn outline(
        &self,
        layer: &Digest,
        is_available: impl Fn(&RelPath) -> bool,
        outline: &mut dyn Write,
    ) -> io::Result<bool> {
        let Some(&number) = self.plain.get(layer) else { return Ok(false) };
        let root = RelPath::root();
        let files = self.files.under(&root).filter_map(|(path, node)| match &node.kind {
            NodeKind::File(Stored { layer, extent, .. })
                if *layer == number && is_available(path) =>
            {
                Some((extent.offset, extent.size, path))
            }
            _ => None,
        });
        let mut files: Vec<_> = files.collect();
        files.sort();
        super::outline::write(&self.layers[number], &files, outline).map(|()| true)
    }

    fn locate(&self, path: &RelPath) -> io::Result<&Stored> {
        let resolved = self.files.resolve(path).map_err(|error| io::Error::other(error.message))?;
        match self.files.get(&resolved).map(|node| &node.kind) {
            Some(NodeKind::File(stored)) => Ok(stored),
            _ => {
                Err(io::Error::new(ErrorKind::NotFound, format!("the image has no file `{path}`")))
            }
        }
    }
}

/// A reader that does not move the file's offset, so that threads can share the file.
pub(super) struct ReadAt<F> {
    pub(super) file: F,
    pub(super) offset: u64,
}

impl<F: Borrow<fs_err::File>> Read for ReadAt<F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.file
            .borrow()
            .read_at(buffer, self.offset)
            .inspect(|&count| self.offset += count as u64)
    }
}
