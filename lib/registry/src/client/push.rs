//! Sends an image to a registry: its blobs, then each manifest, and the name last.

use std::collections::BTreeMap;
use std::io::{self, Read};

use caulk_base::Diagnostic;
use caulk_image::{Digest, Reference};
use caulk_oci::{Descriptor, Document, Index, Transaction};

use super::{OnProgress, Progress, Repository, parallel};

impl Repository {
    /// Returns the digest that `name` has in the registry. It is `image`, unless an index had to
    /// lose the platforms that the store lacks, which is written into `scratch`.
    pub fn push(
        &self,
        image: &Digest,
        name: &Reference,
        scratch: &Transaction,
        progress: OnProgress<'_>,
    ) -> Result<Digest, Diagnostic> {
        let stored = scratch.blobs();
        stored.closure(image)?;
        let mut parts = Parts::default();
        let top = parts.add(image, scratch, 0)?;
        if let Some(pinned) = name.digest().filter(|&pinned| *pinned != top.digest) {
            return Err(Diagnostic::error(format!(
                "its digest would be {}, not {pinned}",
                top.digest
            ))
            .help("give the destination a tag, or pull it with --all-platforms first"));
        }
        let blobs: Vec<_> = parts.blobs.into_values().collect();
        progress(Progress::Planned(blobs.iter().map(|blob| blob.size).sum()));
        parallel::for_each(&blobs, |blob| {
            if self.has_blob(&blob.digest)? {
                progress(Progress::Moved(blob.size));
                return Ok(());
            }
            self.upload(blob, &|| {
                Ok(Box::new(Counted { input: stored.open(&blob.digest)?, progress }))
            })
        })?;
        for document in &parts.documents {
            let tag = name.tag().filter(|_| document.digest == top.digest);
            let name = tag.map_or_else(|| document.digest.to_string(), str::to_owned);
            self.put_document(&name, document, &stored.read(&document.digest)?)?;
        }
        Ok(top.digest)
    }
}

#[derive(Default)]
struct Parts {
    blobs: BTreeMap<Digest, Descriptor>,
    /// Each after those that it points to.
    documents: Vec<Descriptor>,
    /// What stands for each document in the registry.
    added: BTreeMap<Digest, Descriptor>,
}

impl Parts {
    fn add(
        &mut self,
        digest: &Digest,
        scratch: &Transaction,
        depth: usize,
    ) -> Result<Descriptor, Diagnostic> {
        if let Some(known) = self.added.get(digest) {
            return Ok(known.clone());
        }
        scratch
            .blobs()
            .limits()
            .includes
            .check(depth)
            .map_err(|error| error.context("its indexes"))?;
        let (mut descriptor, document) = scratch.blobs().document(digest)?;
        match document {
            Document::Manifest(manifest) => {
                self.blobs.extend(manifest.blobs().map(|blob| (blob.digest.clone(), blob.clone())));
            }
            Document::Index(index) => {
                // Registries refuse an index that points at what they do not have.
                let mut manifests = Vec::new();
                for entry in
                    index.manifests.iter().filter(|it| scratch.blobs().size(&it.digest).is_some())
                {
                    let Descriptor { digest, size, .. } =
                        self.add(&entry.digest, scratch, depth + 1)?;
                    manifests.push(Descriptor { digest, size, ..entry.clone() });
                }
                if manifests != index.manifests {
                    descriptor =
                        scratch.put_json(&descriptor.media_type, &Index { manifests, ..index })?;
                }
            }
        }
        self.documents.push(descriptor.clone());
        self.added.insert(digest.clone(), descriptor.clone());
        Ok(descriptor)
    }
}

struct Counted<'a, R> {
    input: R,
    progress: OnProgress<'a>,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.input.read(buffer).inspect(|&count| (self.progress)(Progress::Moved(count as u64)))
    }
}
