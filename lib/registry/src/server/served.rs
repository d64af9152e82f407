//! The images that the server offers, refreshed whenever the store changes.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{Seek, SeekFrom};
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use caulk_base::Diagnostic;
use caulk_image::{Digest, Reference};
use caulk_oci::{ContainerImage, Descriptor, Store};

use super::catalog::Catalog;
use super::folder::{Folder, Names};
use super::http::Content;
use crate::layout::Distribution;
use crate::lock;

pub(super) struct ServedImages {
    pub(super) store: Store,
    folder: Folder,
    latest: Mutex<Option<Arc<View>>>,
    /// Held while images are scanned, so that concurrent requests cause one scan.
    scanning: Mutex<()>,
}

/// How far to search. Looking inside images unpacks them, so it is done only when nothing else
/// matches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SearchDepth {
    Known,
    InsideImages,
}

/// The catalog for one state of the store (`named`) and of the served folder (`in_folder`).
pub(super) struct View {
    named: Vec<(Reference, Descriptor)>,
    in_folder: Names,
    pub(super) catalog: Catalog,
    /// The `registry/` folders of each image that was looked into.
    folders: BTreeMap<Digest, Vec<Distribution>>,
}

pub(super) struct Blob<'a> {
    digest: &'a Digest,
    pub(super) size: u64,
    /// The registry folder that holds it, or `None` for the store.
    folder: Option<Distribution>,
    store: &'a Store,
}

impl ServedImages {
    pub(super) fn new(store: Store, folder: Option<PathBuf>) -> Self {
        let folder = Folder::new(folder);
        Self { store, folder, latest: Mutex::default(), scanning: Mutex::default() }
    }

    pub(super) fn view(&self, depth: SearchDepth) -> Result<Arc<View>, Diagnostic> {
        let in_folder = self.folder.names();
        let _alone = (depth == SearchDepth::InsideImages).then(|| lock(&self.scanning));
        let latest = lock(&self.latest).clone();
        let named = self.store.named_by_arrival()?;
        let is_deep_enough = |view: &View| {
            depth == SearchDepth::Known
                || named.iter().all(|(_, it)| view.folders.contains_key(&it.digest))
        };
        if let Some(view) = latest.as_ref().filter(|view| {
            view.named == named && view.in_folder == in_folder && is_deep_enough(view)
        }) {
            return Ok(Arc::clone(view));
        }
        let view = Arc::new(self.scan(named, in_folder, depth, latest.as_deref()));
        *lock(&self.latest) = Some(Arc::clone(&view));
        Ok(view)
    }

    pub(super) fn blob<'a>(
        &'a self,
        digest: &'a Digest,
        depth: SearchDepth,
    ) -> Result<Option<Blob<'a>>, Diagnostic> {
        let store = &self.store;
        if let Some(size) = store.blobs().size(digest) {
            return Ok(Some(Blob { digest, size, folder: None, store }));
        }
        let in_folder = |folder: &Distribution| {
            Some(Blob { digest, size: folder.size(digest)?, folder: Some(folder.clone()), store })
        };
        match self.folder.layout().as_ref().and_then(in_folder) {
            None => Ok(self.view(depth)?.folders.values().flatten().find_map(in_folder)),
            found => Ok(found),
        }
    }

    /// Scans the images. A damaged one is skipped, so that the others are still served, and fails
    /// when it is pulled.
    fn scan(
        &self,
        named: Vec<(Reference, Descriptor)>,
        in_folder: Names,
        depth: SearchDepth,
        stale: Option<&View>,
    ) -> View {
        let mut folders = BTreeMap::new();
        for (_, Descriptor { digest, .. }) in &named {
            let known = stale.and_then(|view| view.folders.get(digest)).cloned();
            let found = known
                .or_else(|| (depth == SearchDepth::InsideImages).then(|| self.folders_in(digest)));
            folders.extend(found.map(|found| (digest.clone(), found)));
        }
        let view = View { named, in_folder, catalog: Catalog::default(), folders };
        View { catalog: view.catalog_of(&self.store, |_, _| true), ..view }
    }

    fn folders_in(&self, image: &Digest) -> Vec<Distribution> {
        let platforms = self.store.blobs().images(image).unwrap_or_default();
        platforms
            .iter()
            .filter_map(|it| Distribution::in_image(self.store.tree(it).ok()?))
            .collect()
    }
}

impl View {
    /// What is served of the folder, and of those of the store's images that are `wanted`.
    pub(super) fn catalog_of(
        &self,
        store: &Store,
        wanted: impl Fn(&Reference, &Digest) -> bool,
    ) -> Catalog {
        let named = || self.named.iter().filter(|(name, image)| wanted(name, &image.digest));
        let mut catalog = Catalog::default();
        named().for_each(|(name, image)| catalog.add(name, &image.digest));
        let mut seen = BTreeSet::new();
        let images: Vec<&Digest> =
            named().map(|(_, image)| &image.digest).filter(|&digest| seen.insert(digest)).collect();
        let containers = store.blobs().containers_newest_first(images.iter().copied());
        for (name, digest) in containers.iter().flat_map(ContainerImage::served_names).flatten() {
            catalog.add(&name, &digest);
        }
        let folders = images.into_iter().filter_map(|digest| self.folders.get(digest)).flatten();
        let in_images = folders.flat_map(Distribution::names);
        for (name, digest) in self.in_folder.iter().cloned().chain(in_images) {
            catalog.add_from_folder(&name, &digest);
        }
        catalog
    }
}

impl Blob<'_> {
    /// Opens the blob at `offset`. It is checked against its digest only when read from the start.
    pub(super) fn open(&self, offset: u64) -> Result<Content, Diagnostic> {
        match &self.folder {
            Some(folder) => {
                folder.open(self.digest, self.size, offset).map_err(Diagnostic::from_io)
            }
            None if offset == 0 => Ok(Box::new(self.store.blobs().open(self.digest)?)),
            None => {
                let mut file = self.store.blobs().open_unverified(self.digest)?;
                file.seek(SeekFrom::Start(offset)).map_err(Diagnostic::from_io)?;
                Ok(Box::new(file))
            }
        }
    }
}
