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

/// The folder of this layout. Another layout gets another name, and starts afresh.
const LAYOUT: &str = "v1";

/// What to do when the cache has a copy already.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    /// Fetch again. If the origin cannot be reached, take the copy, with a warning.
    Latest,
    /// Take the copy, and ask nobody.
    Cached,
}

#[derive(Clone, Debug)]
pub struct Fetched {
    /// The checkout's folder, or the file. No link in it leads outside, and it must not be changed.
    pub path: PathBuf,
    /// The commit, or the file's SHA-256.
    pub revision: String,
    /// Given to the first caller only.
    pub warnings: Vec<Diagnostic>,
}

type Slot = Arc<OnceLock<Result<Fetched, Diagnostic>>>;

/// It fetches each thing at most once in its life. Threads can share it, and processes its folder.
pub struct Cache {
    folder: Option<PathBuf>,
    options: Options,
    client: OnceLock<Client>,
    root: OnceLock<Result<(PathBuf, Option<TempDir>), Diagnostic>>,
    asked: Mutex<BTreeMap<String, Slot>>,
}

impl Cache {
    /// Touches nothing until it is used. With no folder, or one that cannot be made, what it
    /// fetches lasts as long as it does.
    pub fn new(folder: Option<PathBuf>, options: Options) -> Self {
        let (client, root) = (OnceLock::new(), OnceLock::new());
        Self { folder, options, client, root, asked: Mutex::default() }
    }

    /// Whether only this machine may be reached.
    pub fn is_offline(&self) -> bool {
        self.options.offline
    }

    /// The repository's files at its reference, without `.git`.
    pub fn checkout(&self, from: &Repository, wish: Freshness) -> Result<Fetched, Diagnostic> {
        let entry = Entry::new("git", &from.identity(), from.to_string());
        let wish = if from.is_pinned() { Freshness::Cached } else { wish };
        let offline = self.options.offline;
        self.get(&entry, wish, from.is_on_this_machine(), |aside, content| {
            git::check_out(from, offline, aside, content)
        })
    }

    /// What the URL holds, in a file named as the URL's path ends.
    pub fn file(&self, url: &Url, most: Limit, wish: Freshness) -> Result<Fetched, Diagnostic> {
        let entry = Entry::new("files", &url.without_login(), url.to_string());
        let name = Some(url.file_name()).filter(|name| is_file_name(name));
        let name = name.unwrap_or_else(|| "file".to_owned());
        let fetched = self.get(&entry, wish, url.is_loopback(), |_, content| {
            let bytes = self.download(url, most)?;
            fs_err::write(content.join(&name), &bytes).map_err(local)?;
            Ok((hex::encode(Sha256::digest(&bytes)), Vec::new()))
        })?;
        Ok(Fetched { path: fetched.path.join(name), ..fetched })
    }

    /// The folders, relative to the cache's own, of all that it has handed out. Copied to the same
    /// places in another cache, they let the same work be done there offline.
    pub fn used(&self) -> Vec<RelPath> {
        let asked = self.asked.lock().unwrap_or_else(PoisonError::into_inner);
        let given = asked.iter().filter(|(_, slot)| matches!(slot.get(), Some(Ok(_))));
        given.filter_map(|(path, _)| format!("{LAYOUT}/{path}").parse().ok()).collect()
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
        wish: Freshness,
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
                Some(copy) if is_barred || wish == Freshness::Cached => copy,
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
            let lasting = self.folder.as_ref().map(|folder| folder.join(LAYOUT));
            if let Some(root) = lasting.and_then(|folder| private_folder(&folder).ok()) {
                return Ok((root, None));
            }
            let passing = tempfile::tempdir().map_err(local)?;
            Ok((private_folder(&passing.path().join(LAYOUT)).map_err(local)?, Some(passing)))
        });
        root.as_ref().map(|(root, _)| root.as_path()).map_err(Diagnostic::clone)
    }
}

/// What needed a login to fetch is not for other users to read.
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
