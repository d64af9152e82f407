//! Past runs, read from their journals.

use std::collections::HashMap;

use caulk_base::Diagnostic;
use caulk_secrets::Mask;
use caulk_spec::Record;
use caulk_spec::record::{AppliedBundle, Event};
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
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bundle: Option<AppliedBundle>,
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

/// Lists the runs, oldest first.
pub fn history(cluster: &Cluster<'_>) -> Result<Vec<RunReport>, Diagnostic> {
    let mask = cluster.secrets().mask();
    (1..=cluster.record.serial).map(|serial| masked_report(cluster, serial, &mask)).collect()
}

pub(crate) fn require_run(record: &Record, serial: u64) -> Result<(), Diagnostic> {
    if (1..=record.serial).contains(&serial) {
        return Ok(());
    }
    Err(Diagnostic::error(format!("there is no run {serial}")).help("`caulk history` lists them"))
}

pub fn run(cluster: &Cluster<'_>, serial: u64) -> Result<RunReport, Diagnostic> {
    require_run(&cluster.record, serial)?;
    masked_report(cluster, serial, &cluster.secrets().mask())
}

/// A journal is masked as it is written, but by a caulk that may have known fewer forms.
fn masked_report(cluster: &Cluster<'_>, serial: u64, mask: &Mask) -> Result<RunReport, Diagnostic> {
    let open = unfinished_state(cluster, serial);
    let mut run = RunReport {
        version: super::VERSION,
        serial,
        request: String::new(),
        operator: None,
        bundle: None,
        state: open,
        started: None,
        ended: None,
        steps: Vec::new(),
    };
    let mut positions = HashMap::new();
    for entry in cluster.folder.run(serial)? {
        match entry.event {
            Event::Began { request, operator, bundle, .. } => {
                run.bundle = bundle;
                run.request = request;
                run.operator = operator;
                run.started = Some(entry.time);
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
            Event::LineStarted { key, text, .. } => {
                if let Some(&at) = positions.get(&key) {
                    run.steps[at].lines.push(mask.hide(&text).into_owned());
                }
            }
            Event::Succeeded { key, .. } => {
                if let Some(&at) = positions.get(&key) {
                    run.steps[at].state = State::Succeeded;
                }
            }
            Event::Failed { key, message, .. } => {
                if let Some(&at) = positions.get(&key) {
                    run.steps[at].state = State::Failed;
                    run.steps[at].error = Some(mask.hide(&message).into_owned());
                }
            }
            Event::Ended { succeeded, .. } => {
                run.state = if succeeded { State::Succeeded } else { State::Failed };
                run.ended = Some(entry.time);
            }
            Event::OutputChecked { .. }
            | Event::ObjectsLeft { .. }
            | Event::Placed { .. }
            | Event::Reached { .. }
            | Event::CustodyChanged { .. }
            | Event::LineSucceeded { .. } => {}
        }
    }
    Ok(run)
}

/// The state of something that run `serial` began, and did not see to its end.
pub(super) fn unfinished_state(cluster: &Cluster<'_>, serial: u64) -> State {
    if serial == cluster.record.serial && cluster.folder.is_locked() {
        State::Running
    } else {
        State::Interrupted
    }
}
