//! Carries out a plan, writing each thing to the journal before it is done.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_host::{ErrorKind, Exit, Host, HostError, Identity, Job, JobEvent, RenderedFile};
use caulk_plan::{Layout, Line, Placement, Step, Task};
use caulk_spec::record::{Event, HostId, HostState, StepKind};
use caulk_spec::{Program, Record};
use jiff::Timestamp;

use crate::catalog::StoreCatalog;
use crate::storage::{Entry, Folder, Journal};
use crate::{Observer, Progress, Proposal, Stream};

/// How often a line's output is picked up again after the link has dropped.
const RECONNECTIONS: u32 = 2;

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

        cluster.record.serial += 1;
        cluster.record.running = true;
        // The journal is emptied first: a record must never be replayed with an older one.
        let journal = cluster.folder.start_run(cluster.record.serial)?;
        cluster.folder.save(&cluster.record, &cluster.credentials)?;
        let executor = Executor {
            identity: (cluster.record.id.clone(), cluster.record.name.to_string()),
            serial: cluster.record.serial,
            hosts: cluster.record.hosts.iter().map(|(id, host)| (*id, host.clone())).collect(),
            layout: cluster.layout(),
            folder: &cluster.folder,
            catalog: &self.catalog,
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
            let work = step.tasks.iter().map(|task| (task.host(), task));
            self.fleet.each(work, |host, task| executor.task(host, step, number, task))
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
    timeout: Option<Duration>,
    observer: &'a dyn Observer,
    books: Mutex<(&'a mut Record, Journal)>,
}

struct Failure {
    error: Diagnostic,
    /// False while the line that was started may be running, or may have ended unseen.
    job_ended: bool,
}

impl<E: Into<Diagnostic>> From<E> for Failure {
    fn from(error: E) -> Self {
        Self { error: error.into(), job_ended: false }
    }
}

impl Executor<'_> {
    fn write(&self, event: Event) -> Result<(), Diagnostic> {
        let (record, journal) = &mut *self.books.lock().unwrap_or_else(PoisonError::into_inner);
        let entry = Entry { time: Timestamp::now(), event };
        journal.append(&entry)?;
        record.apply(entry.event);
        Ok(())
    }

    fn task(
        &self,
        host: Option<&mut Host>,
        step: &Step,
        number: usize,
        task: &Task,
    ) -> Result<(), Diagnostic> {
        let (key, name) = (task.key.clone(), self.hosts[&task.host()].to_string());
        self.write(Event::Started {
            key: key.clone(),
            title: step.title.clone(),
            host_name: name.clone(),
            attempt: task.attempt.clone(),
        })?;
        let outcome = match host {
            _ if !task.reaches_host => Ok(()),
            Some(host) => self.work(host, &name, number, task),
            None => Err(Diagnostic::error("the host was not reached").into()),
        };
        self.observer.progress(Progress::HostDone { host: &name });
        match outcome {
            Ok(()) => self.write(Event::Succeeded {
                key,
                success: task.success.clone(),
                gains: task.gains.clone(),
            }),
            Err(Failure { mut error, job_ended }) => {
                // If this cannot be written either, the step stays on record as unfinished.
                _ = self.write(Event::Failed { key, message: error.message.clone(), job_ended });
                error.help.get_or_insert_with(|| {
                    "mend the cause and give the same command again; it resumes here".to_owned()
                });
                Err(error.context(format_args!("{name}: {}", step.title)))
            }
        }
    }

    fn work(&self, host: &mut Host, name: &str, number: usize, task: &Task) -> Result<(), Failure> {
        if task.key.kind == StepKind::Join {
            let (cluster_id, cluster_name) = self.identity.clone();
            host.claim(
                &self.layout.root,
                &Identity { cluster_id, cluster_name, host_id: task.host().0.to_string() },
            )?;
        }
        if let Some(placement) = &task.placement {
            self.place(host, name, task.host(), placement)?;
        }
        self.write(Event::Placed { key: task.key.clone(), app: task.app.clone().map(Box::new) })?;
        let mut unseen = task.attempt.job.clone();
        for (index, line) in task.lines.iter().enumerate().skip(task.attempt.lines_done) {
            self.observer.progress(Progress::Line { host: name, text: &line.text });
            let earlier =
                unseen.take().map(|job| self.run(host, name, task, line, job)).transpose()?;
            // A line that failed while nobody watched is tried again, like any that failed.
            let exit = match earlier {
                Some((exit, was_watched)) if exit.success() || was_watched => exit,
                _ => {
                    self.run(
                        host,
                        name,
                        task,
                        line,
                        format!("{}-{number}-{}", self.serial, index + 1),
                    )?
                    .0
                }
            };
            if !exit.success() {
                return Err(Failure { error: line_failure(line, exit), job_ended: true });
            }
            self.write(Event::LineSucceeded { key: task.key.clone() })?;
        }
        if !task.removes.is_empty() {
            host.remove(&task.removes)?;
        }
        Ok(())
    }

    fn place(
        &self,
        host: &mut Host,
        name: &str,
        id: HostId,
        placement: &Placement,
    ) -> Result<(), Diagnostic> {
        let tree = self.catalog.open(&placement.image, self.hosts[&id].platform.as_ref())?.tree;
        let mut sending =
            |sent, total| self.observer.progress(Progress::Sending { host: name, sent, total });
        let synced = host.sync_tree(
            &placement.folder,
            tree.entries(),
            &|path| tree.open(path),
            &mut sending,
        )?;
        self.observer.progress(Progress::Sent {
            host: name,
            files: synced.files,
            bytes: synced.bytes,
        });
        let mut files = Vec::new();
        for file in &placement.files {
            self.folder.keep_file(&file.bytes)?;
            files.push(RenderedFile {
                path: file.path.clone(),
                mode: file.mode,
                bytes: file.bytes.clone(),
            });
        }
        Ok(host.checkout(&placement.folder, &placement.part, &placement.keep, &files)?)
    }

    /// How the job ended, and whether it was still running when this run came to it.
    fn run(
        &self,
        host: &mut Host,
        name: &str,
        task: &Task,
        line: &Line,
        job: String,
    ) -> Result<(Exit, bool), Diagnostic> {
        let folder = self.layout.job(&job);
        self.write(Event::LineStarted {
            key: task.key.clone(),
            text: line.text.clone(),
            job,
            creates: line.creates.clone(),
        })?;
        let program = for_host(&line.program);
        let job = Job {
            folder,
            workdir: task.workdir.clone(),
            env: task.env.exported(),
            program,
            timeout: self.timeout,
        };
        let mut was_watched = true;
        let mut events = |event: JobEvent<'_>| {
            was_watched &= event != JobEvent::AlreadyFinished;
            self.observer.progress(progress_of(name, event));
        };
        let is_lost = |result: &Result<Exit, HostError>| {
            result.as_ref().is_err_and(|error| error.kind() == ErrorKind::LinkLost)
        };
        let mut result = host.run_job(&job, &mut events);
        for _ in 0..RECONNECTIONS {
            if is_lost(&result) {
                self.observer.progress(Progress::Remark {
                    host: name,
                    text: "the link dropped; connecting again",
                });
                result = host.run_job(&job, &mut events);
            }
        }
        let unknown = |error: HostError| {
            Diagnostic::from(error).context(format_args!("`{}` was not seen to its end", line.text))
        };
        Ok((result.map_err(unknown)?, was_watched))
    }
}

