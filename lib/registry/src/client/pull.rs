//! Stages an image from a registry, byte for byte.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use caulk_base::Diagnostic;
use caulk_image::{Digest, Platform, Reference};
use caulk_oci::{Descriptor, Document, Index, Signature, Transaction};

use super::{OnProgress, Progress, Repository, parallel};

/// Which platforms of an index to pull. Attached container images are always pulled.
#[derive(Clone, Copy, Debug)]
pub enum Selection<'a> {
    Everything,
    /// This machine's platform, or the only one that the image has.
    Usual,
    Platforms(&'a [Platform]),
}

impl Repository {
    /// Stages a container image for `platforms`, and returns its digest and its signatures.
    ///
    /// An index that is pinned or signed is staged with all its platforms. Its digest must last, and
    /// most registries take no index without them.
    pub fn stage_container(
        &self,
        name: &Reference,
        platforms: &[Platform],
        transaction: &Transaction,
        progress: OnProgress<'_>,
    ) -> Result<(Digest, Vec<Signature>), Diagnostic> {
        let top = self.document(name.tag().unwrap_or_default(), name.digest())?;
        let digest = transaction.put("", &top[..])?.digest;
        let of_top = self.stage_signatures_of(&digest, transaction)?;
        let keeps_digest = name.digest().is_some() || !of_top.is_empty();
        let selection =
            if keeps_digest { Selection::Everything } else { Selection::Platforms(platforms) };
        self.stage_digest(&digest, selection, transaction, progress)?;
        let signatures = transaction.blobs().signatures(&digest, |subject| {
            if *subject == digest {
                Ok(of_top.clone())
            } else {
                self.stage_signatures_of(subject, transaction)
            }
        })?;
        Ok((digest, signatures))
    }

    /// Stages what the store lacks, and returns the digest of the image. `pinned` wins over `tag`.
    pub(super) fn stage(
        &self,
        tag: &str,
        pinned: Option<&Digest>,
        selection: Selection<'_>,
        transaction: &Transaction,
        progress: OnProgress<'_>,
    ) -> Result<Digest, Diagnostic> {
        let top = self.document(tag, pinned)?;
        let digest = transaction.put("", &top[..])?.digest;
        self.stage_digest(&digest, selection, transaction, progress).map(|()| digest)
    }

    pub(super) fn stage_digest(
        &self,
        digest: &Digest,
        selection: Selection<'_>,
        transaction: &Transaction,
        progress: OnProgress<'_>,
    ) -> Result<(), Diagnostic> {
        let mut blobs = Vec::new();
        for blob in self.stage_documents(digest, selection, transaction)? {
            // The URLs of a foreign layer are never followed, since the user has not named their hosts.
            if transaction.blobs().size(&blob.digest) != Some(blob.size)
                && (!blob.is_foreign() || self.has_blob(&blob.digest)?)
            {
                blobs.push(blob);
            }
        }
        progress(Progress::Planned(
            blobs.iter().fold(0, |sum, blob| blob.size.saturating_add(sum)),
        ));
        parallel::for_each(&blobs, |blob| self.stage_blob(blob, transaction, progress))?;
        transaction.blobs().closure(digest).map(drop)
    }

    /// Asks only for the bytes that no earlier pull has left.
    fn stage_blob(
        &self,
        blob: &Descriptor,
        transaction: &Transaction,
        progress: OnProgress<'_>,
    ) -> Result<(), Diagnostic> {
        let Some(mut download) = transaction.download(blob)? else {
            progress(Progress::Moved(blob.size));
            return Ok(());
        };
        let found = download.size();
        progress(Progress::Moved(found.min(blob.size)));
        if found < blob.size {
            self.download_from(found, blob, Counted { output: &mut download, progress })?;
        }
        // The damage may be in what was found, as after a power cut.
        if found > 0 && download.is_damaged() {
            download.restart()?;
            progress(Progress::Planned(blob.size));
            self.download(blob, Counted { output: &mut download, progress })?;
        }
        download.finish()
    }

    /// Stages the manifests and indexes under `top`, and lists the blobs that they need.
    fn stage_documents(
        &self,
        top: &Digest,
        selection: Selection<'_>,
        transaction: &Transaction,
    ) -> Result<Vec<Descriptor>, Diagnostic> {
        let staged = transaction.blobs();
        let mut blobs = BTreeMap::new();
        let mut seen = BTreeSet::new();
        let mut pending = vec![(top.clone(), selection, 0)];
        while let Some((digest, selection, depth)) = pending.pop() {
            staged.limits().includes.check(depth).map_err(|error| error.context("its indexes"))?;
            if !seen.insert(digest.clone()) {
                continue;
            }
            if staged.size(&digest).is_none() {
                transaction.put("", &self.document("", Some(&digest))?[..])?;
            }
            match staged.document(&digest)?.1 {
                Document::Manifest(manifest) => {
                    blobs.extend(manifest.blobs().map(|blob| (blob.digest.clone(), blob.clone())));
                }
                Document::Index(index) => {
                    let carried = index.manifests.iter().filter(|it| it.is_carried());
                    let below = selection.entries(&index)?.into_iter().chain(carried);
                    let below = below.map(|entry| entry.digest.clone());
                    pending.extend(below.map(|digest| (digest, Selection::Everything, depth + 1)));
                }
            }
        }
        Ok(blobs.into_values().collect())
    }
}

impl Selection<'_> {
    fn entries(self, index: &Index) -> Result<Vec<&Descriptor>, Diagnostic> {
        let wanted = match self {
            Self::Everything => return Ok(index.manifests.iter().collect()),
            Self::Usual => &[Platform::native()],
            Self::Platforms(platforms) => platforms,
        };
        let images: Vec<_> = index.manifests.iter().filter(|it| !it.is_attachment()).collect();
        let platform = |entry: &Descriptor| entry.platform.as_ref().map(|fields| fields.platform());
        // Only an image's configuration can tell whether it fits, since it may be for any platform.
        if images.len() == 1 || images.iter().any(|entry| entry.platform.is_none()) {
            return Ok(images);
        }
        let best = |host: &Platform| {
            let runs = |it: &Platform| {
                (it.os(), it.architecture()) == (host.os(), host.architecture()) && it <= host
            };
            let suitable = images.iter().rev().filter(|it| platform(it).as_ref().is_some_and(runs));
            suitable.max_by_key(|entry| platform(entry)).copied().ok_or_else(|| {
                let has: Vec<_> =
                    images.iter().filter_map(|it| Some(platform(it)?.to_string())).collect();
                Diagnostic::error(format!("the image is for {}, not for {host}", has.join(", ")))
                    .help("choose among those with --platform")
            })
        };
        wanted.iter().map(best).collect()
    }
}

struct Counted<'a, W> {
    output: W,
    progress: OnProgress<'a>,
}

impl<W: Write> Write for Counted<'_, W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.output.write(bytes).inspect(|&count| (self.progress)(Progress::Moved(count as u64)))
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
