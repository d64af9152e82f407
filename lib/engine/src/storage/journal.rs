//! The journal of one run: a line with the format's version, and then a line for each event.

use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;

use caulk_base::{Diagnostic, atomic};
use caulk_spec::StoredReferences;
use caulk_spec::record::Event;
use fs_err::{File, OpenOptions};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::versioned::{Header, Syntax, VERSION, concealing, revealed};
use super::{PRIVATE_FILE, failure, unless_absent};

#[derive(Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) time: Timestamp,
    pub(crate) event: Event,
}

pub(crate) struct Journal {
    file: Arc<File>,
    length: usize,
    references: StoredReferences,
    /// After a write has failed, the file may end in half a line, and nothing may follow that.
    is_torn: bool,
}

impl Journal {
    pub(super) fn create(path: &Path, references: StoredReferences) -> Result<Self, Diagnostic> {
        let header = line(&Header { version: VERSION }).map_err(failure)?;
        atomic::write(path, header.as_bytes(), PRIVATE_FILE).map_err(failure)?;
        Ok(Self {
            file: Arc::new(OpenOptions::new().append(true).open(path).map_err(failure)?),
            length: header.len(),
            references,
            is_torn: false,
        })
    }

    /// Appends an entry, and returns the line that was written.
    pub(crate) fn append(&mut self, entry: &Entry) -> Result<String, Diagnostic> {
        if std::mem::replace(&mut self.is_torn, true) {
            let path = self.file.path().display();
            return Err(failure(io::Error::other(format!("an earlier write to {path} failed"))));
        }
        let line = line(&concealing(entry, &self.references)?).map_err(failure)?;
        (&*self.file).write_all(line.as_bytes()).map_err(failure)?;
        self.length += line.len();
        self.is_torn = false;
        Ok(line)
    }

    /// The journal's length in bytes.
    pub(crate) fn length(&self) -> usize {
        self.length
    }

    /// Returns a function that syncs the journal to disk without blocking further writes.
    pub(crate) fn flusher(&self) -> impl FnOnce() -> Result<(), Diagnostic> + use<> {
        let file = Arc::clone(&self.file);
        move || file.sync_data().map_err(failure)
    }
}

fn line(value: &impl Serialize) -> io::Result<String> {
    Ok(serde_json::to_string(value)? + "\n")
}

/// Reads a journal. An incomplete last line is ignored, since what it announced was never begun.
pub(super) fn read(path: &Path, references: &StoredReferences) -> Result<Vec<Entry>, Diagnostic> {
    let bytes = unless_absent(fs_err::read(path))?.unwrap_or_default();
    let mut lines =
        bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    if let Some(header) = lines.next() {
        Syntax::Json.parse::<Header>(header, path)?.check(path)?;
    }
    lines.map(|line| revealed(line, path, references)).collect()
}
