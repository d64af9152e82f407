//! Packs the part of a cluster's folder that is replicated to its masters, and unpacks a copy that
//! was fetched from one.

use std::collections::BTreeSet;
use std::io::{self, Read, Write};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, RelPath, atomic};
use caulk_image::Digest;
use caulk_spec::record::RunId;
use caulk_spec::{Concealed, Credentials, Record, StoredReferences};
use tempfile::{NamedTempFile, TempDir};

use super::versioned::{self, Syntax};
use super::{
    CREDENTIALS, Entry, FILES, Folder, KNOWN_HOSTS, PRIVATE_FILE, RECORD, RUNS, SCRATCH,
    create_private, failure, unless_absent,
};

pub(crate) const SHARED_NAMES: [&str; 5] = [RECORD, CREDENTIALS, KNOWN_HOSTS, RUNS, FILES];

/// A record and its credentials as the masters store them: without SSH logins or the Clusterfile's
/// secrets.
pub(crate) struct Shared {
    record: String,
    credentials: String,
}

impl Shared {
    pub(crate) fn of(record: &Record, credentials: &Credentials) -> Result<Self, Diagnostic> {
        Self::with(record, credentials, Concealed::default())
    }

    /// The same, with these of the Clusterfile's secrets.
    fn with(
        record: &Record,
        credentials: &Credentials,
        concealed: Concealed,
    ) -> Result<Self, Diagnostic> {
        let record = record.without_logins();
        let stored = versioned::concealing(&record, &credentials.references())?;
        let mut credentials = credentials.clone();
        credentials.concealed = concealed;
        credentials.retain(record.secrets());
        Ok(Self {
            record: versioned::text(&stored, Syntax::Json)?,
            credentials: versioned::text(&credentials, Syntax::Yaml)?,
        })
    }

    pub(crate) fn hash(&self) -> String {
        Digest::of(self.record.as_bytes()).hex().to_owned()
    }
}

/// The first line of a job's note. It names the run and the offset in its journal at which the
/// note's other lines belong.
pub(crate) fn note_heading(run: &RunId, journal_length: usize) -> String {
    format!("{run} {journal_length}")
}

/// Parses the journal lines that were stored on a host in a job's note.
pub(crate) fn noted_entries(
    lines: &str,
    references: &StoredReferences,
) -> Result<Vec<Entry>, Diagnostic> {
    let origin = Path::new("a job's note");
    lines.lines().map(|line| versioned::revealed(line.as_bytes(), origin, references)).collect()
}

impl Folder {
    /// The text of a run's journal, without an incomplete last line.
    pub(crate) fn journal_text(&self, serial: u64) -> Result<String, Diagnostic> {
        let mut bytes = unless_absent(fs_err::read(self.journal_path(serial)))?.unwrap_or_default();
        bytes.truncate(bytes.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1));
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The paths and contents of those of the rendered files that this machine has.
    pub(crate) fn rendered_files<'a>(
        &self,
        files: impl Iterator<Item = &'a Digest>,
    ) -> Result<Vec<(RelPath, Vec<u8>)>, Diagnostic> {
        let mut found = Vec::new();
        for name in files.map(|it| format!("{FILES}/{}", it.hex())) {
            let path: RelPath = name.parse()?;
            found.extend(unless_absent(fs_err::read(self.0.join(name)))?.map(|it| (path, it)));
        }
        Ok(found)
    }

    /// The paths and contents of the files to send to a master, with the record last. A rendered
    /// file that this machine lacks is left out.
    pub(crate) fn parcel<'a>(
        &self,
        runs: RangeInclusive<u64>,
        files: impl Iterator<Item = &'a Digest>,
        shared: &Shared,
    ) -> Result<Vec<(RelPath, Vec<u8>)>, Diagnostic> {
        let mut parcel = Vec::new();
        for serial in runs {
            parcel.push((format!("{RUNS}/{serial}.jsonl"), self.journal_text(serial)?.into()));
        }
        let known_hosts = unless_absent(fs_err::read(self.known_hosts()))?;
        parcel.extend(known_hosts.map(|bytes| (KNOWN_HOSTS.into(), bytes)));
        parcel.push((CREDENTIALS.into(), shared.credentials.clone().into()));
        parcel.push((RECORD.into(), shared.record.clone().into()));
        let parcel = parcel.into_iter().map(|(name, bytes)| Ok((name.parse()?, bytes)));
        self.rendered_files(files)?.into_iter().map(Ok).chain(parcel).collect()
    }

    /// All that a master keeps, and the secrets that the Spec holds, without which nothing could be
    /// installed again. It has no SSH login.
    pub(crate) fn for_backup(
        &self,
        record: &Record,
        credentials: &Credentials,
    ) -> Result<Vec<(RelPath, Vec<u8>)>, Diagnostic> {
        let mut concealed = credentials.concealed.clone();
        concealed.retain(&record.without_logins(), std::iter::empty());
        let files: BTreeSet<&Digest> = record.placed_files().map(|file| &file.digest).collect();
        self.parcel(
            1..=record.serial,
            files.into_iter(),
            &Shared::with(record, credentials, concealed)?,
        )
    }

    /// Creates a temporary file. If caulk is killed, the file is removed when the folder is next
    /// locked.
    pub(crate) fn scratch_file(&self) -> io::Result<NamedTempFile> {
        fs_err::create_dir_all(self.0.join(SCRATCH))?;
        NamedTempFile::new_in(self.0.join(SCRATCH))
    }

    pub(crate) fn draft(&self) -> Result<Draft, Diagnostic> {
        create_private(&self.0.join(SCRATCH))?;
        let place = TempDir::new_in(self.0.join(SCRATCH)).map_err(failure)?;
        let folder = Self(place.path().to_owned());
        [RUNS, FILES].iter().try_for_each(|name| create_private(&folder.0.join(name)))?;
        Ok(Draft { folder, _place: place })
    }

    /// Merges the masters' `known_hosts` into this machine's. Their key for a host wins, since the
    /// host may have been replaced.
    pub(crate) fn learn_host_keys(&self, draft: &Draft) -> Result<(), Diagnostic> {
        let read = |folder: &Self| unless_absent(fs_err::read_to_string(folder.known_hosts()));
        let theirs = read(&draft.folder)?.unwrap_or_default();
        let own = read(self)?;
        let host = |line: &str| line.split(' ').next().map(str::to_owned);
        let listed: BTreeSet<_> = theirs.lines().map(host).collect();
        let own = own.iter().flat_map(|own| own.lines()).filter(|it| !listed.contains(&host(it)));
        let lines: String = theirs.lines().chain(own).flat_map(|line| [line, "\n"]).collect();
        atomic::write(&self.known_hosts(), lines.as_bytes(), PRIVATE_FILE).map_err(failure)
    }

    /// Moves in the draft's host keys, journals and rendered files, but not its record. With
    /// `sets_aside`, it first saves a copy of the old record and returns its path.
    pub(crate) fn take_history(
        &self,
        draft: &Draft,
        sets_aside: bool,
    ) -> Result<Option<PathBuf>, Diagnostic> {
        let aside = sets_aside.then(|| self.0.join("replaced.json"));
        if let Some((record, aside)) = self.record()?.zip(aside.as_ref()) {
            let references = self.credentials()?.unwrap_or_default().references();
            versioned::write(aside, &versioned::concealing(&record, &references)?, Syntax::Json)?;
        }
        self.learn_host_keys(draft)?;
        for name in [RUNS, FILES] {
            create_private(&self.0.join(name))?;
            for entry in fs_err::read_dir(draft.folder.0.join(name)).map_err(failure)? {
                let entry = entry.map_err(failure)?;
                let target = self.0.join(name).join(entry.file_name());
                fs_err::rename(entry.path(), target).map_err(failure)?;
            }
        }
        Ok(aside)
    }
}

