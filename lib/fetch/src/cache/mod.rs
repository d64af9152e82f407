//! Checkouts of git repositories and files from the web, kept so that they are there offline.

mod entry;
mod git;
mod repository;

use std::collections::BTreeMap;
use std::io;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use caulk_base::{Diagnostic, Limit, RelPath};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

use self::entry::Entry;
pub use self::repository::Repository;
use crate::{Client, ErrorKind, FetchError, Options, Url};

/// The version of the cache's layout. A new layout gets a new folder, and starts empty.
const LAYOUT: &str = "v1";
/// The kinds of entry.
const GIT: &str = "git";
const FILES: &str = "files";

/// What to do when the cache has a copy already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// Fetches again. If the server cannot be reached, uses the cached copy and warns.
    Latest,
    /// Uses the cached copy without contacting the server.
    Cached,
}

#[derive(Clone, Debug)]
pub struct Fetched {
    /// The checkout's folder, or the file. No link in it leads outside, and it must not be changed.
    pub path: PathBuf,
    /// The commit, or the file's SHA-256.
    pub revision: String,
    /// Only the first caller gets the warnings, so that they are shown once.
    pub warnings: Vec<Diagnostic>,
}

type Slot = Arc<OnceLock<Result<Fetched, Diagnostic>>>;

/// Fetches each address at most once in a run. Threads can share it, and processes can share its
/// folder.
pub struct Cache {
    folder: Option<PathBuf>,
    options: Options,
    client: OnceLock<Client>,
    root: OnceLock<Result<(PathBuf, Option<TempDir>), Diagnostic>>,
    asked: Mutex<BTreeMap<String, Slot>>,
}

impl Cache {
    /// Creates nothing until it is used. If `folder` is absent or cannot be made, a temporary
    /// folder is used.
    pub fn new(folder: Option<PathBuf>, options: Options) -> Self {
        let client = OnceLock::new();
        let root = OnceLock::new();
        Self { folder, options, client, root, asked: Mutex::default() }
    }

    /// Whether only this machine may be reached.
    pub fn is_offline(&self) -> bool {
        self.options.offline
    }

    /// The repository's files at its reference, without `.git`.
    pub fn checkout(&self, from: &Repository, freshness: Freshness) -> Result<Fetched, Diagnostic> {
        let entry = Entry::new(GIT, &from.identity(), from.to_string());
        let freshness = if from.is_pinned() { Freshness::Cached } else { freshness };
        let offline = self.options.offline;
        self.get(&entry, freshness, from.is_on_this_machine(), |work_folder, content| {
            git::check_out(from, offline, work_folder, content)
        })
    }

    /// Downloads the URL into a file that is named after the last part of its path.
    pub fn file(
        &self,
        url: &Url,
        most: Limit,
        freshness: Freshness,
    ) -> Result<Fetched, Diagnostic> {
        let entry = Entry::new(FILES, &url.without_login(), url.to_string());
        let name = Some(url.file_name()).filter(|name| is_file_name(name));
        let name = name.unwrap_or_else(|| "file".to_owned());
        let fetched = self.get(&entry, freshness, url.is_loopback(), |_, content| {
            let bytes = self.download(url, most)?;
            fs_err::write(content.join(&name), &bytes).map_err(local)?;
            Ok((hex::encode(Sha256::digest(&bytes)), Vec::new()))
        })?;
        Ok(Fetched { path: fetched.path.join(name), ..fetched })
    }

    /// Lists the cache folders that this run has used, relative to the cache. Copying them into
    /// another cache lets the same run work offline.
    pub fn used(&self) -> Vec<RelPath> {
        let asked = self.asked.lock().unwrap_or_else(PoisonError::into_inner);
        let given = asked.iter().filter(|(_, slot)| matches!(slot.get(), Some(Ok(_))));
        given.filter_map(|(path, _)| format!("{LAYOUT}/{path}").parse().ok()).collect()
    }

    /// Where each cached repository and file came from, sorted.
    pub fn origins(&self) -> Result<Vec<String>, Diagnostic> {
        let mut origins: Vec<String> = self.stored()?.into_iter().map(|it| it.origin).collect();
        origins.sort();
        Ok(origins)
    }

