//! Sends an image to a registry: its blobs, then each manifest, and the name last.

use std::io::{self, Read};

use caulk_base::Diagnostic;
use caulk_image::{Digest, Reference};
use caulk_oci::{Signature, Transaction};

use super::parts::{Foreign, ImageSource, Parts};
use super::tags::{Spared, Tagged};
use super::{OnProgress, Progress, Repository, parallel};

/// An image that can be pushed: one of the store's, or a container image that one of those carries.
#[derive(Clone)]
pub struct Pushable {
    pub(super) source: ImageSource,
    pub digest: Digest,
    pub signatures: Vec<Signature>,
}

#[derive(Debug)]
pub struct Pushed {
    /// The digest that the name has in the registry.
    pub digest: Digest,
    /// Says why that is not the image's own, if it is not.
    pub warning: Option<Diagnostic>,
}

impl Pushable {
    /// An image of the store, with the signatures that were pulled with it.
    pub fn stored(
        transaction: &Transaction,
        name: Option<&Reference>,
        image: &Digest,
    ) -> Result<Self, Diagnostic> {
        transaction.blobs().closure(image)?;
        let signatures = transaction.named_signatures(name, image)?;
        let source = ImageSource::Store(transaction.blobs().clone());
        Ok(Self { source, digest: image.clone(), signatures })
    }

    pub fn media_type(&self) -> Result<String, Diagnostic> {
        Ok(self.source.document(&self.digest)?.1.descriptor.media_type)
    }
}

impl Repository {
    /// Pushes an image with its signatures. With `may_narrow`, it replaces a tag that has more
    /// platforms.
    pub fn push(
        &self,
        image: &Pushable,
        name: &Reference,
        may_narrow: bool,
        progress: OnProgress<'_>,
    ) -> Result<Pushed, Diagnostic> {
        let send = |parts: &Parts<'_>| {
            if let Some(pinned) = name.digest().filter(|&pinned| pinned != parts.digest()) {
                let other = format!("its digest would be {}, not {pinned}", parts.digest());
                return Err(Diagnostic::error(other)
                    .help("give the destination a tag, or pull it with --all-platforms first"));
            }
            self.push_blobs(parts, progress)?;
            let mut below = parts.below.iter();
            below.try_for_each(|it| self.put_document(&it.descriptor.digest.to_string(), it))
        };
        let mut parts = Parts::of(&image.source, &image.digest, Foreign::Kept)?;
        let without_foreign = Parts::of(&image.source, &image.digest, Foreign::LeftOut)?;
        let mut why_narrowed = "the store has only a part of it".to_owned();
        if without_foreign.digest() == parts.digest() || name.digest().is_some() {
            send(&parts)?;
        } else {
            send(&without_foreign)?;
            if let Err(refusal) = send(&parts) {
                why_narrowed = format!("its foreign layers were refused: {}", refusal.message);
                parts = without_foreign;
            }
        }

        let spared = if may_narrow { Spared::Nothing } else { Spared::SeveralPlatforms };
        let tagged = name.tag().map(|tag| self.image_for_tag(tag, &parts, spared)).transpose()?;
        if !matches!(tagged, Some(Tagged::Ours)) {
            self.put_document(&parts.digest().to_string(), &parts.top)?;
        }
        let tagged = tagged.unwrap_or(Tagged::Ours);
        if let Some((tag, document)) = name.tag().zip(tagged.document(&parts)) {
            self.put_document(tag, document)?;
        }
        image.signatures.iter().try_for_each(|it| self.push_signature(&image.source, it))?;

        let digest = tagged.digest(&parts).clone();
        let warning = match tagged {
            _ if digest == image.digest => None,
            Tagged::Ours => Some(
                Diagnostic::warning(format!("{name} has a new digest, since {why_narrowed}"))
                    .help("an image keeps its digest only with all its platforms: see `pull --all-platforms`"),
            ),
            Tagged::Theirs(_) => Some(Diagnostic::note(format!(
                "{name} holds this image already, among others, and stays as it is"
            ))),
            Tagged::Joined(joined) => Some(joined.warning(name)),
        };
        Ok(Pushed { digest, warning })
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
                Ok(Box::new(Counted { input: parts.source.open(&blob.digest)?, progress }))
            })
        })
    }

    /// Pushes whatever the registry lacks of the blobs and documents under the top.
    pub(super) fn ensure_below(
        &self,
        parts: &Parts<'_>,
        progress: OnProgress<'_>,
    ) -> Result<(), Diagnostic> {
        self.push_blobs(parts, progress)?;
        let mut below = parts.below.iter();
        below.try_for_each(|it| self.ensure_document(&it.descriptor.digest.to_string(), it))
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
