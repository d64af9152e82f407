//! Decides how to update a working copy, so that it has the image's files and loses nobody else's.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use caulk_base::RelPath;
use caulk_image::{Digest, FileEntry};

use super::changes::state_of;
use super::checkout::{Checkout, RenderedFile};
use super::ledger::ancestors;
use super::manifest::PathState;
use super::survey::{FileStat, FileStats, WorkingCopy};
use crate::error::{HostError, Result};

/// The mode of a folder that the image does not have.
const PLAIN_FOLDER: u32 = 0o755;

/// What the refreshed parts are to hold.
pub(super) struct Wanted<'a> {
    items: BTreeMap<RelPath, Item<'a>>,
    parts: HashSet<&'a RelPath>,
    keep: HashSet<&'a RelPath>,
}

struct Item<'a> {
    state: PathState,
    source: Source<'a>,
}

#[derive(Clone, Copy)]
enum Source<'a> {
    /// The path is copied from the pristine copy, with everything below it.
    Pristine,
    /// A folder that is created empty, since its content is to differ from the image's.
    Empty,
    Rendered(&'a RenderedFile),
}

/// The changes, in the order in which they are made.
#[derive(Default)]
pub(super) struct Refresh<'a> {
    pub(super) locked_folders: Vec<RelPath>,
    /// caulk's own files, which are outdated or no longer wanted.
    pub(super) removals: Vec<RelPath>,
    /// Edited files that the image no longer has. They are moved aside, so that a launch does not
    /// go on applying them.
    pub(super) edited_unwanted: Vec<RelPath>,
    /// caulk's own folders that are no longer wanted, each parent before its children.
    pub(super) old_folders: Vec<RelPath>,
    /// The ledger's new lines.
    pub(super) entries: Vec<(RelPath, PathState)>,
    pub(super) new_modes: Vec<(RelPath, u32)>,
    pub(super) new_folders: Vec<(RelPath, u32)>,
    pub(super) copies: Vec<RelPath>,
    pub(super) rendered: Vec<&'a RenderedFile>,
    /// Mount points that hide files of the image.
    pub(super) hiding_mounts: BTreeSet<RelPath>,
}

impl<'a> Wanted<'a> {
    pub(super) fn new(checkout: &Checkout<'a>, entries: &[FileEntry]) -> Result<Self> {
        let parts = checkout.parts.iter().collect();
        let keep = checkout.keep.iter().collect();
        let mut wanted = Self { items: BTreeMap::new(), parts, keep };
        let image: HashMap<_, _> = entries.iter().map(|it| (&it.path, state_of(it))).collect();
        let rendered: HashSet<_> = checkout.rendered.iter().map(|file| &file.path).collect();
        for (&path, state) in &image {
            if is_within(path, &wanted.parts) && !is_within(path, &rendered) {
                let item = Item { state: state.clone(), source: Source::Pristine };
                wanted.items.insert(path.clone(), item);
            }
        }

        let is_absent = |part: &&RelPath| !image.contains_key(part) && !rendered.contains(part);
        let mut folders: BTreeSet<RelPath> =
            checkout.parts.iter().filter(is_absent).cloned().collect();
        folders.extend(checkout.parts.iter().chain(rendered.iter().copied()).flat_map(ancestors));
        if let Some(path) = rendered.iter().find(|path| path.is_root() || folders.contains(**path))
        {
            let message = format!("`{path}` is a folder, and cannot be written as a file");
            return Err(HostError::invalid(message));
        }
        for path in folders {
            let state = match image.get(&path) {
                None => PathState::Folder(Some(PLAIN_FOLDER)),
                Some(folder @ PathState::Folder(_)) => folder.clone(),
                Some(PathState::Link(_)) => {
                    let message = format!("{path} is a link, and caulk writes no file through one");
                    return Err(HostError::invalid(message));
                }
                Some(_) => {
                    return Err(HostError::invalid(format!("{path} is not a folder in the image")));
                }
            };
            wanted.items.insert(path, Item { state, source: Source::Empty });
        }
        for file in checkout.rendered {
            let state =
                PathState::File(file.mode & 0o7777, Digest::of(&file.bytes).hex().to_owned());
            wanted.items.insert(file.path.clone(), Item { state, source: Source::Rendered(file) });
        }
        Ok(wanted)
    }

    /// The paths that [`Self::compare`] must know about, with their ancestors.
    pub(super) fn paths_to_stat(&self, work: &WorkingCopy) -> BTreeSet<RelPath> {
        let is_below_preserved = |path: &RelPath| ancestors(path).any(|it| self.keep.contains(&it));
        let wanted = self.items.iter().filter(|(path, item)| {
            !(matches!(item.source, Source::Pristine) && is_below_preserved(path))
        });
        let old =
            work.ledger.paths().filter(|it| is_within(it, &self.parts) && !is_below_preserved(it));
        let paths = wanted.map(|(path, _)| path).chain(old).chain(self.keep.iter().copied());
        paths.flat_map(|path| ancestors(path).chain([path.clone()])).collect()
    }

