//! Carries out a plan, writing each thing to the journal before it is done.

mod failure;
mod fan_out;
mod files;
mod freight;
mod guard;
mod line;
mod node;
mod objects;
mod obstacles;
mod prune;
mod push;
mod readiness;
mod rollout;
mod run;
mod sealos;
mod task;
mod transcript;

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use caulk_base::Diagnostic;
use caulk_host::{SshClient, Stop};
use caulk_image::Digest;
use caulk_plan::{ImageUses, Layout, Step};
use caulk_secrets::Mask;
use caulk_spec::record::{Event, HostId, HostState, PlacedFile, RunId};
use caulk_spec::{Credentials, Record};
use jiff::Timestamp;

pub(crate) use fan_out::{FanOut, Offer, Shipment, files_in};
pub(crate) use files::locate;
pub(crate) use line::{for_host, progress_of, with_first_on_path};

use self::guard::Guard;
use self::node::Supplies;
use crate::catalog::StoreCatalog;
use crate::foreign::Foreign;
use crate::storage::{Entry, Folder, Journal};
use crate::{Observer, RunOptions};

struct Executor<'a> {
    /// The cluster's id and name.
    identity: (String, String),
    serial: u64,
    /// `None` where the cluster is this machine.
    run: Option<RunId>,
    hosts: &'a BTreeMap<HostId, HostState>,
    layout: Layout,
    /// `None` where the cluster is this machine.
    client: Option<SshClient>,
    credentials: &'a Credentials,
    /// It goes into the hashes of objects' values.
    salt: &'a str,
    folder: &'a Folder,
    catalog: &'a StoreCatalog,
    foreign: &'a Foreign,
    supplies: &'a Supplies<'a>,
    fan_out: Option<&'a FanOut<'a>>,
    guard: Guard<'a>,
    mask: Mask,
    /// The mask for the output that stays on the hosts.
    stored_output_mask: Mask,
    /// The lines that hold a secret, for each rendered file that has been placed.
    secret_lines: Mutex<HashMap<Digest, Vec<Range<usize>>>>,
    options: &'a RunOptions,
    stop: &'a Stop,
    observer: &'a dyn Observer,
    state: Mutex<State<'a>>,
}

/// The two must change together, so that replaying the journal gives the record.
struct State<'a> {
    record: &'a mut Record,
    journal: &'a mut Journal,
}

/// A step, as this run carries it out.
struct RunningStep<'a> {
    step: &'a Step,
    /// The number of the step, counted from 1.
    number: usize,
    grant: Option<String>,
    /// What the cluster used as the step began, if the step prunes the registry.
    image_uses: Option<Result<ImageUses, Diagnostic>>,
    /// The first line of its jobs' notes.
    heading: Option<String>,
}

impl<'a> Executor<'a> {
    fn state(&self) -> MutexGuard<'_, State<'a>> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the line that the journal got.
    fn write(&self, mut event: Event) -> Result<String, Diagnostic> {
        match &mut event {
            Event::LineStarted { text, .. } | Event::Failed { message: text, .. } => {
                *text = self.mask.hide(text).into_owned();
            }
            Event::Placed { app: Some(app), .. } => self.mark_secret_lines(&mut app.files),
            Event::Succeeded { success, .. } => self.mark_secret_lines(&mut success.files),
            _ => {}
        }
        // What is about to be done must outlast a power cut. What was done can be found out again.
        let must_last = matches!(event, Event::Started { .. } | Event::LineStarted { .. });
        let (line, flush) = {
            let State { record, journal } = &mut *self.state();
            (enter(record, journal, event)?, journal.flusher())
        };
        // Outside the lock, so that the disk can serve many hosts with one flush.
        if must_last {
            flush()?;
        }
        Ok(line)
    }

    fn mark_secret_lines(&self, files: &mut [PlacedFile]) {
        let mut known = self.secret_lines.lock().unwrap_or_else(PoisonError::into_inner);
        for file in files.iter_mut().filter(|_| !self.mask.is_empty()) {
            let bytes = || self.folder.file(&file.digest).unwrap_or_default();
            let lines = known.entry(file.digest.clone());
            file.secret_lines =
                lines.or_insert_with(|| self.mask.lines_with_values(&bytes())).clone();
        }
    }
}

fn enter(record: &mut Record, journal: &mut Journal, event: Event) -> Result<String, Diagnostic> {
    let entry = Entry { time: Timestamp::now(), event };
    let line = journal.append(&entry)?;
    record.apply(entry.event);
    Ok(line)
}
