//! Carries out a plan, writing each thing to the journal before it is done.

mod failure;
mod files;
mod guard;
mod line;
mod node;
mod rollout;
mod run;
mod task;

use std::collections::BTreeMap;
use std::sync::{Mutex, MutexGuard, PoisonError};

use caulk_base::Diagnostic;
use caulk_host::Stop;
use caulk_plan::{Layout, Step};
use caulk_secrets::Mask;
use caulk_spec::Record;
use caulk_spec::record::{Event, HostId, HostState, RunId};
use jiff::Timestamp;

pub(crate) use files::locate;
pub(crate) use line::{for_host, progress_of};

use self::guard::Guard;
use self::node::Supplies;
use crate::catalog::StoreCatalog;
use crate::foreign::Foreign;
use crate::storage::{Entry, Folder, Journal};
use crate::{Conduct, Observer};

struct Executor<'a> {
    /// The cluster's id and name.
    identity: (String, String),
    serial: u64,
    /// `None` where the cluster is this machine.
    run: Option<RunId>,
    hosts: BTreeMap<HostId, HostState>,
    layout: Layout,
    folder: &'a Folder,
    catalog: &'a StoreCatalog,
    foreign: &'a Foreign,
    supplies: Supplies<'a>,
    guard: Guard<'a>,
    mask: Mask,
    conduct: &'a Conduct,
    stop: &'a Stop,
    observer: &'a dyn Observer,
    books: Mutex<(&'a mut Record, &'a mut Journal)>,
}

/// A step, as this run carries it out.
struct Turn<'a> {
    step: &'a Step,
    /// Counts from 1.
    number: usize,
    grant: Option<String>,
    /// The first line of its jobs' notes.
    heading: Option<String>,
}

impl<'a> Executor<'a> {
    fn books(&self) -> MutexGuard<'_, (&'a mut Record, &'a mut Journal)> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Returns the line that the journal got.
    fn write(&self, mut event: Event) -> Result<String, Diagnostic> {
        if let Event::LineStarted { text, .. } | Event::Failed { message: text, .. } = &mut event {
            *text = self.mask.hide(text).into_owned();
        }
        // What is about to be done must outlast a power cut. What was done can be found out again.
        let must_last = matches!(event, Event::Started { .. } | Event::LineStarted { .. });
        let (line, flush) = {
            let (record, journal) = &mut *self.books();
            (enter(record, journal, event)?, journal.flusher())
        };
        // Outside the lock, so that the disk can serve many hosts with one flush.
        if must_last {
            flush()?;
        }
        Ok(line)
    }
}

fn enter(record: &mut Record, journal: &mut Journal, event: Event) -> Result<String, Diagnostic> {
    let entry = Entry { time: Timestamp::now(), event };
    let line = journal.append(&entry)?;
    record.apply(entry.event);
    Ok(line)
}
