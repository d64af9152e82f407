//! The image store: an OCI layout folder that several caulks can use at once.
//!
//! | Path | Holds |
//! |---|---|
//! | `index.json` | the names, and the store's version; replaced whole, under `names.lock` |
//! | `blobs/sha256/` | content, renamed in once it is checked and on the disk |
//! | `staging/` | a folder for each open transaction, which also shares `blobs.lock` |
//! | `downloads/` | the blobs of unfinished pulls, whole or in part; it can be deleted |
//! | `layers/` | what was learnt from unpacking layers; it can be deleted |
//! | `binaries/` | caulk for other platforms, from bundles |

mod binaries;
mod blobs;
mod containers;
mod downloads;
mod lock;
mod names;
mod prune;
mod transaction;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use caulk_base::{Code, Diagnostic, Limits, closest};
use caulk_image::{Digest, Platform, Reference};

pub use blobs::Blobs;
pub use containers::ContainerImage;
pub use downloads::Download;
pub(crate) use names::{LAYOUT_MARKER, NAME_ANNOTATION};
pub use prune::Freed;
pub use transaction::{BlobWriter, Transaction};

use crate::{Descriptor, Image, Tree};

#[derive(Clone, Debug)]
pub struct Store {
    root: PathBuf,
    blobs: Blobs,
    /// In a [`Transaction::preview`], the names as they would be.
    staged_names: Option<names::Names>,
    staged_binaries: BTreeMap<Platform, PathBuf>,
}

impl Store {
    /// Opens a store. Its folder is not created until something is written.
    pub fn open(root: &Path) -> Result<Self, Diagnostic> {
        Self::open_with_limits(root, Limits::default())
    }

    pub fn open_with_limits(root: &Path, limits: Limits) -> Result<Self, Diagnostic> {
        names::read(root)?;
        let blobs = Blobs::new(blob_folder(root), limits);
        Ok(Self {
            root: root.to_owned(),
            blobs,
            staged_names: None,
            staged_binaries: BTreeMap::new(),
        })
    }

    pub fn blobs(&self) -> &Blobs {
        &self.blobs
    }

    /// The manifest or index that `name` points to. A digest in the name wins over its tag.
    pub fn resolve(&self, name: &Reference) -> Result<Option<Digest>, Diagnostic> {
        match name.digest() {
            Some(digest) => Ok(self.contains(digest).then(|| digest.clone())),
            None => Ok(self.read_names()?.remove(name).map(|descriptor| descriptor.digest)),
        }
    }

    /// The error for a name that is not here, with the name that was probably meant.
    pub fn not_found(&self, name: &Reference) -> Diagnostic {
        let names = self.names().unwrap_or_default();
        let other_tags = names.iter().filter(|other| other.repository() == name.repository());
        let other_tags: Vec<String> = other_tags.take(10).map(Reference::to_string).collect();
        let names: Vec<String> = names.iter().map(Reference::to_string).collect();
        let help = match closest(&name.to_string(), names.iter().map(String::as_str)) {
            _ if !other_tags.is_empty() => format!("the store has {}", other_tags.join(", ")),
            Some(nearest) => format!("did you mean `{nearest}`?"),
            None => "load, pull or build it first".to_owned(),
        };
        Diagnostic::coded(Code::ImageNotFound, format!("the image {name} is not in the store"))
            .help(help)
    }

    /// Whether the manifest or index is here, with all that it needs.
    pub fn contains(&self, digest: &Digest) -> bool {
        self.blobs.closure(digest).is_ok()
    }

    pub fn names(&self) -> Result<Vec<Reference>, Diagnostic> {
        Ok(self.read_names()?.into_keys().collect())
    }

    /// Every name with what it points to, as of one moment.
    pub fn named(&self) -> Result<Vec<(Reference, Descriptor)>, Diagnostic> {
        Ok(self.read_names()?.into_iter().collect())
    }

    /// Like [`Self::named`], but the image that was last built, pulled or loaded comes first.
    pub fn named_by_arrival(&self) -> Result<Vec<(Reference, Descriptor)>, Diagnostic> {
        let mut named = self.named()?;
        named.sort_by_cached_key(|(_, image)| self.blobs.arrival(&image.digest));
        named.reverse();
        Ok(named)
    }

    pub fn platforms(&self, digest: &Digest) -> Result<Vec<Platform>, Diagnostic> {
        Ok(self.blobs.images(digest)?.iter().map(Image::platform).collect())
    }

    pub fn image(&self, digest: &Digest, platform: &Platform) -> Result<Image, Diagnostic> {
        self.blobs.image(digest, platform)
    }

    /// The image's files. They stay readable even if the image is removed meanwhile.
    pub fn tree(&self, image: &Image) -> Result<Tree, Diagnostic> {
        Tree::of(self, image)
    }

    /// The folder that caches unpacked layers and their indexes. Its name changes with its format.
    pub(crate) fn layer_cache(&self) -> PathBuf {
        self.root.join("layers/v1")
    }

    fn read_names(&self) -> Result<names::Names, Diagnostic> {
        self.staged_names.clone().map_or_else(|| names::read(&self.root), Ok)
    }
}

fn blob_folder(root: &Path) -> PathBuf {
    root.join("blobs/sha256")
}