    /// Removes every cached repository and file. Anything else in the folder stays.
    pub fn clear(&self) -> Result<(), Diagnostic> {
        let Some(root) = self.lasting_root() else { return Ok(()) };
        self.stored()?.iter().try_for_each(|entry| entry.remove(&root))
    }

    fn stored(&self) -> Result<Vec<Entry>, Diagnostic> {
        let Some(root) = self.lasting_root() else { return Ok(Vec::new()) };
        let mut entries = Entry::stored(&root, GIT)?;
        entries.extend(Entry::stored(&root, FILES)?);
        Ok(entries)
    }

    fn lasting_root(&self) -> Option<PathBuf> {
        self.folder.as_ref().map(|folder| folder.join(LAYOUT))
    }

    fn download(&self, url: &Url, most: Limit) -> Result<Vec<u8>, FetchError> {
        let client = self.client.get_or_init(|| Client::new(self.options.clone()));
        client.retrying(|| {
            let response = client.send(&crate::Request::new(crate::Method::GET, url.clone()))?;
            if response.is_success() { response.bytes(most) } else { Err(response.refusal()) }
        })
    }

    fn get(
        &self,
        entry: &Entry,
        freshness: Freshness,
        is_near: bool,
        fill: impl FnOnce(&Path, &Path) -> Result<(String, Vec<Diagnostic>), FetchError>,
    ) -> Result<Fetched, Diagnostic> {
        let mut asked = self.asked.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = Arc::clone(asked.entry(entry.path.clone()).or_default());
        drop(asked);
        let mut warnings = Vec::new();
        let fetched = slot.get_or_init(|| {
            let root = self.root()?;
            let is_barred = self.options.offline && !is_near;
            let mut fetched = match entry.current(root) {
                Some(copy) if is_barred || freshness == Freshness::Cached => copy,
                None if is_barred => return Err(not_cached(entry)),
                copy => entry.renew(root, fill).or_else(|error| fall_back(copy, error))?,
            };
            warnings = std::mem::take(&mut fetched.warnings);
            Ok(fetched)
        });
        Ok(Fetched { warnings, ..fetched.clone()? })
    }

    fn root(&self) -> Result<&Path, Diagnostic> {
        let root = self.root.get_or_init(|| {
            if let Some(root) = self.lasting_root().and_then(|folder| private_folder(&folder).ok())
            {
                return Ok((root, None));
            }
            let passing = tempfile::tempdir().map_err(local)?;
            Ok((private_folder(&passing.path().join(LAYOUT)).map_err(local)?, Some(passing)))
        });
        root.as_ref().map(|(root, _)| root.as_path()).map_err(Diagnostic::clone)
    }
}

/// Makes a folder that other users cannot read, since its content may have needed a login.
fn private_folder(folder: &Path) -> io::Result<PathBuf> {
    folder.parent().map_or(Ok(()), fs_err::create_dir_all)?;
    std::fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    fs_err::canonicalize(folder)
}

fn fall_back(copy: Option<Fetched>, error: FetchError) -> Result<Fetched, Diagnostic> {
    match copy {
        Some(copy) if matches!(error.kind, ErrorKind::Unreachable | ErrorKind::Transient) => {
            let stale = format!("using the cached copy: {}", error.diagnostic.message);
            let warning = Diagnostic::warning(stale).help("set CAULK_OFFLINE=1 to skip the try");
            Ok(Fetched { warnings: vec![warning], ..copy })
        }
        _ => Err(error.diagnostic),
    }
}

fn not_cached(entry: &Entry) -> Diagnostic {
    Diagnostic::error(format!("{} is not in the cache, and caulk is offline", entry.origin))
        .help("run this once without CAULK_OFFLINE, where it can be reached, and copy the cache")
}

fn is_file_name(name: &str) -> bool {
    !matches!(name, "" | "." | "..") && !name.contains(['/', '\0']) && name.len() <= 255
}

/// A failure of this machine's disk.
fn local(error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot use the cache: {error}"))
}
