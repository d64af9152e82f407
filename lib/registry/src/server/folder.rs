//! The served folder's own images, which others may add to at any time.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use caulk_image::Digest;

use crate::layout::Distribution;
use crate::lock;

pub(super) type Names = Arc<Vec<(String, Digest)>>;

pub(super) struct Folder {
    path: Option<PathBuf>,
    /// The last listing, with the time at which it was started.
    latest: Mutex<Option<(Instant, Names)>>,
}

impl Folder {
    pub(super) fn new(path: Option<PathBuf>) -> Self {
        Self { path, latest: Mutex::default() }
    }

    pub(super) fn layout(&self) -> Option<Distribution> {
        Distribution::in_folder(self.path.as_ref()?)
    }

    /// Returns a listing that is no older than this call, since a node caches whatever image a tag
    /// first gave it. Concurrent callers share a listing, so they cause at most two.
    pub(super) fn names(&self) -> Names {
        let asked = Instant::now();
        let mut latest = lock(&self.latest);
        if let Some((_, names)) = latest.as_ref().filter(|(began, _)| *began > asked) {
            return Arc::clone(names);
        }
        let began = Instant::now();
        let names = Arc::new(self.layout().map(|layout| layout.names()).unwrap_or_default());
        *latest = Some((began, Arc::clone(&names)));
        names
    }
}