    /// Works out the changes. The host's script moves aside whatever is still in the way of a new
    /// file or folder.
    pub(super) fn compare(
        &self,
        work: &WorkingCopy,
        stats: &FileStats,
        is_root: bool,
    ) -> Result<Refresh<'a>> {
        let preserved: HashSet<_> =
            self.keep.iter().copied().filter(|it| stats.contains_key(it)).collect();
        let mut refresh = Refresh::default();
        if !is_root {
            let is_locked = |found: &FileStat| matches!(found, FileStat::Folder { mode } if mode & 0o700 != 0o700);
            let locked =
                stats.iter().filter(|(path, it)| is_locked(it) && mount_over(work, path).is_none());
            refresh.locked_folders = locked.map(|(path, _)| path.clone()).collect();
        }
        for path in work.ledger.paths().collect::<BTreeSet<_>>() {
            let is_refreshed = is_within(path, &self.parts) && !is_within(path, &preserved);
            if is_refreshed && !self.items.contains_key(path) && mount_over(work, path).is_none() {
                refresh.remove_unwanted(path, stats.get(path), work);
            }
        }

        let mut copied = HashSet::new();
        for (path, item) in &self.items {
            if matches!(item.source, Source::Pristine) && is_within(path, &preserved) {
                continue;
            }
            let found = stats.get(path);
            if let Some(mount) = mount_over(work, path) {
                refresh.skip_mounted(path, item, found, work, mount)?;
                continue;
            }
            let before = work.ledger.placed.get(path);
            if before != Some(&item.state) && !path.is_root() {
                refresh.entries.push((path.clone(), item.state.clone()));
            }
            if found.is_some_and(|found| is_as_wanted(found, &item.state, is_root)) {
                // A folder may hold somebody's data, so its mode changes only when the image's does.
                if let (Some(PathState::Folder(Some(old))), PathState::Folder(Some(new))) =
                    (before, &item.state)
                    && old != new
                {
                    refresh.new_modes.push((path.clone(), *new));
                }
            } else if path.parent().is_some_and(|parent| copied.contains(&parent)) {
                copied.insert(path.clone());
            } else {
                refresh.clear_path(path, item, found, work)?;
                match (item.source, &item.state) {
                    (Source::Rendered(file), _) => refresh.rendered.push(file),
                    (Source::Empty, PathState::Folder(Some(mode))) => {
                        refresh.new_folders.push((path.clone(), *mode));
                    }
                    _ => {
                        refresh.copies.push(path.clone());
                        copied.insert(path.clone());
                    }
                }
            }
        }
        refresh.old_folders.sort();
        Ok(refresh)
    }
}

impl Refresh<'_> {
    /// Handles a path that caulk has placed and that is no longer wanted.
    fn remove_unwanted(&mut self, path: &RelPath, found: Option<&FileStat>, work: &WorkingCopy) {
        if work.ledger.placed.contains_key(path) {
            self.entries.push((path.clone(), PathState::Unknown));
        }
        let Some(found) = found else { return };
        let was_folder =
            work.ledger.versions(path).all(|state| matches!(state, PathState::Folder(_)));
        match (work.ledger.owns(path, found), found.is_folder()) {
            (true, true) => self.old_folders.push(path.clone()),
            (true, false) => self.removals.push(path.clone()),
            (false, false) if !was_folder => self.edited_unwanted.push(path.clone()),
            (false, _) => {}
        }
    }

    fn clear_path(
        &mut self,
        path: &RelPath,
        item: &Item<'_>,
        found: Option<&FileStat>,
        work: &WorkingCopy,
    ) -> Result<()> {
        let Some(found) = found else { return Ok(()) };
        let is_own = work.ledger.owns(path, found) || found.has_content_of(&item.state);
        if !found.is_folder() {
            self.removals.extend(is_own.then(|| path.clone()));
        } else if let Some(mount) = work.mounts.iter().find(|it| it.strip_prefix(path).is_some()) {
            return Err(in_the_way(mount, path));
        } else if is_own {
            self.old_folders.push(path.clone());
        }
        Ok(())
    }

    /// Skips a path below a mount point, where caulk changes nothing. That is an error only if the
    /// path has new content to be placed.
    fn skip_mounted(
        &mut self,
        path: &RelPath,
        item: &Item<'_>,
        found: Option<&FileStat>,
        work: &WorkingCopy,
        mount: RelPath,
    ) -> Result<()> {
        if found.is_some_and(|found| found.has_content_of(&item.state)) {
            return Ok(());
        }
        if !work.ledger.versions(path).any(|state| state.has_content_of(&item.state)) {
            return Err(in_the_way(&mount, path));
        }
        self.hiding_mounts.insert(mount);
        Ok(())
    }
}

fn is_as_wanted(found: &FileStat, state: &PathState, is_root: bool) -> bool {
    let has_attributes = match (found, state) {
        (FileStat::File { mode, is_root_owned, .. }, PathState::File(wanted, _)) => {
            mode == wanted && (*is_root_owned || !is_root)
        }
        _ => true,
    };
    has_attributes && found.has_content_of(state)
}

/// Whether the path is one of `tops`, or lies below one.
fn is_within(path: &RelPath, tops: &HashSet<&RelPath>) -> bool {
    tops.contains(path) || ancestors(path).any(|ancestor| tops.contains(&ancestor))
}

/// The outermost mount point at or above the path.
fn mount_over(work: &WorkingCopy, path: &RelPath) -> Option<RelPath> {
    work.mounts.iter().find(|mount| path.strip_prefix(mount).is_some()).cloned()
}

fn in_the_way(mount: &RelPath, path: &RelPath) -> HostError {
    HostError::failed(format!(
        "the image's new `{path}` cannot be placed, since `{mount}` is a mount point"
    ))
    .help("unmount it, and give the same command again; caulk changes nothing on a mounted disk")
}
