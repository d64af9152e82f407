//! What caulk itself did: a file for each run, and with `--debug` on stderr too.
//!
//! A log never holds the command line, a variable, a file's text or a host's output, since any of
//! those may hold a secret that caulk cannot know as one.

use std::fs::{self, DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

use caulk_base::Diagnostic;
use caulk_secrets::Mask;
use caulk_spec::{ClusterName, mask};
use jiff::Timestamp;

use super::{MASK, printable, say_anyway};

const LOGS_KEPT_PER_CLUSTER: usize = 100;

/// Most commands make no run, and a server among them must not gather entries for ever.
const MOST_EARLY_ENTRIES: usize = 10_000;

static LOG: LazyLock<Mutex<Log>> = LazyLock::new(Mutex::default);

#[derive(Default)]
struct Log {
    /// It has a folder for each cluster.
    folder: Option<PathBuf>,
    is_debugging: bool,
    /// The entries from before a run began. They are masked only then, when all secrets are known.
    early: Vec<(Timestamp, String)>,
    file: Option<(File, PathBuf)>,
    /// Values that may be shown, and must not be stored.
    fleeting: Mask,
}

fn log() -> MutexGuard<'static, Log> {
    LOG.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn set_up(folder: Option<PathBuf>, is_debugging: bool) {
    let mut log = log();
    log.folder = folder;
    log.is_debugging = is_debugging;
}

pub(super) fn is_debugging() -> bool {
    log().is_debugging
}

/// Keeps a value out of the file, whatever it is called.
pub(crate) fn never_store(value: &str) {
    log().fleeting.add(value);
}

/// The file of the latest run that this process has made.
pub(crate) fn path() -> Option<PathBuf> {
    log().file.as_ref().map(|(_, path)| path.clone())
}

/// Logs something that the user has been told in other words.
pub(crate) fn write(text: &str) {
    log().append(Timestamp::now(), text);
}

/// Logs something that only `--debug` shows.
pub(super) fn detail(text: &str) {
    write(text);
    if is_debugging() {
        say_anyway(&format!("debug: {} {text}", Timestamp::now().strftime("%H:%M:%S%.3f")));
    }
}

/// Starts the file of a run. The time is in its name, since a new cluster counts its runs anew.
pub(super) fn begin(cluster: &ClusterName, run: u64) -> Result<(), Diagnostic> {
    let Some(folder) = log().folder.as_ref().map(|it| it.join(cluster.as_str())) else {
        return Ok(());
    };
    let path = folder.join(format!("{}-run{run}.log", Timestamp::now().strftime("%Y%m%dT%H%M%SZ")));
    let file = create(&folder, &path).map_err(|error| {
        let message = format!("this run has no log: cannot write {}: {error}", path.display());
        Diagnostic::warning(message)
    })?;
    remove_oldest(&folder);
    {
        let mut log = log();
        log.file = Some((file, path.clone()));

        std::mem::take(&mut log.early).iter().for_each(|(time, text)| log.append(*time, text));
    }
    detail(&format!("log: {}", path.display()));
    Ok(())
}

impl Log {
    fn append(&mut self, time: Timestamp, text: &str) {
        match &mut self.file {
            Some((file, _)) => {
                let text = mask::settings(&self.fleeting.hide(&MASK.hide(text)));
                let entry = format!("{time:.3} {}\n", printable(&text).replace('\n', "\n    "));
                // A full disk must not stop a run for the sake of its log.
                _ = file.write_all(entry.as_bytes());
            }
            None if self.early.len() < MOST_EARLY_ENTRIES => self.early.push((time, text.into())),
            None => {}
        }
    }
}

fn create(folder: &Path, path: &Path) -> io::Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    OpenOptions::new().append(true).create(true).mode(0o600).open(path)
}

fn remove_oldest(folder: &Path) {
    let age = |path: PathBuf| {
        let (time, run) = path.file_name()?.to_str()?.strip_suffix(".log")?.split_once("Z-run")?;
        Some((time.to_owned(), run.parse::<u64>().ok()?, path.clone()))
    };
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut logs: Vec<_> = entries.filter_map(|entry| age(entry.path())).collect();
    logs.sort();
    for (_, _, path) in logs.iter().rev().skip(LOGS_KEPT_PER_CLUSTER) {
        _ = fs::remove_file(path);
    }
}
