//! Tells a run from one that another operator gave the same number, and says where its images came from.

use std::fmt;
use std::str::FromStr;

use caulk_image::Digest;
use serde::{Deserialize, Serialize};

use super::Record;

/// A host that has missed more runs than this is taken to be of the record's past.
const RUNS_REMEMBERED: usize = 100;

/// Written `SERIAL.TOKEN`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct RunId {
    pub serial: u64,
    pub token: String,
}

/// The bundle that a run was given.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct AppliedBundle {
    /// The digest of its table of contents.
    pub digest: Digest,
    /// The fingerprint of the key that signed it.
    pub signer: Option<Digest>,
    /// Whether the operator had named that key as the one to trust. Anybody can make a key.
    pub signer_trusted: bool,
}

impl Record {
    /// Begins the next run. One on this machine alone needs no token.
    pub fn begin_run(&mut self, token: Option<String>) {
        self.serial += 1;
        self.running = true;
        self.runs.extend(token.map(|token| RunId { serial: self.serial, token }));
        self.runs.drain(..self.runs.len().saturating_sub(RUNS_REMEMBERED));
    }

    /// Goes on as if a run that this record lacks were part of its past.
    pub fn pass_over(&mut self, run: RunId) {
        if !self.knows(&run) {
            self.passed_over.push(run);
        }
    }

    pub fn knows(&self, run: &RunId) -> bool {
        self.descends_from(run) || self.passed_over.contains(run)
    }

    /// Whether the run is part of this record's past.
    pub fn descends_from(&self, run: &RunId) -> bool {
        let is_forgotten = self.runs.len() >= RUNS_REMEMBERED && run.serial < self.runs[0].serial;
        is_forgotten || self.runs.contains(run)
    }
}

impl RunId {
    /// The id that is the first word of a text, such as a note's heading.
    pub fn at_start_of(text: &str) -> Option<Self> {
        text.split(' ').next()?.parse().ok()
    }
}

impl fmt::Display for RunId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.serial, self.token)
    }
}

impl FromStr for RunId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let id = text.split_once('.').and_then(|(serial, token)| {
            let is_plain = token.bytes().all(|byte| byte.is_ascii_alphanumeric());
            Some(Self { serial: serial.parse().ok()?, token: is_plain.then(|| token.to_owned())? })
        });
        id.ok_or_else(|| format!("{text:?} is not the id of a run"))
    }
}

impl TryFrom<String> for RunId {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<RunId> for String {
    fn from(id: RunId) -> Self {
        id.to_string()
    }
}
