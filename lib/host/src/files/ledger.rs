//! The list of files that caulk has put in a working copy, which tells them from everybody else's.
//!
//! The host stores it in the file `placed`, in the format of a manifest.

use std::collections::BTreeMap;

use caulk_base::RelPath;
use caulk_image::Digest;

use super::manifest::{Manifest, PathState};
use super::survey::FileStat;

pub(super) struct Ledger {
    pub(super) placed: Manifest,
    /// The rendered files according to the record. A ledger that was derived from a manifest does
    /// not list them.
    recorded: BTreeMap<RelPath, Vec<PathState>>,
}

impl Ledger {
    pub(super) fn new(mut placed: Manifest, rendered: &[(RelPath, Digest)]) -> Self {
        placed.retain(|_, state| *state != PathState::Unknown);
        let mut recorded: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (path, digest) in rendered {
            recorded
                .entry(path.clone())
                .or_default()
                .push(PathState::File(0, digest.hex().to_owned()));
            for folder in ancestors(path) {
                recorded.entry(folder).or_insert_with(|| vec![PathState::Folder(None)]);
            }
        }
        Self { placed, recorded }
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &RelPath> {
        self.placed.keys().chain(self.recorded.keys())
    }

    /// Whether the host's `placed` file lists every rendered file that the record knows of.
    pub(super) fn is_complete(&self) -> bool {
        self.recorded.iter().filter(|(path, _)| !path.is_root()).all(|(path, versions)| {
            let placed = self.placed.get(path);
            placed.is_some_and(|placed| versions.iter().any(|state| state.has_content_of(placed)))
        })
    }

    /// Every version that caulk may have left at the path.
    pub(super) fn versions(&self, path: &RelPath) -> impl Iterator<Item = &PathState> {
        self.placed.get(path).into_iter().chain(self.recorded.get(path).into_iter().flatten())
    }

    /// Whether the file is caulk's own, so that removing it loses nothing. An empty file counts
    /// too, because a power cut can truncate a file that was just written.
    pub(super) fn owns(&self, path: &RelPath, found: &FileStat) -> bool {
        self.versions(path).any(|state| {
            found.has_content_of(state)
                || (found.is_empty_file() && matches!(state, PathState::File(..)))
        })
    }
}

/// The path's ancestors, from its parent up to the root.
pub(super) fn ancestors(path: &RelPath) -> impl Iterator<Item = RelPath> + use<> {
    std::iter::successors(path.parent(), RelPath::parent)
}

/// The path in the image's folder, where `tree` is `work` or `pristine`.
pub(super) fn in_tree(tree: &str, path: &RelPath) -> String {
    if path.is_root() { tree.to_owned() } else { format!("{tree}/{path}") }
}
