//! The journal of one run: a line with the format's version, and then a line for each event.

use std::io::{self, Write};
use std::path::Path;

use caulk_base::{Diagnostic, atomic};
use caulk_spec::Concealed;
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
    file: File,
    concealed: Concealed,
    /// After a write has failed, the file may end in half a line, and nothing may follow that.
    is_torn: bool,
}

impl Journal {
    pub(super) fn create(path: &Path, concealed: Concealed) -> Result<Self, Diagnostic> {
        let header = line(&Header { version: VERSION }).map_err(failure)?;
        atomic::write(path, &header, PRIVATE_FILE).map_err(failure)?;
        Ok(Self {
            file: OpenOptions::new().append(true).open(path).map_err(failure)?,
            concealed,
            is_torn: false,
        })
    }

    pub(crate) fn append(&mut self, entry: &Entry) -> Result<(), Diagnostic> {
        if std::mem::replace(&mut self.is_torn, true) {
            return Err(failure(io::Error::other(format!(
                "an earlier write to {} failed",
                self.file.path().display()
            ))));
        }
        self.file
            .write_all(&line(&concealing(entry, &self.concealed)?).map_err(failure)?)
            .map_err(failure)?;
        // What is about to be done must outlast a power cut. What was done can be found out again.
        if matches!(entry.event, Event::Started { .. } | Event::LineStarted { .. }) {
            self.file.sync_data().map_err(failure)?;
        }
        self.is_torn = false;
        Ok(())
    }
}

fn line(value: &impl Serialize) -> io::Result<Vec<u8>> {
    let mut bytes = serde_json::to_vec(value)?;
    bytes.push(b'\n');
    Ok(bytes)
}

/// A last line that was cut short is left out: what it announced was never begun.
pub(super) fn read(path: &Path, concealed: &Concealed) -> Result<Vec<Entry>, Diagnostic> {
    let bytes = unless_absent(fs_err::read(path))?.unwrap_or_default();
    let mut lines =
        bytes.split_inclusive(|&byte| byte == b'\n').filter(|line| line.ends_with(b"\n"));
    if let Some(header) = lines.next() {
        Syntax::Json.parse::<Header>(header, path)?.check(path)?;
    }
    lines.map(|line| revealed(line, path, concealed)).collect()
}
