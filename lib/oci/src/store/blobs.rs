//! Reads content by its digest, and follows manifests and indexes to what they need.

use std::collections::BTreeSet;
use std::io::{ErrorKind, Read};
use std::path::PathBuf;
use std::time::SystemTime;

use caulk_base::{Diagnostic, Limits};
use caulk_image::Digest;
use serde::de::DeserializeOwned;

use crate::format::from_json;
use crate::{Descriptor, Document, Verified};

/// The blobs of a store, or those that a transaction sees: its own and the store's.
#[derive(Clone, Debug)]
pub struct Blobs {
    folders: Vec<PathBuf>,
    limits: Limits,
}

impl Blobs {
    pub(super) fn new(folder: PathBuf, limits: Limits) -> Self {
        Self { folders: vec![folder], limits }
    }

    pub(super) fn with_staging(&self, staging: PathBuf) -> Self {
        Self { folders: [&[staging], &self.folders[..]].concat(), limits: self.limits }
    }

    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// Returns `None` if the blob is not present.
    pub fn size(&self, digest: &Digest) -> Option<u64> {
        self.paths(digest).find_map(|path| path.metadata().ok()).map(|metadata| metadata.len())
    }

    /// Whether this is a foreign layer that is not present.
    pub fn is_left_outside(&self, layer: &Descriptor) -> bool {
        layer.is_foreign() && !self.has(layer)
    }

    /// When a build, a pull or a load last wrote this blob.
    pub(super) fn arrival(&self, digest: &Digest) -> Option<SystemTime> {
        self.paths(digest).find_map(|path| path.metadata().ok())?.modified().ok()
    }

    /// Opens a blob as a stream that fails before its last byte if the blob is damaged.
    pub fn open(&self, digest: &Digest) -> Result<Verified<fs_err::File>, Diagnostic> {
        let file = self.open_unverified(digest)?;
        let size = file.metadata().map_err(Diagnostic::from_io)?.len();
        Ok(Verified::new(file, digest.clone(), size))
    }

    /// Opens a blob without verifying it, for reading a part that the caller checks in another way.
    pub fn open_unverified(&self, digest: &Digest) -> Result<fs_err::File, Diagnostic> {
        for path in self.paths(digest) {
            match fs_err::File::open(path) {
                Err(error) if error.kind() == ErrorKind::NotFound => {}
                result => return result.map_err(Diagnostic::from_io),
            }
        }
        Err(missing(digest))
    }

    /// The bytes of a manifest, a configuration or another small blob.
    pub fn read(&self, digest: &Digest) -> Result<Vec<u8>, Diagnostic> {
        let size = usize::try_from(self.size(digest).unwrap_or(0)).unwrap_or(usize::MAX);
        self.limits.file_bytes.check(size).map_err(|error| error.context(digest))?;
        let mut bytes = Vec::with_capacity(size);
        self.open(digest)?.read_to_end(&mut bytes).map_err(Diagnostic::from_io)?;
        Ok(bytes)
    }

    /// Parses a blob as JSON. `what` names the blob in an error.
    pub fn json<T: DeserializeOwned>(&self, what: &str, digest: &Digest) -> Result<T, Diagnostic> {
        from_json(what, &self.read(digest)?)
    }

    pub fn document(&self, digest: &Digest) -> Result<(Descriptor, Document), Diagnostic> {
        let bytes = self.read(digest)?;
        let document = Document::parse(&bytes).map_err(|error| error.context(digest))?;
        Ok((Descriptor::new(document.media_type(), digest.clone(), bytes.len() as u64), document))
    }

    /// Every blob that the manifest or index needs, once each, starting with itself. It fails if
    /// one is missing.
    ///
    /// An index may lack some of its platforms, but not all, and none of its container images. A
    /// manifest may lack its foreign layers.
    pub fn closure(&self, digest: &Digest) -> Result<Vec<Descriptor>, Diagnostic> {
        let mut closure = Vec::new();
        self.walk(
            digest,
            |_| true,
            |descriptor, document| {
                closure.push(descriptor.clone());
                match document {
                    Document::Manifest(manifest) => {
                        let needed = || manifest.blobs().filter(|it| !self.is_left_outside(it));
                        closure.extend(needed().cloned());
                        needed().try_for_each(|blob| self.require(blob))
                    }
                    Document::Index(index) => self.require_entries(&index.manifests),
                }
            },
        )?;
        let mut seen = BTreeSet::new();
        closure.retain(|descriptor| seen.insert(descriptor.digest.clone()));
        Ok(closure)
    }

    /// The manifests and indexes in the closure of `digest`.
    pub fn documents(&self, digest: &Digest) -> Result<BTreeSet<Digest>, Diagnostic> {
        let mut documents = BTreeSet::new();
        let note = |descriptor: &Descriptor, _: &Document| {
            documents.insert(descriptor.digest.clone());
            Ok(())
        };
        self.walk(digest, |_| true, note)?;
        Ok(documents)
    }

    /// Visits the document, and those under it that are here and that `follow` accepts, once each.
    pub(crate) fn walk(
        &self,
        digest: &Digest,
        follow: impl Fn(&Descriptor) -> bool,
        mut visit: impl FnMut(&Descriptor, &Document) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        let mut pending = vec![digest.clone()];
        let mut seen = BTreeSet::new();
        while let Some(digest) = pending.pop() {
            if !seen.insert(digest.clone()) {
                continue;
            }
            let (descriptor, document) = self.document(&digest)?;
            visit(&descriptor, &document)?;
            if let Document::Index(index) = document {
                let entries = index.manifests.into_iter().rev();
                let entries = entries.filter(|entry| follow(entry) && self.has(entry));
                pending.extend(entries.map(|entry| entry.digest));
            }
        }
        Ok(())
    }

    fn require_entries(&self, entries: &[Descriptor]) -> Result<(), Diagnostic> {
        let mut needed = entries.iter().filter(|e| self.has(e) || e.is_carried());
        needed.try_for_each(|entry| self.require(entry))?;
        let platforms = || entries.iter().filter(|entry| !entry.is_attachment());
        match platforms().next() {
            Some(first) if !platforms().any(|entry| self.has(entry)) => Err(missing(&first.digest)),
            _ => Ok(()),
        }
    }

    fn require(&self, blob: &Descriptor) -> Result<(), Diagnostic> {
        match self.size(&blob.digest) {
            None => Err(missing(&blob.digest)),
            Some(size) if size == blob.size => Ok(()),
            Some(size) => Err(Diagnostic::error(format!(
                "{} is damaged: it has {size} bytes, and should have {}",
                blob.digest, blob.size
            ))),
        }
    }

    fn has(&self, blob: &Descriptor) -> bool {
        self.size(&blob.digest).is_some()
    }

    fn paths(&self, digest: &Digest) -> impl Iterator<Item = PathBuf> {
        self.folders.iter().map(|folder| folder.join(digest.hex()))
    }
}

fn missing(digest: &Digest) -> Diagnostic {
    Diagnostic::error(format!("the blob {digest} is missing"))
        .help("get the whole image again, from where it was built")
}
