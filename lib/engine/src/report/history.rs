//! Past runs, read from their journals.

use std::collections::HashMap;

use caulk_base::Diagnostic;
use caulk_secrets::Mask;
use caulk_spec::record::Event;
use jiff::Timestamp;
use serde::Serialize;

use super::State;
use crate::Cluster;

#[derive(Serialize)]
pub struct RunReport {
    pub version: u32,
    pub serial: u64,
    pub request: String,
    /// Who made it, where the cluster is not this machine.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub operator: Option<String>,
    pub state: State,
    pub started: Option<Timestamp>,
    pub ended: Option<Timestamp>,
    pub steps: Vec<TaskRun>,
}

/// One step on one host.
#[derive(Serialize)]
pub struct TaskRun {
    pub title: String,
    pub host: String,
    pub image: Option<String>,
    pub app: Option<String>,
    pub state: State,
    /// Those that were started.
    pub lines: Vec<String>,
    pub error: Option<String>,
}

impl Cluster<'_> {
    /// Oldest first.
    pub fn history(&self) -> Result<Vec<RunReport>, Diagnostic> {
        let mask = self.mask();
        (1..=self.record.serial).map(|serial| self.masked_report(serial, &mask)).collect()
    }

    pub(crate) fn require_run(&self, serial: u64) -> Result<(), Diagnostic> {
        if (1..=self.record.serial).contains(&serial) {
            return Ok(());
        }
        Err(Diagnostic::error(format!("there is no run {serial}"))
            .help("`caulk history` lists them"))
    }

    pub fn run_report(&self, serial: u64) -> Result<RunReport, Diagnostic> {
        self.require_run(serial)?;
        self.masked_report(serial, &self.mask())
    }

    /// A journal is masked as it is written, but by a caulk that may have known fewer forms.
    fn masked_report(&self, serial: u64, mask: &Mask) -> Result<RunReport, Diagnostic> {
        let open = self.unfinished_state(serial);
        let mut run = RunReport {
            version: super::VERSION,
            serial,
            request: String::new(),
            operator: None,
            state: open,
            started: None,
            ended: None,
            steps: Vec::new(),
        };
        let mut positions = HashMap::new();
        for entry in self.folder.run(serial)? {
            match entry.event {
                Event::Began { request, operator, .. } => {
                    (run.request, run.operator, run.started) = (request, operator, Some(entry.time))
                }
                Event::Started { key, title, host_name: host, .. } => {
                    positions.insert(key.clone(), run.steps.len());
                    run.steps.push(TaskRun {
                        title,
                        host,
                        image: key.image,
                        app: key.app,
                        state: open,
                        lines: Vec::new(),
                        error: None,
                    });
                }
                Event::LineStarted { key, text, .. } => positions
                    .get(&key)
                    .into_iter()
                    .for_each(|&at| run.steps[at].lines.push(mask.hide(&text).into_owned())),
                Event::Succeeded { key, .. } => positions
                    .get(&key)
                    .into_iter()
                    .for_each(|&at| run.steps[at].state = State::Succeeded),
                Event::Failed { key, message, .. } => {
                    if let Some(&at) = positions.get(&key) {
                        run.steps[at].state = State::Failed;
                        run.steps[at].error = Some(mask.hide(&message).into_owned());
                    }
                }
                Event::Ended { succeeded, .. } => {
                    (run.state, run.ended) = (
                        if succeeded { State::Succeeded } else { State::Failed },
                        Some(entry.time),
                    );
                }
                Event::OutputChecked { .. }
                | Event::Placed { .. }
                | Event::Reached { .. }
                | Event::CustodyChanged { .. }
                | Event::LineSucceeded { .. } => {}
            }
        }
        Ok(run)
    }

    /// The state of something that run `serial` began, and did not see to its end.
    pub(super) fn unfinished_state(&self, serial: u64) -> State {
        if serial == self.record.serial && self.folder.is_locked() {
            State::Running
        } else {
            State::Interrupted
        }
    }
}
