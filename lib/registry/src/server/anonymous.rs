//! The rule for pushes without a login: they may add names, but not replace an image that was
//! there.

use std::collections::BTreeMap;
use std::sync::Mutex;

use caulk_image::{Digest, Reference};
use caulk_oci::{ContainerImage, Transaction};

use super::failure::Failure;
use super::served::{SearchDepth, ServedImages};
use crate::layout::Distribution;
use crate::lock;

/// The names that anonymous clients have pushed since the server started. They may push those
/// again.
#[derive(Default)]
pub(super) struct AnonymousPushes(Mutex<BTreeMap<Reference, Digest>>);

impl AnonymousPushes {
    /// Commits a push of `digest` as `name`, unless that would replace or hide one of the
    /// operator's images.
    pub(super) fn commit(
        &self,
        served: &ServedImages,
        name: &Reference,
        digest: &Digest,
        mut transaction: Transaction,
    ) -> Result<(), Failure> {
        let mut own = lock(&self.0);
        let before = served.store.resolve(name)?;
        if before.as_ref() != Some(digest) {
            let view = served.view(SearchDepth::InsideImages)?;
            let operators = view.catalog_of(&served.store, |name, it| own.get(name) != Some(it));
            let mut brought = names_inside(&transaction, digest);
            brought.push((name.clone(), digest.clone()));
            if let Some((taken, _)) = brought.iter().find(|(name, it)| operators.clashes(name, it))
            {
                let message = format!(
                    "{taken} is another image here, and a push with no login cannot replace it: \
                     push under another tag, or serve with --htpasswd or --username"
                );
                return Err(Failure::new(403, "DENIED", message));
            }
        }
        // The operator may be building or loading that name at this moment.
        transaction.expect_name(name, before.clone());
        transaction.commit()?;
        if before.as_ref() != Some(digest) {
            own.insert(name.clone(), digest.clone());
        }
        Ok(())
    }
}

/// The server also offers an image's container images, and those in its `registry/` folder.
fn names_inside(transaction: &Transaction, digest: &Digest) -> Vec<(Reference, Digest)> {
    let blobs = transaction.blobs();
    let containers = blobs.container_images(digest).unwrap_or_default();
    let platforms = blobs.images(digest).unwrap_or_default();
    let folders =
        platforms.iter().filter_map(|it| Distribution::in_image(transaction.tree(it).ok()?));
    let in_folders = folders.flat_map(|folder| folder.names());
    (containers.iter().flat_map(ContainerImage::served_names).flatten())
        .chain(in_folders.filter_map(|(name, digest)| Some((name.parse().ok()?, digest))))
        .collect()
}
