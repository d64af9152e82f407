//! One cluster's folder on the operator's machine.
//!
//! | Path | Holds |
//! |---|---|
//! | `record.json` | the Record as the latest run began, or as it ended |
//! | `runs/N.jsonl` | the journal of run N |
//! | `credentials.yaml` | passwords, keys, and the texts that secrets went into |
//! | `files/` | rendered files that the Record refers to, by digest |
//! | `known_hosts` | host keys |
//! | `data/` | `dataRoot`, where the cluster is this machine |

mod journal;
mod lock;
mod shared;
mod versioned;

use std::collections::BTreeSet;
use std::io::{self, ErrorKind};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, atomic};
use caulk_image::Digest;
use caulk_spec::{ClusterName, Credentials, Record, StoredReferences};

pub(crate) use journal::{Entry, Journal};
pub(crate) use lock::Lock;
pub(crate) use shared::{Draft, SHARED_NAMES, Shared, note_heading, noted_entries};
use versioned::Syntax;

const PRIVATE_FILE: u32 = 0o600;
const PRIVATE_FOLDER: u32 = 0o700;
const RECORD: &str = "record.json";
const CREDENTIALS: &str = "credentials.yaml";
const KNOWN_HOSTS: &str = "known_hosts";
const RUNS: &str = "runs";
const FILES: &str = "files";
const SCRATCH: &str = "scratch";

#[derive(Clone, Debug)]
pub(crate) struct Folder(PathBuf);

impl Folder {
    pub(crate) fn new(clusters: &Path, name: &ClusterName) -> Self {
        Self(clusters.join(name.as_str()))
    }

    /// The clusters that have a record.
    pub(crate) fn names(clusters: &Path) -> Result<Vec<ClusterName>, Diagnostic> {
        let mut names = Vec::new();
        for entry in unless_absent(fs_err::read_dir(clusters))?.into_iter().flatten() {
            let entry = entry.map_err(failure)?;
            let name = entry.file_name().to_str().and_then(|name| name.parse().ok());
            names.extend(name.filter(|_| entry.path().join(RECORD).exists()));
        }
        names.sort();
        Ok(names)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.0
    }

    pub(crate) fn known_hosts(&self) -> PathBuf {
        self.0.join(KNOWN_HOSTS)
    }

    pub(crate) fn local_root(&self) -> String {
        self.0.join("data").to_string_lossy().into_owned()
    }

    pub(crate) fn lock(&self, name: &ClusterName) -> Result<Lock, Diagnostic> {
        create_private(&self.0)?;
        let lock = Lock::take(&self.0.join("lock"), name)?;
        unless_absent(fs_err::remove_dir_all(self.0.join(SCRATCH)))?;
        Ok(lock)
    }

    pub(crate) fn is_locked(&self) -> bool {
        Lock::is_taken(&self.0.join("lock"))
    }

    /// Reads the record, and replays the journal of a run that has not ended.
    pub(crate) fn record(&self) -> Result<Option<Record>, Diagnostic> {
        let references = self.credentials()?.unwrap_or_default().references();
        let Some(mut record) =
            versioned::read_revealed::<Record>(&self.0.join(RECORD), &references)?
        else {
            return Ok(None);
        };
        if record.running {
            journal::read(&self.journal_path(record.serial), &references)?
                .into_iter()
                .for_each(|entry| record.apply(entry.event));
            record.end_run();
        }
        Ok(Some(record))
    }

    pub(crate) fn credentials(&self) -> Result<Option<Credentials>, Diagnostic> {
        versioned::read(&self.0.join(CREDENTIALS), Syntax::Yaml)
    }

