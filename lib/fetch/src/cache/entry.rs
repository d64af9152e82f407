//! One thing's place in the cache.
//!
//! ```text
//! KIND/KEY/current      the revision to use, and on a second line where it came from
//! KIND/KEY/REVISION/    its files
//! ```
//!
//! A revision is made aside, renamed in and never changed, so readers need no lock. Nothing in an
//! entry names a path of this machine, or a credential.

use std::path::Path;

use caulk_base::{Diagnostic, atomic};
use sha2::{Digest, Sha256};

use super::{Fetched, local};
use crate::FetchError;

const CURRENT: &str = "current";
const ASIDE: &str = ".aside-";
const KEY_BYTES: usize = 16;

pub(super) struct Entry {
    pub(super) path: String,
    pub(super) origin: String,
}

impl Entry {
    pub(super) fn new(kind: &str, identity: &str, origin: String) -> Self {
        Self {
            path: format!("{kind}/{}", hex::encode(&Sha256::digest(identity)[..KEY_BYTES])),
            origin,
        }
    }

    /// The entries of one kind. A damaged one has its path for its origin.
    pub(super) fn stored(root: &Path, kind: &str) -> Result<Vec<Self>, Diagnostic> {
        let folder = root.join(kind);
        if !folder.is_dir() {
            return Ok(Vec::new());
        }
        let mut entries = Vec::new();
        for found in fs_err::read_dir(&folder).map_err(local)? {
            let key = found.map_err(local)?.file_name().to_string_lossy().into_owned();
            if hex::decode(&key).is_ok_and(|key| key.len() == KEY_BYTES) {
                let path = format!("{kind}/{key}");
                let current = std::fs::read_to_string(root.join(&path).join(CURRENT));
                let origin = current.unwrap_or_default().lines().nth(1).unwrap_or(&path).to_owned();
                entries.push(Self { path, origin });
            }
        }
        Ok(entries)
    }

    /// The entry is renamed away first, so that a revision which is half removed is never used.
    pub(super) fn remove(&self, root: &Path) -> Result<(), Diagnostic> {
        let aside = tempfile::Builder::new().prefix(ASIDE).tempdir_in(root).map_err(local)?;
        fs_err::rename(root.join(&self.path), aside.path().join("removed")).map_err(local)?;
        aside.close().map_err(local)
    }

    /// An entry that is damaged counts as missing.
    pub(super) fn current(&self, root: &Path) -> Option<Fetched> {
        let folder = root.join(&self.path);
        let text = std::fs::read_to_string(folder.join(CURRENT)).ok()?;
        let revision = text.lines().next().filter(|line| is_revision(line))?.to_owned();
        let path = folder.join(&revision);
        path.is_dir().then_some(Fetched { path, revision, warnings: Vec::new() })
    }

    /// Stores a new revision. `fill` gets a scratch folder and an empty folder to fill, and returns
    /// the revision's name.
    pub(super) fn renew(
        &self,
        root: &Path,
        fill: impl FnOnce(&Path, &Path) -> Result<(String, Vec<Diagnostic>), FetchError>,
    ) -> Result<Fetched, FetchError> {
        let work_folder = tempfile::Builder::new().prefix(ASIDE).tempdir_in(root).map_err(local)?;
        let content = work_folder.path().join("content");
        fs_err::create_dir(&content).map_err(local)?;
        let (revision, warnings) = fill(work_folder.path(), &content)?;

        let folder = root.join(&self.path);
        let path = folder.join(&revision);
        fs_err::create_dir_all(&folder).map_err(local)?;
        // If the revision is there already, it has the same files.
        fs_err::rename(&content, &path)
            .or_else(|error| if path.is_dir() { Ok(()) } else { Err(local(error)) })?;
        let previous = self.current(root).map(|previous| previous.revision);
        if previous.as_ref() != Some(&revision) {
            let text = format!("{revision}\n{}\n", self.origin);
            atomic::write(&folder.join(CURRENT), text.as_bytes(), 0o644).map_err(local)?;
            // The previous revision stays, since another process may still be reading it.
            previous.inspect(|previous| remove_all_but(&folder, [&revision, previous]));
        }
        Ok(Fetched { path, revision, warnings })
    }
}

pub(super) fn is_revision(text: &str) -> bool {
    matches!(text.len(), 40 | 64) && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn remove_all_but(folder: &Path, in_use: [&str; 2]) {
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry
            .file_name()
            .to_str()
            .is_some_and(|name| is_revision(name) && !in_use.contains(&name))
        {
            // A failure is ignored, since an old revision only takes up disk space.
            _ = std::fs::remove_dir_all(entry.path());
        }
    }
}
