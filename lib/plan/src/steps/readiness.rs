//! Waiting until the apps that a run has launched are ready.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use caulk_spec::record::{HostId, StepKey, StepKind};
use serde_json::json;

use super::progress::Fingerprints;
use crate::builder::Builder;
use crate::{AppWork, Inputs, PlannedApp, Reason};

/// A title names at most this many apps.
const MOST_NAMES: usize = 4;

/// The wait comes after all launches, since one app may need a later one. Each launch marks its app
/// in the record, and only the wait takes that mark away, so a run that stops between loses nothing.
pub(crate) fn await_apps(inputs: Inputs<'_>, out: &mut Builder) {
    let plan = &mut out.plan;
    let apps: HashMap<StepKey, &Arc<PlannedApp>> =
        plan.apps.iter().map(|app| (app.ready_key(), app)).collect();
    let mut marked = Vec::new();
    for task in plan.steps.iter_mut().flat_map(|step| &mut step.tasks) {
        let mark = StepKey { kind: StepKind::Ready, ..task.key.clone() };
        let holds_something = match task.key.kind {
            StepKind::Launch => task.outcome.created.as_ref().is_some_and(|it| !it.is_empty()),
            StepKind::Repair => true,
            StepKind::RestartWorkloads => {
                // Any of the image's apps may have a workload that this restarts.
                let own = plan.apps.iter().filter(|app| app.key.image == task.key.image);
                task.outcome.undone.extend(own.map(|app| app.ready_key()));
                marked.extend(task.outcome.undone.iter().cloned());
                continue;
            }
            _ => continue,
        };
        if apps.get(&mark).is_some_and(|app| holds_something || !app.ready_lines.is_empty()) {
            task.outcome.undone.push(mark.clone());
            marked.push(mark);
        }
    }
    let mut by_host: BTreeMap<HostId, Vec<Arc<PlannedApp>>> = BTreeMap::new();
    for app in plan.apps.iter().filter(|app| app.is_in_goal) {
        if marked.contains(&app.ready_key()) || inputs.record.steps.contains_key(&app.ready_key()) {
            by_host.entry(app.host).or_default().push(Arc::clone(app));
        }
    }
    for (host, apps) in by_host {
        let key = StepKey::of_cluster(StepKind::Ready);
        let mut task =
            inputs.progress().task(key, host, Reason::Needed, Fingerprints::of(&json!(null)));
        let title = match apps.len() {
            ..=MOST_NAMES => apps.iter().map(|app| app.name()).collect::<Vec<_>>().join(", "),
            count => format!("{count} apps"),
        };
        task.outcome.seen_ready = apps.iter().map(|app| app.ready_key()).collect();
        task.app_work = Some(AppWork::Await(apps));
        out.add(StepKind::Ready, format!("wait for {title}"), vec![task]);
    }
}
