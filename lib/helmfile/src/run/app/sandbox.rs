//! The sandbox of an image's helmfile: one folder, no programs and no secrets.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use caulk_base::{Diagnostic, Limit};
use caulk_layers::{Command, FetchFailure, Kind, Machine, Outside, clean, without_login};
use caulk_secrets::Secrets;
use sha1::{Digest, Sha1};

use super::{Index, OWN_FOLDER};
use crate::run::chart::copy_folder;
use crate::run::lock;

pub(super) struct Sandbox {
    pub(super) root: PathBuf,
    pub(super) machine: Machine,
    pub(super) files: Files,
    pub(super) index: Arc<Mutex<Index>>,
}

pub(super) enum Files {
    /// Files in memory, by absolute path. A remote address works only if the index has it.
    Given(BTreeMap<PathBuf, Vec<u8>>),
    /// The root is a real folder without links, into which remote files are copied.
    OnDisk {
        /// Where each checkout or download has been copied to.
        copies: Arc<Mutex<BTreeMap<PathBuf, PathBuf>>>,
        /// What could not be fetched.
        failures: Arc<Mutex<Vec<Diagnostic>>>,
    },
}

impl Sandbox {
    fn confined(&self, path: &Path) -> io::Result<PathBuf> {
        let path = Some(clean(path)).filter(|path| path.starts_with(&self.root));
        path.ok_or_else(|| io::Error::other("it is outside the app's folder"))
    }

    /// Copies a remote file's whole checkout into the app, since the file may refer to its
    /// neighbours.
    fn copy_into_app(
        &self,
        address: &str,
        copies: &Mutex<BTreeMap<PathBuf, PathBuf>>,
    ) -> Result<PathBuf, FetchFailure> {
        let (whole, path) = self.machine.fetch_whole(address)?;
        let mut copies = lock(copies);
        let folder = Path::new(OWN_FOLDER).join(format!("remote/{}", copies.len() + 1));
        let top = if whole.is_dir() { &whole } else { whole.parent().unwrap_or(&whole) };
        if !copies.contains_key(&whole) {
            let to = self.root.join(&folder);
            let copied = match whole.file_name().filter(|_| whole.is_file()) {
                Some(name) => fs_err::create_dir_all(&to)
                    .and_then(|()| fs_err::write(to.join(name), fs_err::read(&whole)?)),
                None => copy_folder(&whole, &to),
            };
            copied.map_err(Diagnostic::from_io)?;
            copies.insert(whole.clone(), folder);
        }
        Ok(clean(copies[&whole].join(path.strip_prefix(top).unwrap_or(Path::new("")))))
    }
}

fn below<'a>(
    files: &'a BTreeMap<PathBuf, Vec<u8>>,
    folder: &'a Path,
) -> impl Iterator<Item = &'a Path> {
    files.range(folder.to_owned()..).map_while(move |(path, _)| path.strip_prefix(folder).ok())
}

impl Outside for Sandbox {
    fn read(&self, path: &Path, limit: Limit) -> io::Result<Vec<u8>> {
        let path = self.confined(path)?;
        match &self.files {
            Files::Given(files) => files.get(&path).cloned().ok_or(io::ErrorKind::NotFound.into()),
            Files::OnDisk { .. } => self.machine.read(&path, limit),
        }
    }

    fn kind(&self, path: &Path) -> Option<Kind> {
        let path = self.confined(path).ok()?;
        match &self.files {
            Files::Given(files) if files.contains_key(&path) => Some(Kind::File),
            Files::Given(files) => below(files, &path).next().map(|_| Kind::Folder),
            Files::OnDisk { .. } => self.machine.kind(&path),
        }
    }

    fn list(&self, folder: &Path) -> io::Result<Vec<String>> {
        let folder = self.confined(folder)?;
        let Files::Given(files) = &self.files else { return self.machine.list(&folder) };
        let names = below(files, &folder).filter_map(|path| path.iter().next()?.to_str());
        let names: BTreeSet<&str> = names.collect();
        if names.is_empty() {
            return Err(io::ErrorKind::NotFound.into());
        }
        Ok(names.into_iter().map(str::to_owned).collect())
    }

    fn report(&self, diagnostic: Diagnostic) {
        self.machine.report(diagnostic);
    }

    fn run(&self, _: &Command<'_>, _: Limit) -> Result<Vec<u8>, Diagnostic> {
        Err(Diagnostic::error("an image's helmfile runs no program on this machine")
            .help("give the result in the launch's `values`, or run the program in a hook"))
    }

    fn fetch(&self, address: &str) -> Result<PathBuf, FetchFailure> {
        let key = hex::encode(Sha1::digest(without_login(address)));
        let known = lock(&self.index).remotes.get(&key).cloned();
        let path = match (known, &self.files) {
            (Some(path), _) => path,
            (None, Files::OnDisk { copies, failures }) => match self.copy_into_app(address, copies)
            {
                Err(FetchFailure::Other(error)) => {
                    lock(failures).push(error.clone());
                    return Err(error.into());
                }
                // The file will be missing on the host too, where `missingFileHandler` decides what
                // happens.
                Err(missing) => {
                    lock(&self.index).remotes.insert(key, Path::new(OWN_FOLDER).join("absent"));
                    return Err(missing);
                }
                Ok(path) => lock(&self.index).remotes.entry(key).or_insert(path).clone(),
            },
            (None, Files::Given(_)) => {
                let shown = without_login(address.split('?').next().unwrap_or_default());
                return Err(super::launch::not_carried(&shown).into());
            }
        };
        Ok(self.root.join(path))
    }

    fn secrets(&self) -> Result<&Secrets, Diagnostic> {
        self.machine.secrets()
    }
}