/// A master's copy of the cluster's folder, unpacked in a temporary place and not yet adopted.
pub(crate) struct Draft {
    folder: Folder,
    _place: TempDir,
}

impl Draft {
    pub(crate) fn folder(&self) -> &Folder {
        &self.folder
    }

    /// Adds a file. A name that does not belong in a cluster's folder is ignored.
    pub(crate) fn add<R: Read>(
        &self,
        name: &str,
        open: impl FnOnce() -> io::Result<R>,
    ) -> Result<(), Diagnostic> {
        let is_known = match name.split_once('/') {
            Some((RUNS, run)) => {
                run.strip_suffix(".jsonl").is_some_and(|it| it.parse::<u64>().is_ok())
            }
            Some((FILES, hex)) => format!("sha256:{hex}").parse::<Digest>().is_ok(),
            _ => [RECORD, CREDENTIALS, KNOWN_HOSTS].contains(&name),
        };
        if !is_known {
            return Ok(());
        }
        let mut bytes = Vec::new();
        open().and_then(|mut file| file.read_to_end(&mut bytes)).map_err(failure)?;
        atomic::write(&self.folder.0.join(name), &bytes, PRIVATE_FILE).map_err(failure)
    }

    fn open_run(&self) -> Result<Option<RunId>, Diagnostic> {
        let record: Option<Record> = versioned::read(&self.folder.0.join(RECORD), Syntax::Json)?;
        Ok(record.filter(|record| record.running).and_then(|mut record| record.runs.pop()))
    }

    /// The heading of the job notes that continue the journal, or `None` if the run has ended.
    pub(crate) fn open_heading(&self) -> Result<Option<String>, Diagnostic> {
        let Some(run) = self.open_run()? else { return Ok(None) };
        let journal = self.folder.journal_text(run.serial)?;
        atomic::write(&self.folder.journal_path(run.serial), journal.as_bytes(), PRIVATE_FILE)
            .map_err(failure)?;
        Ok(Some(note_heading(&run, journal.len())))
    }

    /// Adds whole lines to the journal of the run that has not ended.
    pub(crate) fn add_lines(&self, lines: &str) -> Result<(), Diagnostic> {
        let Some(run) = self.open_run()? else { return Ok(()) };
        let journal =
            fs_err::OpenOptions::new().append(true).open(self.folder.journal_path(run.serial));
        journal.and_then(|mut it| it.write_all(lines.as_bytes())).map_err(failure)
    }

    /// Reads the record and its credentials. `concealed` holds the secrets that this operator
    /// knows.
    pub(crate) fn read(&self, concealed: &Concealed) -> Result<(Record, Credentials), Diagnostic> {
        let incomplete = || {
            Diagnostic::error("the master's copy of the record is incomplete")
                .help("name another master")
        };
        let mut credentials = self.folder.credentials()?.ok_or_else(incomplete)?;
        credentials.concealed = concealed.clone();
        versioned::write(&self.folder.0.join(CREDENTIALS), &credentials, Syntax::Yaml)?;
        Ok((self.folder.record()?.ok_or_else(incomplete)?, credentials))
    }
}
