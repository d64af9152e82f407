//! One step on one host.

use caulk_base::{Diagnostic, RelPath};
use caulk_host::{Host, Identity, RenderedFile};
use caulk_plan::{Placement, Task};
use caulk_spec::record::{Event, HostId, StepKind};

use super::line::line_failure;
use super::{Executor, Turn};
use crate::Progress;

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
    pub(super) fn task(
        &self,
        host: Option<&mut Host>,
        turn: &Turn<'_>,
        task: &Task,
    ) -> Result<(), Diagnostic> {
        let (key, name) = (task.key.clone(), self.hosts[&task.host()].to_string());
        self.write(Event::Started {
            key: key.clone(),
            title: turn.step.title.clone(),
            host_name: name.clone(),
            attempt: task.attempt.clone(),
        })?;
        let outcome = match host {
            _ if !task.reaches_host => Ok(()),
            Some(host) => self.work(host, &name, turn, task),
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
                Err(error.context(format_args!("{name}: {}", turn.step.title)))
            }
        }
    }

    fn work(
        &self,
        host: &mut Host,
        name: &str,
        turn: &Turn<'_>,
        task: &Task,
    ) -> Result<(), Failure> {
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
        self.supply(host, name, task)?;
        self.write(Event::Placed { key: task.key.clone(), app: task.app.clone().map(Box::new) })?;
        let mut unseen = task.attempt.job.clone();
        for (index, line) in task.lines.iter().enumerate().skip(task.attempt.lines_done) {
            self.observer.progress(Progress::Line { host: name, text: &line.text });
            let mut run = |job| self.run(host, name, turn, task, line, job);
            // A line that failed while nobody watched is tried again, like any that failed.
            let exit = match unseen.take().map(&mut run).transpose()? {
                Some((exit, was_watched)) if exit.success() || was_watched => exit,
                _ => run(format!("{}-{}-{}", self.serial, turn.number, index + 1))?.0,
            };
            if !exit.success() {
                self.diagnose(host, name, task);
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
        let is_omitted =
            |path: &RelPath| placement.omit.iter().any(|it| path.strip_prefix(it).is_some());
        let entries: Vec<_> =
            tree.entries().iter().filter(|it| !is_omitted(&it.path)).cloned().collect();
        let synced =
            host.sync_tree(&placement.folder, &entries, &|path| tree.open(path), &mut sending)?;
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
}
