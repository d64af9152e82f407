//! Brings images into the store under their names.

use caulk_base::{Code, Diagnostic};
use caulk_image::{Digest, Platform, Reference};
use caulk_oci::archive::check_on_arrival;
use caulk_oci::{Document, Store};

use super::{OnProgress, Registries, RemoteName, Repository, Selection};

impl Registries {
    /// Returns the stored image `name`, after pulling whichever of `platforms` the store lacks.
    pub fn obtain(
        &self,
        store: &Store,
        name: &RemoteName,
        platforms: &[Platform],
        progress: OnProgress<'_>,
    ) -> Result<Digest, Diagnostic> {
        let reference = &name.reference;
        let stored = store.resolve(&name.reference)?;
        let suits = |digest| platforms.iter().try_for_each(|it| store.image(digest, it).map(drop));
        match stored.as_ref().map(|digest| (digest, suits(digest))) {
            Some((digest, Ok(()))) => return Ok(digest.clone()),
            Some((digest, Err(error))) if !self.can_locate(name) || is_whole(store, digest)? => {
                return Err(error.context(name));
            }
            None if !self.can_locate(name) => return Err(store.not_found(reference)),
            _ => {}
        }
        // Further platforms of a stored image are pulled by digest, since its tag may now name
        // another image.
        let pinned = stored.as_ref().or(reference.digest());
        let selection = Selection::Platforms(platforms);
        self.to_pull(name)
            .and_then(|mut repository| {
                // These are cluster images, and nothing would take their signatures further.
                repository.skips_signatures = true;
                repository.pull_pinned(store, reference, pinned, selection, progress)
            })
            .map_err(|error| error.context(format!("cannot pull {name}")))
    }
}

impl Repository {
    /// Pulls an image, checks it, and gives it `name`. Its signatures get the names that they have in
    /// the registry. If that fails, the store's images are as they were, and the next pull
    /// continues this one's downloads.
    pub fn pull(
        &self,
        store: &Store,
        name: &Reference,
        selection: Selection<'_>,
        progress: OnProgress<'_>,
    ) -> Result<Digest, Diagnostic> {
        self.pull_pinned(store, name, name.digest(), selection, progress)
    }

    fn pull_pinned(
        &self,
        store: &Store,
        name: &Reference,
        pinned: Option<&Digest>,
        selection: Selection<'_>,
        progress: OnProgress<'_>,
    ) -> Result<Digest, Diagnostic> {
        self.stage_and_commit(store, name, pinned, selection, progress).inspect_err(|error| {
            // A disk that stayed full would stop every other command, and other programs too.
            if error.code == Code::DiskFull {
                store.discard_downloads(|_| true);
            }
        })
    }

    fn stage_and_commit(
        &self,
        store: &Store,
        name: &Reference,
        pinned: Option<&Digest>,
        selection: Selection<'_>,
        progress: OnProgress<'_>,
    ) -> Result<Digest, Diagnostic> {
        let mut transaction = store.begin_resumable()?;
        let digest =
            self.stage(name.tag().unwrap_or_default(), pinned, selection, &transaction, progress)?;
        if let Selection::Platforms(platforms) = selection {
            platforms.iter().try_for_each(|it| transaction.blobs().image(&digest, it).map(drop))?;
        }
        check_on_arrival(transaction.blobs(), &digest).inspect_err(|_| {
            // No later pull would take this image.
            let blobs = transaction.blobs().closure(&digest).unwrap_or_default();
            store.discard_downloads(|kept| blobs.iter().any(|blob| blob.digest == *kept));
        })?;
        let find = |subject: &Digest| self.stage_signatures_of(subject, &transaction);
        for signature in transaction.blobs().signatures(&digest, find)? {
            transaction.set_name(&signature.name_beside(name)?, &signature.digest);
        }
        transaction.set_name(name, &digest);
        transaction.commit().map(|()| digest)
    }
}

/// Whether the store has every platform that the image was made for.
fn is_whole(store: &Store, image: &Digest) -> Result<bool, Diagnostic> {
    Ok(match store.blobs().document(image)?.1 {
        Document::Manifest(_) => true,
        Document::Index(index) => {
            index.manifests.iter().all(|it| store.blobs().size(&it.digest).is_some())
        }
    })
}
