//! Lists the blobs, manifests and indexes that must be pushed for an image.

use std::collections::BTreeMap;
use std::io::Read;

use caulk_base::{Diagnostic, Limits};
use caulk_image::Digest;
use caulk_oci::{Blobs, Descriptor, Document, Index};

use crate::layout::Distribution;

/// The place that images are read from.
#[derive(Clone)]
pub(super) enum ImageSource {
    Store(Blobs),
    Folder(Distribution, Limits),
}

/// A manifest or an index, as it is sent.
#[derive(Clone)]
pub(super) struct Encoded {
    pub(super) descriptor: Descriptor,
    pub(super) bytes: Vec<u8>,
}

/// Whether an index keeps the platforms whose foreign layers are not at hand. docker's registry
/// refuses their manifests unless it is told otherwise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Foreign {
    Kept,
    LeftOut,
}

pub(super) struct Parts<'a> {
    pub(super) source: &'a ImageSource,
    pub(super) blobs: BTreeMap<Digest, Descriptor>,
    /// The manifests and indexes under the top, each after those that it refers to.
    pub(super) below: Vec<Encoded>,
    pub(super) top: Encoded,
}

impl<'a> Parts<'a> {
    /// An index loses the platforms that the source lacks, since most registries refuse an index
    /// that points at what they do not have.
    pub(super) fn of(
        source: &'a ImageSource,
        image: &Digest,
        foreign: Foreign,
    ) -> Result<Self, Diagnostic> {
        let (blobs, below, added) = Default::default();
        let mut collector = Collector { source, foreign, blobs, below, added };
        let top = collector.encode(image, 0)?;
        Ok(Self { source, blobs: collector.blobs, below: collector.below, top })
    }

    pub(super) fn digest(&self) -> &Digest {
        &self.top.descriptor.digest
    }
}

struct Collector<'a> {
    source: &'a ImageSource,
    foreign: Foreign,
    blobs: BTreeMap<Digest, Descriptor>,
    below: Vec<Encoded>,
    /// The descriptor that each document in `below` has in the registry.
    added: BTreeMap<Digest, Descriptor>,
}

impl Collector<'_> {
    fn encode(&mut self, digest: &Digest, depth: usize) -> Result<Encoded, Diagnostic> {
        let source = self.source;
        source.limits().includes.check(depth).map_err(|error| error.context("its indexes"))?;
        let (document, unchanged) = source.document(digest)?;
        let index = match document {
            Document::Manifest(manifest) => {
                let blobs = manifest.blobs().filter(|blob| !source.is_left_outside(blob));
                self.blobs.extend(blobs.map(|blob| (blob.digest.clone(), blob.clone())));
                return Ok(unchanged);
            }
            Document::Index(index) => index,
        };
        let mut entries: Vec<_> =
            index.manifests.iter().filter(|it| source.size(&it.digest).is_some()).collect();
        let stands_alone = |entry: &&Descriptor| !source.lacks_foreign_layer(&entry.digest);
        if self.foreign == Foreign::LeftOut && entries.iter().any(stands_alone) {
            entries.retain(stands_alone);
        }
        let mut manifests = Vec::new();
        for entry in entries {
            let Descriptor { digest, size, .. } = self.add(&entry.digest, depth + 1)?;
            manifests.push(Descriptor { digest, size, ..entry.clone() });
        }
        if manifests == index.manifests {
            return Ok(unchanged);
        }
        Encoded::json(&unchanged.descriptor.media_type, &Index { manifests, ..index })
    }

    fn add(&mut self, digest: &Digest, depth: usize) -> Result<Descriptor, Diagnostic> {
        if !self.added.contains_key(digest) {
            let document = self.encode(digest, depth)?;
            self.added.insert(digest.clone(), document.descriptor.clone());
            self.below.push(document);
        }
        Ok(self.added[digest].clone())
    }
}

impl Encoded {
    pub(super) fn new(media_type: &str, bytes: Vec<u8>) -> Self {
        let descriptor = Descriptor::new(media_type, Digest::of(&bytes), bytes.len() as u64);
        Self { descriptor, bytes }
    }

    pub(super) fn json(
        media_type: &str,
        value: &impl serde::Serialize,
    ) -> Result<Self, Diagnostic> {
        let bytes = serde_json::to_vec(value).map_err(|error| Diagnostic::from_io(error.into()))?;
        Ok(Self::new(media_type, bytes))
    }
}

impl ImageSource {
    /// Opens a blob. Reading a damaged blob fails before its end.
    pub(super) fn open(&self, blob: &Digest) -> Result<Box<dyn Read>, Diagnostic> {
        match self {
            Self::Store(blobs) => Ok(Box::new(blobs.open(blob)?)),
            Self::Folder(folder, _) => {
                let size = folder.size(blob).ok_or_else(|| {
                    Diagnostic::error(format!("the folder lacks the blob {blob}"))
                        .help("copy the whole folder again")
                })?;
                folder.open(blob, size, 0).map_err(Diagnostic::from_io)
            }
        }
    }

    /// The bytes of a manifest, a configuration or another small blob.
    pub(super) fn read(&self, blob: &Digest) -> Result<Vec<u8>, Diagnostic> {
        let size = usize::try_from(self.size(blob).unwrap_or(0)).unwrap_or(usize::MAX);
        self.limits().file_bytes.check(size).map_err(|error| error.context(blob))?;
        let mut bytes = Vec::new();
        self.open(blob)?.read_to_end(&mut bytes).map_err(Diagnostic::from_io)?;
        Ok(bytes)
    }

    /// Reads a manifest or an index unchanged.
    pub(super) fn document(&self, digest: &Digest) -> Result<(Document, Encoded), Diagnostic> {
        let bytes = self.read(digest)?;
        let document = Document::parse(&bytes).map_err(|error| error.context(digest))?;
        let encoded = Encoded::new(document.media_type(), bytes);
        Ok((document, encoded))
    }

    /// The digests that an index lists. A manifest has none, and neither has a document that cannot
    /// be read, which fails when it is sent.
    pub(super) fn entries(&self, digest: &Digest) -> Vec<Digest> {
        match self.document(digest) {
            Ok((Document::Index(index), _)) => {
                index.manifests.into_iter().map(|entry| entry.digest).collect()
            }
            _ => Vec::new(),
        }
    }

    fn lacks_foreign_layer(&self, digest: &Digest) -> bool {
        matches!(self.document(digest), Ok((Document::Manifest(manifest), _))
            if manifest.layers.iter().any(|layer| self.is_left_outside(layer)))
    }

    fn is_left_outside(&self, blob: &Descriptor) -> bool {
        blob.is_foreign() && self.size(&blob.digest).is_none()
    }

    fn size(&self, blob: &Digest) -> Option<u64> {
        match self {
            Self::Store(blobs) => blobs.size(blob),
            Self::Folder(folder, _) => folder.size(blob),
        }
    }

    fn limits(&self) -> &Limits {
        match self {
            Self::Store(blobs) => blobs.limits(),
            Self::Folder(_, limits) => limits,
        }
    }
}
