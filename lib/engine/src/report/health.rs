//! How the apps and the hosts stand now, as opposed to what the record says was done.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use caulk_base::Diagnostic;
use caulk_plan::PlannedApp;
use caulk_spec::record::{HostId, InstalledApp, StepKey, StepKind};
use serde::Serialize;

use super::{State, Status};
use crate::apps::{Inventory, run_checks};
use crate::fleet::Fleet;
use crate::replica::replica_hosts;
use crate::{Cluster, Observer};

/// `status` must end, even if an app's own check hangs.
const TIME_FOR_A_CHECK: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Health {
    Healthy,
    Unhealthy,
    /// It has neither objects that caulk knows of nor `ready.cmds`.
    Unchecked,
    /// The look at it has failed.
    Unknown,
}

/// What was seen of one app, or why nothing was.
type Seen = Result<Vec<String>, Diagnostic>;

/// Looks at each installed app's objects, and runs its `ready.cmds`.
pub fn add_health(cluster: &Cluster<'_>, status: &mut Status, observer: &dyn Observer) {
    let record = &cluster.record;
    let limits = &cluster.context.limits;
    let apps: Vec<Arc<PlannedApp>> = record.apps.iter().map(|app| planned(status, app)).collect();
    let mut fleet = Fleet::new(cluster);
    let mut seen: HashMap<StepKey, Seen> = HashMap::new();
    for group in Inventory::groups(&apps, record) {
        let others = replica_hosts(record);
        let looks = first_to_answer(&mut fleet, cluster, group[0].0.host, &others, observer)
            .and_then(|host| Ok(Inventory::take(host, &group, limits)?.look(host, limits)?));
        for (index, (app, _)) in group.iter().enumerate() {
            let troubles = looks.as_ref().map(|looks| looks[index].troubles.clone());
            seen.insert(app.key.clone(), troubles.map_err(Clone::clone));
        }
    }
    for app in &apps {
        let has_checks = record.spec.app(app.name()).is_some_and(|it| !it.ready.cmds.is_empty());
        if has_checks && seen.get(&app.key).is_none_or(|it| it.as_ref().is_ok_and(Vec::is_empty)) {
            let checked =
                first_to_answer(&mut fleet, cluster, app.host, &[], observer).and_then(|host| {
                    if app.ready_lines.is_empty() {
                        return Err(Diagnostic::error(
                            "its ready.cmds cannot be made from the record",
                        ));
                    }
                    Ok(Vec::from_iter(run_checks(host, app, TIME_FOR_A_CHECK)?))
                });
            seen.insert(app.key.clone(), checked);
        }
    }

    let mask = cluster.secrets().mask();
    for app in
        status.apps.iter_mut().filter(|app| record.installed(&app.image, &app.name).is_some())
    {
        let (health, troubles) =
            match seen.remove(&StepKey::of_app(StepKind::Launch, &app.image, &app.name)) {
                None => (Health::Unchecked, Vec::new()),
                Some(Ok(troubles)) if troubles.is_empty() => (Health::Healthy, troubles),
                Some(Ok(troubles)) => (Health::Unhealthy, troubles),
                Some(Err(error)) => (Health::Unknown, vec![error.message]),
            };
        app.health = Some(health);
        app.troubles = troubles.iter().map(|it| mask.hide(it).into_owned()).collect();
    }
}

/// Logs in to every host, and notes those that are down or have lost what caulk did there.
pub fn check_hosts(
    cluster: &Cluster<'_>,
    status: &mut Status,
    observer: &dyn Observer,
) -> Result<(), Diagnostic> {
    let hosts = &cluster.record.hosts;
    let mut fleet = Fleet::new(cluster);
    fleet.observe(cluster, &hosts.keys().copied().collect(), observer)?;
    for (id, host) in hosts.keys().zip(&mut status.hosts) {
        let has_lost_work = fleet.seen.get(id).is_some_and(|it| it.is_reinstalled || it.is_behind);
        let lost_work =
            has_lost_work.then(|| "it has lost some of what caulk did there".to_owned());
        host.trouble = fleet.lost.get(id).map(|loss| loss.error.message.clone()).or(lost_work);
    }
    Ok(())
}

impl Status {
    /// The names of all that is not well. What could not be seen is not well, but an unchecked app is.
    pub fn unwell(&self) -> Vec<String> {
        let hosts =
            self.hosts.iter().filter(|it| it.state != State::Succeeded || it.trouble.is_some());
        let images = self.images.iter().filter(|it| it.state != State::Succeeded);
        let apps = self.apps.iter().filter(|it| {
            it.state != State::Succeeded
                || matches!(it.health, Some(Health::Unhealthy | Health::Unknown))
        });
        let mut names: Vec<String> = hosts.map(|it| format!("host {}", it.address)).collect();
        names.extend(self.kubernetes.iter().flat_map(|it| it.unwell()));
        names.extend(images.map(|it| format!("image {}", it.id)));
        names.extend(apps.map(|it| format!("app {}", it.name)));
        if names.is_empty() && !self.problems.is_empty() {
            names.push("the last run".to_owned());
        }
        names
    }
}

/// An app that the planner could say nothing of is still known by its record.
fn planned(status: &Status, app: &InstalledApp) -> Arc<PlannedApp> {
    let key = StepKey::of_app(StepKind::Launch, &app.image, &app.name);
    status.planned.iter().find(|it| it.key == key).cloned().unwrap_or_else(|| {
        Arc::new(PlannedApp {
            key,
            host: app.host,
            env: app.env.clone(),
            workdir: "/".to_owned(),
            manifests: Ok(Vec::new()),
            timeout: Duration::ZERO,
            ready_lines: Vec::new(),
            is_in_goal: false,
        })
    })
}

/// `own` if it can be logged in to, or else the first of `others` that can.
fn first_to_answer<'f>(
    fleet: &'f mut Fleet,
    cluster: &Cluster<'_>,
    own: HostId,
    others: &[HostId],
    observer: &dyn Observer,
) -> Result<&'f mut caulk_host::Host, Diagnostic> {
    let mut found = own;
    for id in [own].iter().chain(others).filter(|id| cluster.record.hosts.contains_key(*id)) {
        if !fleet.has_tried(*id) {
            fleet.observe(cluster, &[*id].into(), observer)?;
        }
        if fleet.host(*id).is_some() {
            found = *id;
            break;
        }
    }
    let error = fleet.lost.get(&own).map(|loss| loss.error.clone());
    fleet
        .host(found)
        .ok_or_else(|| error.unwrap_or_else(|| Diagnostic::error("its host has left the cluster")))
}

impl fmt::Display for Health {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Healthy => "healthy",
            Self::Unhealthy => "unhealthy",
            Self::Unchecked => "unchecked",
            Self::Unknown => "unknown",
        })
    }
}
