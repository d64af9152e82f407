//! Deletes what no name and no cluster needs.

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::path::Path;

use caulk_base::Diagnostic;
use caulk_image::Digest;

use super::lock::Lock;
use super::{Store, blob_folder, downloads};
use crate::{Descriptor, Document};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Freed {
    pub blobs: usize,
    pub bytes: u64,
}

impl Store {
    /// Deletes each blob that neither a name nor a `pinned` image leads to, and what unfinished
    /// pulls have kept.
    ///
    /// It waits until no transaction is open, and calls `waiting` first if there is one.
    pub fn prune(
        &self,
        pinned: &BTreeSet<Digest>,
        waiting: impl FnOnce(),
    ) -> Result<Freed, Diagnostic> {
        self.delete_unneeded(|_| true, pinned, waiting)
    }

    /// Like [`Self::prune`], but considers only the blobs of `images`.
    pub fn release<'a>(
        &self,
        images: impl IntoIterator<Item = &'a Digest>,
        pinned: &BTreeSet<Digest>,
        waiting: impl FnOnce(),
    ) -> Result<Freed, Diagnostic> {
        let mut blobs = BTreeSet::new();
        // A damaged image must be removable. The blobs that cannot be found from it are left for
        // `prune`.
        images.into_iter().for_each(|image| _ = self.collect(image, &mut blobs));
        self.delete_unneeded(|digest| blobs.contains(digest), pinned, waiting)
    }

    /// The blobs that a name or a `pinned` image leads to, as far as damage lets them be found.
    pub fn kept<'a>(
        &self,
        pinned: impl IntoIterator<Item = &'a Digest>,
    ) -> Result<BTreeSet<Digest>, Diagnostic> {
        let mut blobs = BTreeSet::new();
        self.named()?.iter().for_each(|(_, image)| _ = self.collect(&image.digest, &mut blobs));
        pinned.into_iter().for_each(|image| _ = self.collect(image, &mut blobs));
        Ok(blobs)
    }

    fn delete_unneeded(
        &self,
        is_candidate: impl Fn(&Digest) -> bool,
        pinned: &BTreeSet<Digest>,
        waiting: impl FnOnce(),
    ) -> Result<Freed, Diagnostic> {
        if !self.root.exists() {
            return Ok(Freed::default());
        }
        let _alone = match Lock::try_exclusive(&self.blobs_lock())? {
            Some(lock) => lock,
            None => {
                waiting();
                Lock::exclusive(&self.blobs_lock())?
            }
        };
        self.clear_staging()?;
        let needed = self.needed(pinned)?;
        let should_delete = |digest: &Digest| is_candidate(digest) && !needed.contains(digest);
        let blobs = sweep(&blob_folder(&self.root), should_delete).map_err(Diagnostic::from_io)?;
        let cached = sweep(&self.layer_cache(), should_delete).map_err(Diagnostic::from_io)?;
        let unfinished =
            sweep(&downloads::folder(&self.root), &is_candidate).map_err(Diagnostic::from_io)?;
        Ok(Freed { blobs: blobs.blobs, bytes: blobs.bytes + cached.bytes + unfinished.bytes })
    }

    fn needed(&self, pinned: &BTreeSet<Digest>) -> Result<BTreeSet<Digest>, Diagnostic> {
        let named = self.named()?.into_iter().map(|(name, image)| (name.to_string(), image.digest));
        let pinned = pinned.iter().map(|digest| (digest.short(), digest.clone()));
        let mut needed = BTreeSet::new();
        for (name, image) in
            named.chain(pinned).filter(|(_, image)| self.blobs.size(image).is_some())
        {
            self.collect(&image, &mut needed)
                .map_err(|error| error.context(name).help("load that image again, or remove it"))?;
        }
        Ok(needed)
    }

    /// Adds the blobs of an image to `blobs`. Unlike a closure, this accepts an image that has lost
    /// a layer, since the rest of it must stay.
    fn collect(&self, image: &Digest, blobs: &mut BTreeSet<Digest>) -> Result<(), Diagnostic> {
        blobs.insert(image.clone());
        let visit = |descriptor: &Descriptor, document: &Document| {
            blobs.insert(descriptor.digest.clone());
            if let Document::Manifest(manifest) = document {
                blobs.extend(manifest.blobs().map(|blob| blob.digest.clone()));
            }
            Ok(())
        };
        self.blobs.walk(image, |_| true, visit)
    }
}

/// Deletes the files in `folder` that are named after a digest for which `should_delete` is true.
fn sweep(folder: &Path, should_delete: impl Fn(&Digest) -> bool) -> io::Result<Freed> {
    let mut freed = Freed::default();
    let files = match fs_err::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(freed),
        files => files?,
    };
    for file in files {
        let path = file?.path();
        let digest = path.file_stem().and_then(|stem| Digest::from_hex(stem.to_str()?));
        if digest.is_some_and(|digest| should_delete(&digest)) {
            freed.bytes += fs_err::metadata(&path)?.len();
            freed.blobs += 1;
            fs_err::remove_file(path)?;
        }
    }
    Ok(freed)
}
