//! How a cluster stands, by its record alone.

use std::fmt;
use std::sync::Arc;

use caulk_base::Diagnostic;
use caulk_plan::{Goal, Observed, Operation, Plan, PlannedApp};
use caulk_secrets::Mask;
use caulk_spec::record::{Attempt, HostId, ImageState, StepKey, StepKind};
use serde::Serialize;

use super::Health;
use super::history::unfinished_state;
use crate::catalog::StoreCatalog;
use crate::kubernetes::KubernetesStatus;
use crate::proposal::planner_inputs;
use crate::{ApiServerReport, Cluster};

#[derive(Serialize)]
pub struct Status {
    pub version: u32,
    pub cluster: String,
    pub id: String,
    pub serial: u64,
    pub hosts: Vec<HostStatus>,
    pub images: Vec<ImageStatus>,
    pub apps: Vec<AppStatus>,
    pub problems: Vec<Problem>,
    /// For the caller to fill in, as it is not by the record alone.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes: Option<KubernetesStatus>,
    /// The caller fills this in too.
    #[serde(rename = "apiServers", skip_serializing_if = "Vec::is_empty")]
    pub api_servers: Vec<ApiServerReport>,
    /// What it takes to look at the apps that are up to date.
    #[serde(skip)]
    pub(super) planned: Vec<Arc<PlannedApp>>,
}

#[derive(Serialize)]
pub struct HostStatus {
    pub address: String,
    pub roles: Vec<String>,
    pub platform: Option<String>,
    pub state: State,
    /// What is wrong with it, if `status --check` has found anything.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub trouble: Option<String>,
}

#[derive(Serialize)]
pub struct ImageStatus {
    pub id: String,
    pub name: String,
    pub digest: String,
    pub state: State,
    /// What its entry remembers.
    pub env: Vec<String>,
    /// The user's own, if there is one.
    pub command: Vec<String>,
}

#[derive(Serialize)]
pub struct AppStatus {
    pub name: String,
    pub image: String,
    pub launch: Vec<String>,
    pub state: State,
    /// The releases and objects that it is recorded to hold.
    pub holds: Vec<String>,
    /// How it stands now. It is `None` if nothing was looked at, or the app was never launched.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub health: Option<Health>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub troubles: Vec<String>,
}

/// A step that failed.
#[derive(Serialize)]
pub struct Problem {
    pub host: String,
    pub image: Option<String>,
    pub app: Option<String>,
    pub error: String,
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    Succeeded,
    /// `apply` has something to do for it.
    Pending,
    Running,
    Interrupted,
    Failed,
}

/// A step that is still to do, or was left unfinished.
struct Open<'a> {
    key: &'a StepKey,
    state: State,
}

/// Also returns a warning if it cannot tell what work is pending.
pub fn status(cluster: &Cluster<'_>) -> (Status, Option<Diagnostic>) {
    let record = &cluster.record;
    let catalog = StoreCatalog::new(&cluster.context.store, &cluster.folder);
    let goal = Goal::for_all(Operation::Converge, record);
    let observed = Observed::default();
    let layout = cluster.layout();
    let inputs = planner_inputs(cluster, &goal, &observed, &catalog, &layout);
    let (plan, warning) = match caulk_plan::plan(inputs) {
        Ok(plan) => (plan, None),
        Err(problems) => {
            let warning = Diagnostic::warning(format!(
                "cannot tell what is pending: {}",
                problems.to_string().trim_end()
            ));
            (Plan::default(), Some(warning))
        }
    };
    let attempts =
        || record.steps.iter().filter_map(|(key, state)| Some((key, state.attempt.as_ref()?)));
    let mut open: Vec<Open<'_>> =
        plan.tasks().map(|task| Open { key: &task.key, state: State::Pending }).collect();
    open.extend(attempts().map(|(key, attempt)| Open { key, state: state_of(cluster, attempt) }));
    // An app that was launched and never seen ready has not succeeded.
    let wait = record.attempt(&StepKey::of_cluster(StepKind::Ready));
    let state = wait.map_or(State::Pending, |attempt| state_of(cluster, attempt));
    let marks = record.steps.keys().filter(|key| key.kind == StepKind::Ready && key.app.is_some());
    open.extend(marks.map(|key| Open { key, state }));
    open.sort_by_key(|step| step.key.host);

    let mask = cluster.secrets().mask();
    let status = Status {
        version: super::VERSION,
        cluster: record.name.to_string(),
        id: record.id.clone(),
        serial: record.serial,
        hosts: record.hosts.keys().map(|id| host_status(cluster, *id, &open)).collect(),
        images: record
            .images
            .iter()
            .map(|(id, image)| image_status(cluster, id, image, &open, &mask))
            .collect(),
        apps: app_statuses(cluster, &open),
        problems: attempts()
            .filter_map(|(key, attempt)| problem(cluster, key, attempt, &mask))
            .collect(),
        kubernetes: None,
        api_servers: Vec::new(),
        planned: plan.apps.clone(),
    };
    (status, warning)
}