pub(crate) fn for_host(program: &Program) -> caulk_host::Program {
    match program.clone() {
        Program::Argv(words) => caulk_host::Program::Argv(words),
        Program::Shell(script) => caulk_host::Program::Shell(script),
    }
}

pub(crate) fn progress_of<'a>(host: &'a str, event: JobEvent<'a>) -> Progress<'a> {
    let remark = |text| Progress::Remark { host, text };
    match event {
        JobEvent::Stdout(bytes) => Progress::Output { host, stream: Stream::Out, bytes },
        JobEvent::Stderr(bytes) => Progress::Output { host, stream: Stream::Err, bytes },
        JobEvent::Reattached => remark("the line is still running; its output follows"),
        JobEvent::AlreadyFinished => {
            remark("the line had already ended; `caulk logs` has its output")
        }
        JobEvent::OutcomeUnknown => {
            remark("the line was cut off, so its outcome is unknown; running it again")
        }
    }
}

fn line_failure(line: &Line, exit: Exit) -> Diagnostic {
    match exit {
        Exit::TimedOut => {
            Diagnostic::error(format!("`{}` was stopped at the time limit", line.text))
                .help("raise --timeout or CAULK_TIMEOUT; with neither, there is no limit")
        }
        Exit::Code(code) => {
            Diagnostic::error(format!("`{}` failed with exit status {code}", line.text))
        }
    }
}
