//! Random values and times that stay as they are while the file around them is edited.
//!
//! A value follows from a private seed and from the text of the line that asks for it. So adding a
//! host to a Clusterfile, or moving the file, changes no generated password.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, MutexGuard, PoisonError};

use caulk_base::{Diagnostic, Span};
use jiff::Timestamp;
use sha2::{Digest, Sha256};

/// Only this many bytes on each side of a call identify its line, which bounds the cost of a long
/// line.
const REACH: usize = 256;

/// The random values and times for one loading of a file, with all the files that it includes.
pub struct Draws {
    seed: String,
    /// The time that each line first got, keyed by a digest that does not reveal the line.
    known: BTreeMap<String, Timestamp>,
    now: Timestamp,
    used: Mutex<Used>,
}

#[derive(Default)]
struct Used {
    /// How often each line has drawn random values.
    counts: HashMap<String, u64>,
    times: BTreeMap<String, Timestamp>,
}

impl Draws {
    /// Repeats an earlier loading, given its [`Self::seed`] and [`Self::times`].
    pub fn new(seed: String, times: BTreeMap<String, Timestamp>) -> Self {
        Self { seed, known: times, now: Timestamp::now(), used: Mutex::default() }
    }

    pub fn fresh() -> Result<Self, Diagnostic> {
        Ok(Self::new(caulk_base::random::hex(32)?, BTreeMap::new()))
    }

    /// For a preview, which must be the same each time. `stored` are the cluster's own values, if
    /// it has any.
    pub fn for_preview(stored: Option<Self>) -> Self {
        let draws = stored.unwrap_or_else(|| Self::new(String::new(), BTreeMap::new()));
        Self { now: preview_time(), ..draws }
    }

    pub fn seed(&self) -> &str {
        &self.seed
    }

    /// The times that have been asked for.
    pub fn times(&self) -> BTreeMap<String, Timestamp> {
        self.used().times.clone()
    }

    pub fn gave_random_values(&self) -> bool {
        !self.used().counts.is_empty()
    }

    pub fn was_used(&self) -> bool {
        self.gave_random_values() || !self.used().times.is_empty()
    }

    /// Equal lines, and the turns of a loop, each get a seed of their own.
    pub(crate) fn next_seed(&self, call: &Span) -> [u8; 32] {
        let line = line_of(call);
        let mut used = self.used();
        let count = used.counts.entry(line.to_owned()).or_default();
        *count += 1;
        self.digest(&format!("random {count}"), line)
    }

    pub(crate) fn time(&self, call: &Span) -> Timestamp {
        let key = hex::encode(&self.digest("time", line_of(call))[..8]);
        let time = self.known.get(&key).copied().unwrap_or(self.now);
        self.used().times.insert(key, time);
        time
    }

    fn digest(&self, purpose: &str, line: &str) -> [u8; 32] {
        Sha256::digest(format!("{purpose}\n{line}\n{}", self.seed)).into()
    }

    fn used(&self) -> MutexGuard<'_, Used> {
        self.used.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The time that a preview shows in place of the run's own: the start of this day in UTC.
pub fn preview_time() -> Timestamp {
    const DAY: i64 = 24 * 60 * 60;
    let now = Timestamp::now();
    Timestamp::from_second(now.as_second() / DAY * DAY).unwrap_or(now)
}

fn line_of(call: &Span) -> &str {
    let text = call.source().text();
    let at = call.range().start;
    let first = text.floor_char_boundary(at.saturating_sub(REACH));
    let last = text.floor_char_boundary(at + REACH);
    let start = text[first..at].rfind('\n').map_or(first, |newline| first + newline);
    let end = text[at..last].find('\n').map_or(last, |newline| at + newline);
    text[start..end].trim()
}