fn state_of(cluster: &Cluster<'_>, attempt: &Attempt) -> State {
    if attempt.failure.is_some() {
        State::Failed
    } else {
        unfinished_state(cluster, attempt.serial)
    }
}

/// `open` is sorted by host.
fn host_status(cluster: &Cluster<'_>, id: HostId, open: &[Open<'_>]) -> HostStatus {
    let host = &cluster.record.hosts[&id];
    let from_host = &open[open.partition_point(|step| step.key.host < Some(id))..];
    HostStatus {
        address: host.to_string(),
        roles: cluster.record.host_spec(id).map(|host| host.roles.clone()).unwrap_or_default(),
        platform: host.platform.as_ref().map(ToString::to_string),
        trouble: None,
        state: worst(from_host.iter().take_while(|step| step.key.host == Some(id))),
    }
}

fn image_status(
    cluster: &Cluster<'_>,
    id: &str,
    image: &ImageState,
    open: &[Open<'_>],
    mask: &Mask,
) -> ImageStatus {
    let entry = cluster.record.spec.entry(id);
    let command = entry.and_then(|entry| entry.own_command()).map(|command| command.masked_texts());
    ImageStatus {
        id: id.to_owned(),
        name: image.name.to_string(),
        digest: image.digest.to_string(),
        state: worst(open.iter().filter(|step| step.key.image.as_deref() == Some(id))),
        env: entry.map(|entry| cluster.concealed().env(&entry.env, mask)).unwrap_or_default(),
        command: command.iter().flatten().map(|line| mask.hide(line).into_owned()).collect(),
    }
}

/// Those that are installed, and then those that are still to be launched.
fn app_statuses(cluster: &Cluster<'_>, open: &[Open<'_>]) -> Vec<AppStatus> {
    let mut keys: Vec<StepKey> = cluster
        .record
        .apps
        .iter()
        .map(|app| StepKey::of_app(StepKind::Launch, &app.image, &app.name))
        .collect();
    for step in open.iter().filter(|step| step.key.kind == StepKind::Launch) {
        if !keys.contains(step.key) {
            keys.push(step.key.clone());
        }
    }
    let status = |key: StepKey| {
        let state = worst(
            open.iter().filter(|step| (&step.key.image, &step.key.app) == (&key.image, &key.app)),
        );
        let image = key.image.unwrap_or_default();
        let name = key.app.unwrap_or_default();
        let installed = cluster.record.installed(&image, &name);
        let launch = installed.map(|app| app.launch.clone()).unwrap_or_default();
        let holds =
            installed.iter().flat_map(|app| &app.created).map(ToString::to_string).collect();
        AppStatus { name, image, launch, state, holds, health: None, troubles: Vec::new() }
    };
    keys.into_iter().map(status).collect()
}

fn problem(
    cluster: &Cluster<'_>,
    key: &StepKey,
    attempt: &Attempt,
    mask: &Mask,
) -> Option<Problem> {
    let host = cluster
        .record
        .hosts
        .get(&attempt.host)
        .map_or_else(|| "a deleted host".to_owned(), ToString::to_string);
    Some(Problem {
        host,
        image: key.image.clone(),
        app: key.app.clone(),
        error: mask.hide(attempt.failure.as_ref()?).into_owned(),
    })
}

fn worst<'a>(steps: impl Iterator<Item = &'a Open<'a>>) -> State {
    steps.map(|step| step.state).max().unwrap_or(State::Succeeded)
}

impl fmt::Display for State {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Succeeded => "succeeded",
            Self::Pending => "pending",
            Self::Running => "running",
            Self::Interrupted => "interrupted",
            Self::Failed => "failed",
        })
    }
}
