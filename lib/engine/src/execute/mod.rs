//! Carries out a plan, writing each thing to the journal before it is done.

mod line;
mod node;
mod task;

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_plan::kubernetes::Grant;
use caulk_plan::{Layout, Step};
use caulk_secrets::Mask;
use caulk_spec::Record;
use caulk_spec::record::{Event, HostId, HostState};
use jiff::Timestamp;

pub(crate) use line::{for_host, progress_of};

use self::node::Supplies;
use crate::catalog::StoreCatalog;
use crate::fleet::Fleet;
use crate::kubernetes::remote::Call;
use crate::storage::{Entry, Folder, Journal};
use crate::{Observer, Progress, Proposal};

impl Proposal<'_> {
    /// `timeout` bounds each line. The cluster must have been opened with `Cluster::lock`.
    pub fn execute(
        mut self,
        timeout: Option<Duration>,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostics> {
        let cluster = &mut self.cluster;
        if cluster.lock.is_none() {
            return Err(Diagnostic::error("the cluster was opened only to be looked at").into());
        }
        cluster.record.abandon(&self.plan.abandoned);
        if self.plan.is_empty() && !self.intent.goal.reruns && !self.intent.ends_cluster {
            if cluster.record != self.before {
                cluster.record.settle();
                cluster.folder.save(&cluster.record, &cluster.credentials)?;
            }
            return Ok(());
        }

        let supplies = Supplies::prepare(cluster.context, &self.plan, &mut cluster.credentials)?;
        cluster.record.serial += 1;
        cluster.record.running = true;
        // The journal is emptied first: a record must never be replayed with an older one.
        let journal =
            cluster.folder.start_run(cluster.record.serial, &cluster.credentials.concealed)?;
        cluster.folder.save(&cluster.record, &cluster.credentials)?;
        let executor = Executor {
            identity: (cluster.record.id.clone(), cluster.record.name.to_string()),
            serial: cluster.record.serial,
            hosts: cluster.record.hosts.iter().map(|(id, host)| (*id, host.clone())).collect(),
            layout: cluster.layout(),
            folder: &cluster.folder,
            catalog: &self.catalog,
            supplies,
            mask: cluster.credentials.concealed.mask(),
            timeout,
            observer,
            books: Mutex::new((&mut cluster.record, journal)),
        };
        executor.write(Event::Began { request: self.intent.description.clone() })?;
        let outcome = self.plan.steps.iter().zip(1..).try_for_each(|(step, number)| {
            observer.progress(Progress::Step {
                number,
                of: self.plan.steps.len(),
                title: &step.title,
                hosts: step.tasks.len(),
            });
            let grant = step.grant.as_ref().map(|grant| executor.obtain(&mut self.fleet, grant));
            let turn = Turn {
                step,
                number,
                grant: grant.transpose().map_err(|it| it.context(&step.title))?,
            };
            let work = step.tasks.iter().map(|task| (task.host(), task));
            self.fleet.each(work, |host, task| executor.task(host, &turn, task))
        });
        let settled = if outcome.is_ok() { self.intent.settles() } else { Vec::new() };
        let ended = executor.write(Event::Ended { succeeded: outcome.is_ok(), settled });
        let Executor { hosts, .. } = executor;

        let closed = ended.and_then(|()| self.close(&hosts, outcome.is_ok()));
        outcome.and(closed.map_err(Into::into))
    }

    fn close(
        &mut self,
        hosts_before: &BTreeMap<HostId, HostState>,
        succeeded: bool,
    ) -> Result<(), Diagnostic> {
        let cluster = &mut self.cluster;
        if succeeded && self.intent.ends_cluster {
            return cluster.folder.erase();
        }
        cluster.record.settle();
        for (_, host) in
            hosts_before.iter().filter(|(id, _)| !cluster.record.hosts.contains_key(*id))
        {
            self.fleet.forget_key(cluster, host)?;
        }
        cluster.folder.save(&cluster.record, &cluster.credentials)
    }
}

struct Executor<'a> {
    /// The cluster's id and name.
    identity: (String, String),
    serial: u64,
    hosts: BTreeMap<HostId, HostState>,
    layout: Layout,
    folder: &'a Folder,
    catalog: &'a StoreCatalog,
    supplies: Supplies<'a>,
    mask: Mask,
    timeout: Option<Duration>,
    observer: &'a dyn Observer,
    books: Mutex<(&'a mut Record, Journal)>,
}

/// A step, as this run carries it out.
struct Turn<'a> {
    step: &'a Step,
    /// Counts from 1.
    number: usize,
    grant: Option<String>,
}

impl Executor<'_> {
    fn obtain(&self, fleet: &mut Fleet, grant: &Grant) -> Result<String, Diagnostic> {
        let call = Call::of("get a join token", &grant.program);
        let answer = fleet.ask(&[grant.host].into(), |_, host| call.text(host)).pop();
        let answer =
            answer.map_or_else(|| Err(Diagnostic::error("the host was not reached")), |it| it.1);
        answer.map_err(|error| {
            error
                .context(&self.hosts[&grant.host])
                .help("`caulk status` shows how the masters stand")
        })
    }

    fn write(&self, mut event: Event) -> Result<(), Diagnostic> {
        if let Event::LineStarted { text, .. } | Event::Failed { message: text, .. } = &mut event {
            *text = self.mask.hide(text).into_owned();
        }
        let (record, journal) = &mut *self.books.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = Entry { time: Timestamp::now(), event };
        journal.append(&entry)?;
        record.apply(entry.event);
        Ok(())
    }
}
