//! What a registry must be given to have some images.

use std::collections::BTreeMap;
use std::io::Read;

use caulk_base::{Diagnostic, Limits};
use caulk_image::Digest;
use caulk_oci::{Blobs, Descriptor, Document, Index};

use crate::layout::Distribution;

/// Where the images lie.
pub(super) trait Shelf: Sync {
    fn length(&self, blob: &Digest) -> Option<u64>;

    /// It fails rather than deliver the end of a damaged blob.
    fn content(&self, blob: &Digest) -> Result<Box<dyn Read>, Diagnostic>;
}

pub(super) struct Parts<'a> {
    pub(super) shelf: &'a dyn Shelf,
    limits: Limits,
    pub(super) blobs: BTreeMap<Digest, Descriptor>,
    /// Each with its bytes, after those that it points to.
    pub(super) documents: Vec<(Descriptor, Vec<u8>)>,
    /// What stands for each document in the registry.
    added: BTreeMap<Digest, Descriptor>,
}

impl<'a> Parts<'a> {
    pub(super) fn new(shelf: &'a dyn Shelf, limits: Limits) -> Self {
        let (blobs, documents, added) = Default::default();
        Self { shelf, limits, blobs, documents, added }
    }

    /// Returns what stands for the manifest or index: itself, or the part of it that is here.
    pub(super) fn add(&mut self, digest: &Digest) -> Result<Descriptor, Diagnostic> {
        self.add_at(digest, 0)
    }

    /// The document as it lies on the shelf.
    pub(super) fn read(&self, digest: &Digest) -> Result<(Document, Vec<u8>), Diagnostic> {
        let size = usize::try_from(self.shelf.length(digest).unwrap_or(0)).unwrap_or(usize::MAX);
        self.limits.file_bytes.check(size).map_err(|error| error.context(digest))?;
        let mut bytes = Vec::new();
        self.shelf.content(digest)?.read_to_end(&mut bytes).map_err(Diagnostic::from_io)?;
        Ok((Document::parse(&bytes).map_err(|error| error.context(digest))?, bytes))
    }

    fn add_at(&mut self, digest: &Digest, depth: usize) -> Result<Descriptor, Diagnostic> {
        if let Some(known) = self.added.get(digest) {
            return Ok(known.clone());
        }
        self.limits.includes.check(depth).map_err(|error| error.context("its indexes"))?;
        let (document, mut bytes) = self.read(digest)?;
        let media_type = document.media_type().to_owned();
        match document {
            Document::Manifest(manifest) => {
                self.blobs.extend(manifest.blobs().map(|blob| (blob.digest.clone(), blob.clone())));
            }
            Document::Index(index) => {
                // Most registries refuse an index that points at what they do not have.
                let (shelf, mut manifests) = (self.shelf, Vec::new());
                for entry in index.manifests.iter().filter(|it| shelf.length(&it.digest).is_some())
                {
                    let Descriptor { digest, size, .. } = self.add_at(&entry.digest, depth + 1)?;
                    manifests.push(Descriptor { digest, size, ..entry.clone() });
                }
                if manifests != index.manifests {
                    let narrowed = serde_json::to_vec(&Index { manifests, ..index });
                    bytes = narrowed.map_err(|error| Diagnostic::from_io(error.into()))?;
                }
            }
        }
        let descriptor = Descriptor::new(&media_type, Digest::of(&bytes), bytes.len() as u64);
        self.documents.push((descriptor.clone(), bytes));
        self.added.insert(digest.clone(), descriptor.clone());
        Ok(descriptor)
    }
}

impl Shelf for Blobs {
    fn length(&self, blob: &Digest) -> Option<u64> {
        self.size(blob)
    }

    fn content(&self, blob: &Digest) -> Result<Box<dyn Read>, Diagnostic> {
        Ok(Box::new(self.open(blob)?))
    }
}

impl Shelf for Distribution {
    fn length(&self, blob: &Digest) -> Option<u64> {
        self.size(blob)
    }

    fn content(&self, blob: &Digest) -> Result<Box<dyn Read>, Diagnostic> {
        let size = self.size(blob).ok_or_else(|| {
            Diagnostic::error(format!("the folder lacks the blob {blob}"))
                .help("copy the whole folder again")
        })?;
        self.open(blob, size, 0).map_err(Diagnostic::from_io)
    }
}