    /// Saves the record and its credentials. New credentials are written before the record and
    /// unused ones are removed after it, so that a crash never leaves a record without its
    /// credentials.
    pub(crate) fn save(
        &self,
        record: &Record,
        credentials: &Credentials,
    ) -> Result<(), Diagnostic> {
        let path = self.0.join(CREDENTIALS);
        if self.credentials()?.as_ref() != Some(credentials) {
            versioned::write(&path, credentials, Syntax::Yaml)?;
        }
        let stored = versioned::concealing(record, &credentials.references())?;
        versioned::write(&self.0.join(RECORD), &stored, Syntax::Json)?;
        let mut in_use = credentials.clone();
        // A secret that has been replaced must still be hidden in a diff of the file that has it.
        let files: BTreeSet<&Digest> = record.placed_files().map(|file| &file.digest).collect();
        in_use.concealed.retain(record, files.into_iter().filter_map(|it| self.file(it).ok()));
        in_use.retain(record.secrets());
        if in_use != *credentials {
            versioned::write(&path, &in_use, Syntax::Yaml)?;
        }
        self.drop_unused_files(record)
    }

    fn journal_path(&self, serial: u64) -> PathBuf {
        self.0.join(format!("{RUNS}/{serial}.jsonl"))
    }

    pub(crate) fn start_run(
        &self,
        serial: u64,
        references: StoredReferences,
    ) -> Result<Journal, Diagnostic> {
        create_private(&self.0.join(RUNS))?;
        Journal::create(&self.journal_path(serial), references)
    }

    /// Reads the journal of a run, with references in place of secrets.
    pub(crate) fn run(&self, serial: u64) -> Result<Vec<Entry>, Diagnostic> {
        self.run_revealed(serial, &StoredReferences::default())
    }

    pub(crate) fn run_revealed(
        &self,
        serial: u64,
        references: &StoredReferences,
    ) -> Result<Vec<Entry>, Diagnostic> {
        journal::read(&self.journal_path(serial), references)
    }

    fn file_path(&self, digest: &Digest) -> PathBuf {
        self.0.join(FILES).join(digest.hex())
    }

    pub(crate) fn store_file(&self, bytes: &[u8]) -> Result<(), Diagnostic> {
        let path = self.file_path(&Digest::of(bytes));
        if path.exists() {
            return Ok(());
        }
        create_private(&self.0.join(FILES))?;
        atomic::write(&path, bytes, PRIVATE_FILE).map_err(failure)
    }

    pub(crate) fn file(&self, digest: &Digest) -> Result<Vec<u8>, Diagnostic> {
        fs_err::read(self.file_path(digest)).map_err(failure)
    }

    fn drop_unused_files(&self, record: &Record) -> Result<(), Diagnostic> {
        let used: BTreeSet<PathBuf> =
            record.placed_files().map(|file| self.file_path(&file.digest)).collect();
        for entry in unless_absent(fs_err::read_dir(self.0.join(FILES)))?.into_iter().flatten() {
            let path = entry.map_err(failure)?.path();
            if !used.contains(&path) {
                fs_err::remove_file(path).map_err(failure)?;
            }
        }
        Ok(())
    }

    /// Forgets the cluster. The record is removed first, so that an interruption cannot leave a
    /// record whose other files are missing.
    pub(crate) fn erase(&self) -> Result<(), Diagnostic> {
        for file in [self.0.join(RECORD), self.0.join(CREDENTIALS), self.known_hosts()] {
            unless_absent(fs_err::remove_file(file))?;
        }
        for folder in [RUNS, FILES, SCRATCH] {
            unless_absent(fs_err::remove_dir_all(self.0.join(folder)))?;
        }
        Ok(())
    }
}

fn create_private(folder: &Path) -> Result<(), Diagnostic> {
    let created = std::fs::DirBuilder::new().recursive(true).mode(PRIVATE_FOLDER).create(folder);
    created.map_err(|error| {
        failure(io::Error::other(format!("cannot create {}: {error}", folder.display())))
    })
}

fn unless_absent<T>(result: io::Result<T>) -> Result<Option<T>, Diagnostic> {
    match result {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some).map_err(failure),
    }
}

fn failure(error: io::Error) -> Diagnostic {
    Diagnostic::from_io(error)
        .context("cannot keep the cluster's record")
        .help("check the folder's permissions and free space, or set CAULK_HOME to another")
}
