//! Lists the blobs, manifests and indexes that must be pushed for a set of images.

use std::collections::BTreeMap;
use std::io::Read;

use caulk_base::{Diagnostic, Limits};
use caulk_image::Digest;
use caulk_oci::{Blobs, Descriptor, Document, Index};

use crate::layout::Distribution;

/// The place that images are read from: the store, or a registry's folder.
pub(super) trait ImageSource: Sync {
    fn length(&self, blob: &Digest) -> Option<u64>;

    /// Opens a blob. Reading a damaged blob fails before its end.
    fn content(&self, blob: &Digest) -> Result<Box<dyn Read>, Diagnostic>;
}

pub(super) struct Parts<'a> {
    pub(super) image_source: &'a dyn ImageSource,
    limits: Limits,
    pub(super) blobs: BTreeMap<Digest, Descriptor>,
    /// The manifests and indexes with their bytes, each after those that it refers to.
    pub(super) documents: Vec<(Descriptor, Vec<u8>)>,
    /// The descriptor that each added document has in the registry.
    added: BTreeMap<Digest, Descriptor>,
}

impl<'a> Parts<'a> {
    pub(super) fn new(image_source: &'a dyn ImageSource, limits: Limits) -> Self {
        let (blobs, documents, added) = Default::default();
        Self { image_source, limits, blobs, documents, added }
    }

    /// Adds a manifest or an index, and returns its descriptor. An index loses the platforms that
    /// are not available.
    pub(super) fn add(&mut self, digest: &Digest) -> Result<Descriptor, Diagnostic> {
        self.add_at(digest, 0)
    }

    /// Reads a manifest or an index unchanged.
    pub(super) fn read(&self, digest: &Digest) -> Result<(Document, Vec<u8>), Diagnostic> {
        let size =
            usize::try_from(self.image_source.length(digest).unwrap_or(0)).unwrap_or(usize::MAX);
        self.limits.file_bytes.check(size).map_err(|error| error.context(digest))?;
        let mut bytes = Vec::new();
        self.image_source.content(digest)?.read_to_end(&mut bytes).map_err(Diagnostic::from_io)?;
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
                let image_source = self.image_source;
                let mut manifests = Vec::new();
                for entry in
                    index.manifests.iter().filter(|it| image_source.length(&it.digest).is_some())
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

impl ImageSource for Blobs {
    fn length(&self, blob: &Digest) -> Option<u64> {
        self.size(blob)
    }

    fn content(&self, blob: &Digest) -> Result<Box<dyn Read>, Diagnostic> {
        Ok(Box::new(self.open(blob)?))
    }
}

impl ImageSource for Distribution {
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
