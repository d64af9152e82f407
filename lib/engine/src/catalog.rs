//! The image store as the planner sees it, with each image opened once.

use std::collections::HashMap;
use std::io::Read;
use std::sync::{Arc, Mutex, PoisonError};

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{ClusterImage, Digest, Platform};
use caulk_oci::{Store, Tree};
use caulk_plan::{Carried, Catalog, Image};
use caulk_registry::client::{CarriedImage, carried_images};

use crate::storage::Folder;

pub(crate) struct StoreCatalog {
    store: Store,
    folder: Folder,
    opened: Mutex<HashMap<(Digest, Option<Platform>), Opened>>,
    carried: Mutex<HashMap<Digest, Arc<[Carried]>>>,
}

#[derive(Clone)]
pub(crate) struct Opened {
    pub(crate) image: Arc<Image>,
    pub(crate) tree: Arc<Tree>,
}

impl StoreCatalog {
    pub(crate) fn new(store: &Store, folder: &Folder) -> Self {
        Self {
            store: store.clone(),
            folder: folder.clone(),
            opened: Mutex::default(),
            carried: Mutex::default(),
        }
    }

    pub(crate) fn open(
        &self,
        digest: &Digest,
        platform: Option<&Platform>,
    ) -> Result<Opened, Diagnostic> {
        let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
        let key = (digest.clone(), platform.cloned());
        if let Some(known) = opened.get(&key) {
            return Ok(known.clone());
        }
        if !self.store.contains(digest) {
            return Err(Diagnostic::error(format!(
                "the image {digest}, which the cluster runs, has left the store"
            ))
            .help("bring it back with `caulk load`, or run a version that is there"));
        }
        let any = || {
            Ok::<_, Diagnostic>(
                self.store.platforms(digest)?.into_iter().next().unwrap_or_else(Platform::native),
            )
        };
        let found = self.store.image(digest, &platform.cloned().map_or_else(any, Ok)?)?;
        let mut tree = self.store.tree(&found)?;
        if was_built_by_sealos(&found.cluster) {
            tree.make_files_executable();
        }
        let tree = Arc::new(tree);
        let files = Arc::clone(&tree);
        let read = move |path: &RelPath| {
            let mut bytes = Vec::new();
            files.open(path)?.read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        let containers = self.store.blobs().container_images(digest)?.into_iter();
        let containers = containers.map(|container| (container.name, container.digest)).collect();
        let image = Image::new(found.cluster, tree.entries(), Box::new(read));
        let image = Arc::new(image.with_attached_containers(containers));
        Ok(opened.entry(key).or_insert(Opened { image, tree }).clone())
    }
}

/// sealos makes every file executable before it copies an image, so its images often hold scripts
/// and programs that are not. It builds with buildah, as does sealer, whose images have apps.
fn was_built_by_sealos(image: &ClusterImage) -> bool {
    image.labels.contains_key("io.buildah.version") && image.apps.is_empty()
}

impl Catalog for StoreCatalog {
    fn image(
        &self,
        digest: &Digest,
        platform: Option<&Platform>,
    ) -> Result<Arc<Image>, Diagnostic> {
        Ok(self.open(digest, platform)?.image)
    }

    fn placed(&self, digest: &Digest) -> Result<Vec<u8>, Diagnostic> {
        self.folder.file(digest)
    }

    fn carried(&self, digest: &Digest) -> Result<Arc<[Carried]>, Diagnostic> {
        let mut known = self.carried.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(images) = known.get(digest) {
            return Ok(Arc::clone(images));
        }
        // This says what to do about an image that has left the store.
        self.open(digest, None)?;
        let for_planner =
            |CarriedImage { name, is_in_folder, digest }| Carried { name, is_in_folder, digest };
        let images = carried_images(&self.store, digest)?.into_iter().map(for_planner).collect();
        Ok(Arc::clone(known.entry(digest.clone()).or_insert(images)))
    }
}
