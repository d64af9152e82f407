//! What a client with no login may push: new names, and never another image under a name in use.

use std::collections::BTreeMap;
use std::sync::Mutex;

use caulk_image::{Digest, Reference};
use caulk_oci::Transaction;

use super::failure::Failure;
use super::library::{Depth, Library};
use crate::layout::Distribution;
use crate::lock;

/// The names that such clients have made since the server started. They may move those.
#[derive(Default)]
pub(super) struct Guests(Mutex<BTreeMap<Reference, Digest>>);

impl Guests {
    /// Commits a push of `digest` as `name`, unless a pull would then give something else than one
    /// of the operator's images.
    pub(super) fn commit(
        &self,
        library: &Library,
        name: &Reference,
        digest: &Digest,
        mut transaction: Transaction,
    ) -> Result<(), Failure> {
        let mut own = lock(&self.0);
        let before = library.store.resolve(name)?;
        if before.as_ref() != Some(digest) {
            let view = library.view(Depth::InsideImages)?;
            let operators = view.catalog_of(&library.store, |name, it| own.get(name) != Some(it));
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
    (containers.into_iter().map(|it| (it.name, it.digest)))
        .chain(folders.flat_map(|folder| folder.names()))
        .filter_map(|(name, digest)| Some((name.parse().ok()?, digest)))
        .collect()
}
