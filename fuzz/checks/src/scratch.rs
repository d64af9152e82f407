//! An image store for one input.

use std::fs;
use std::path::Path;

use caulk_image::Digest;
use caulk_oci::Store;
use tempfile::TempDir;

use crate::low_limits;

/// It lies some way down, so that a path which climbs out of it is still in the temporary folder.
const STORE: &str = "a/b/store";

pub(crate) struct Scratch {
    pub(crate) store: Store,
    folder: TempDir,
}

impl Scratch {
    pub(crate) fn new() -> Self {
        let folder = TempDir::new().expect("a temporary folder");
        let store = Store::open_with_limits(&folder.path().join(STORE), low_limits());
        Self { store: store.expect("an empty store"), folder }
    }

    /// Nothing lies beside the store, each blob is what its name says, and each image is whole.
    pub(crate) fn assert_sound(&self) {
        let listed = |folder: &Path| {
            let entries = fs::read_dir(folder).into_iter().flatten();
            entries.map(|entry| entry.expect("a folder's entry").path())
        };
        let root = self.folder.path().join(STORE);
        for above in root.ancestors().skip(1).take_while(|it| it.starts_with(self.folder.path())) {
            listed(above).for_each(|path| assert!(root.starts_with(&path), "{path:?} is outside"));
        }
        for blob in listed(&root.join("blobs/sha256")) {
            let digest = Digest::of(&fs::read(&blob).expect("a blob"));
            assert!(blob.ends_with(digest.hex()), "{blob:?} holds {digest}");
        }
        for (name, image) in self.store.named().expect("the store's names") {
            assert!(self.store.contains(&image.digest), "{name} is not whole");
        }
    }
}
