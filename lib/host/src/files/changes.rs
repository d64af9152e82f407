//! Decides which files to delete from a host and which to send to it.

use std::collections::{HashMap, HashSet};

use caulk_base::RelPath;
use caulk_image::{FileEntry, FileKind};

use super::manifest::{Manifest, PathState};
use crate::error::{HostError, Result};

pub(super) struct Changes<'a> {
    /// Every path to delete from the host, each parent before its children.
    pub(super) stale: Vec<&'a RelPath>,
    /// The topmost paths of `stale`. Deleting these deletes the rest.
    pub(super) removals: Vec<&'a RelPath>,
    pub(super) missing: Vec<&'a FileEntry>,
}

impl<'a> Changes<'a> {
    pub(super) fn between(manifest: &'a Manifest, entries: &'a [FileEntry]) -> Self {
        let wanted: HashMap<_, _> = entries.iter().map(|it| (&it.path, state_of(it))).collect();
        let mut gone = HashSet::new();
        let mut stale = Vec::new();
        let mut removals = Vec::new();
        for (path, has) in manifest {
            let goes_with_parent = path.parent().is_some_and(|parent| gone.contains(&parent));
            let stays = match (has, wanted.get(path)) {
                (PathState::Folder(_), Some(PathState::Folder(_))) => true,
                (has, wants) => Some(has) == wants,
            };
            if goes_with_parent || !stays {
                gone.insert(path);
                stale.push(path);
                removals.extend((!goes_with_parent).then_some(path));
            }
        }
        let is_missing = |path| gone.contains(path) || manifest.get(path) != wanted.get(path);
        let missing = entries.iter().filter(|entry| is_missing(&entry.path)).collect();
        Self { stale, removals, missing }
    }

    /// The changes for a transfer that deletes nothing. tar replaces a file that differs, so that
    /// file is missing only for an instant.
    pub(super) fn adding(manifest: &Manifest, entries: &'a [FileEntry]) -> Self {
        let missing = entries.iter().filter(|it| manifest.get(&it.path) != Some(&state_of(it)));
        Self { stale: Vec::new(), removals: Vec::new(), missing: missing.collect() }
    }
}

pub(super) fn state_of(entry: &FileEntry) -> PathState {
    match &entry.kind {
        FileKind::Folder => PathState::Folder(Some(entry.mode)),
        FileKind::File { digest, .. } => PathState::File(entry.mode, digest.hex().to_owned()),
        FileKind::Link { target } => PathState::Link(target.clone()),
    }
}

/// Refuses a list in which an entry could be written through a link, or twice.
pub(super) fn check_tree(entries: &[FileEntry]) -> Result<()> {
    let root = RelPath::root();
    let mut is_folder = HashMap::from([(&root, true)]);
    for FileEntry { path, kind, .. } in entries {
        let parent = path.parent().unwrap_or_default();
        if is_folder.get(&parent) != Some(&true) {
            let message = format!("the image has `{path}`, but `{parent}` is not a folder in it");
            return Err(HostError::invalid(message).help("build the image again"));
        }
        if is_folder.insert(path, *kind == FileKind::Folder).is_some() {
            let message = format!("the image has `{path}` twice");
            return Err(HostError::invalid(message).help("build the image again"));
        }
    }
    Ok(())
}
