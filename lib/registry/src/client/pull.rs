//! Stages an image from a registry, byte for byte.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use caulk_base::Diagnostic;
use caulk_image::{Digest, Platform};
use caulk_oci::{Descriptor, Document, Index, Transaction};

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
    /// Stages what the store lacks, and returns the digest of the image. `pinned` wins over `tag`.
    pub fn stage(
        &self,
        tag: &str,
        pinned: Option<&Digest>,
        selection: Selection<'_>,
        transaction: &Transaction,
        progress: OnProgress<'_>,
    ) -> Result<Digest, Diagnostic> {
        let top = self.document(tag, pinned)?;
        let digest = transaction.put("", &top[..])?.digest;
        let mut blobs = self.stage_documents(&digest, selection, transaction)?;
        blobs.retain(|blob| transaction.blobs().size(&blob.digest) != Some(blob.size));
        progress(Progress::Planned(
            blobs.iter().fold(0, |sum, blob| blob.size.saturating_add(sum)),
        ));
        parallel::for_each(&blobs, |blob| {
            let mut writer = transaction.writer()?;
            self.download(blob, Counted { output: &mut writer, progress })?;
            writer.finish_as(&blob.digest).map(drop)
        })?;
        transaction.blobs().closure(&digest)?;
        Ok(digest)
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
                    let containers =
                        staged.container_images(&digest)?.into_iter().map(|it| it.digest);
                    let entries =
                        selection.entries(&index)?.into_iter().map(|it| it.digest.clone());
                    let below = entries.chain(containers);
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
