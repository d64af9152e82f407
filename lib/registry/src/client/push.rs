//! Sends an image to a registry: its blobs, then each manifest, and the name last.

use std::io::{self, Read};

use caulk_base::Diagnostic;
use caulk_image::{Digest, Reference};
use caulk_oci::Blobs;

use super::parts::Parts;
use super::{OnProgress, Progress, Repository, parallel};

impl Repository {
    /// Returns the digest that `name` has in the registry. It is `image`, unless an index had to
    /// lose the platforms that the store lacks.
    pub fn push(
        &self,
        image: &Digest,
        name: &Reference,
        stored: &Blobs,
        progress: OnProgress<'_>,
    ) -> Result<Digest, Diagnostic> {
        stored.closure(image)?;
        let mut parts = Parts::new(stored, *stored.limits());
        let top = parts.add(image)?;
        if let Some(pinned) = name.digest().filter(|&pinned| *pinned != top.digest) {
            return Err(Diagnostic::error(format!(
                "its digest would be {}, not {pinned}",
                top.digest
            ))
            .help("give the destination a tag, or pull it with --all-platforms first"));
        }
        self.push_blobs(&parts, progress)?;
        for (document, bytes) in &parts.documents {
            let tag = name.tag().filter(|_| document.digest == top.digest);
            let name = tag.map_or_else(|| document.digest.to_string(), str::to_owned);
            self.put_document(&name, document, bytes)?;
        }
        Ok(top.digest)
    }

    /// Pushes the blobs that the registry lacks.
    pub(super) fn push_blobs(
        &self,
        parts: &Parts<'_>,
        progress: OnProgress<'_>,
    ) -> Result<(), Diagnostic> {
        let blobs: Vec<_> = parts.blobs.values().collect();
        progress(Progress::Planned(blobs.iter().map(|blob| blob.size).sum()));
        parallel::for_each(&blobs, |blob| {
            if self.has_blob(&blob.digest)? {
                progress(Progress::Moved(blob.size));
                return Ok(());
            }
            self.upload(blob, &|| {
                Ok(Box::new(Counted { input: parts.image_source.content(&blob.digest)?, progress }))
            })
        })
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
