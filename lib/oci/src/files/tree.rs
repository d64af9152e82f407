//! An image's files, ready to be listed and read.

use std::borrow::Borrow;
use std::collections::HashMap;
use std::io::{self, ErrorKind, Read, Write};

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{Digest, FileEntry, FileKind};
use fs_err::os::unix::fs::FileExt;

use super::unpacked::{Extent, Unpacked};
use super::{NodeKind, Overlay};
use crate::{Image, Store, Verified};

#[derive(Debug)]
pub struct Tree {
    entries: Vec<FileEntry>,
    /// Each file with the number of its layer.
    files: Overlay<(usize, Extent)>,
    layers: Vec<fs_err::File>,
    /// The numbers of the layers that are stored as plain tars.
    plain: HashMap<Digest, usize>,
}

impl Tree {
    pub(crate) fn of(store: &Store, image: &Image) -> Result<Self, Diagnostic> {
        Self::flatten(store, image)
            .map_err(|error| error.context(format!("the image {}", image.manifest.short())))
    }

    fn flatten(store: &Store, image: &Image) -> Result<Self, Diagnostic> {
        let (mut files, mut layers) = (Overlay::default(), Vec::new());
        let mut plain = HashMap::new();
        for (number, layer) in image.document.layers.iter().enumerate() {
            let in_layer =
                |error: Diagnostic| error.context(format!("layer {}", layer.digest.short()));
            let Unpacked { tar, compressed, changes } =
                Unpacked::of(store, &layer.digest).map_err(in_layer)?;
            let changes = changes.into_iter().map(|change| change.map(|extent| (number, extent)));
            files.apply(changes.collect()).map_err(in_layer)?;
            layers.push(tar);
            plain.extend((!compressed).then(|| (layer.digest.clone(), number)));
        }
        let root = RelPath::root();
        let entries = files.under(&root).map(|(path, node)| {
            let kind = match &node.kind {
                NodeKind::Folder => FileKind::Folder,
                NodeKind::File((_, Extent { size, digest, .. })) => {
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

    /// Sorted by path, so each parent comes before its children. Hard links are files of their own.
    pub fn entries(&self) -> &[FileEntry] {
        &self.entries
    }

    /// Reads a regular file, following links that stay in the image, and checks its digest.
    pub fn open(&self, path: &RelPath) -> io::Result<Box<dyn Read + Send + '_>> {
        let (file, extent) = self.locate(path)?;
        let content = ReadAt { file, offset: extent.offset };
        Ok(Box::new(Verified::new(content, extent.digest.clone(), extent.size)))
    }

    /// Reads a regular file from `offset` on, which the caller must check in another way.
    pub fn open_unverified(&self, path: &RelPath, offset: u64) -> io::Result<impl Read + use<>> {
        let (file, extent) = self.locate(path)?;
        let offset = offset.min(extent.size);
        let content = ReadAt { file: file.try_clone()?, offset: extent.offset + offset };
        Ok(content.take(extent.size - offset))
    }

    /// Writes what [`fill_outline`](super::fill_outline) needs to make `layer` again from the files
    /// that `is_at_hand`. Returns false for any other blob, and for a layer that is compressed.
    pub fn outline(
        &self,
        layer: &Digest,
        is_at_hand: impl Fn(&RelPath) -> bool,
        outline: &mut dyn Write,
    ) -> io::Result<bool> {
        let Some(&number) = self.plain.get(layer) else { return Ok(false) };
        let root = RelPath::root();
        let files = self.files.under(&root).filter_map(|(path, node)| match &node.kind {
            NodeKind::File((of, extent)) if *of == number && is_at_hand(path) => {
                Some((extent.offset, extent.size, path))
            }
            _ => None,
        });
        let mut files: Vec<_> = files.collect();
        files.sort();
        super::outline::write(&self.layers[number], &files, outline).map(|()| true)
    }

    fn locate(&self, path: &RelPath) -> io::Result<(&fs_err::File, &Extent)> {
        let resolved = self.files.resolve(path).map_err(|error| io::Error::other(error.message))?;
        match self.files.get(&resolved).map(|node| &node.kind) {
            Some(NodeKind::File((layer, extent))) => Ok((&self.layers[*layer], extent)),
            _ => {
                Err(io::Error::new(ErrorKind::NotFound, format!("the image has no file `{path}`")))
            }
        }
    }
}

/// Leaves the file's own position alone, so that threads can share the file.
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
