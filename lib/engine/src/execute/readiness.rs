//! Waits until apps are ready, and explains those that do not become so.

use std::sync::Arc;
use std::time::{Duration, Instant};

use caulk_base::{Code, Diagnostic};
use caulk_host::Host;
use caulk_plan::PlannedApp;
use caulk_spec::record::{Created, StepKey};

use super::Executor;
use super::failure::Failure;
use crate::apps::{Inventory, Look, run_checks};
use crate::{Progress, Stream};

/// A container with no probe is ready from its start. It must stay so for this long, so that one
/// which crashes at once is not taken to run.
const STEADY: Duration = Duration::from_secs(5);
const SHORTEST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
/// A check that begins near the end of the timeout still gets this long.
const LEAST_TIME_FOR_CHECKS: Duration = Duration::from_secs(10);
/// An error lists at most this many objects of one app.
const MOST_TROUBLES: usize = 10;

/// Apps that are looked at together.
struct Group {
    apps: Vec<(Arc<PlannedApp>, Vec<Created>)>,
    /// It is taken at the first look that the cluster answers.
    inventory: Option<Inventory>,
}

struct Waiting<'a> {
    app: &'a Arc<PlannedApp>,
    /// The index of its group, unless it holds no object.
    group: Option<usize>,
    look: Look,
    ready_since: Option<Instant>,
    is_done: bool,
}

impl Executor<'_> {
    pub(super) fn await_apps(
        &self,
        host: &mut Host,
        name: &str,
        apps: &[Arc<PlannedApp>],
    ) -> Result<(), Failure> {
        let groups = Inventory::groups(apps, self.state().record).into_iter();
        let mut groups: Vec<Group> = groups.map(|apps| Group { apps, inventory: None }).collect();
        let group_of = |key: &StepKey| {
            groups.iter().position(|it| it.apps.iter().any(|(app, _)| app.key == *key))
        };
        let mut waiting: Vec<Waiting<'_>> =
            apps.iter().map(|app| Waiting::new(app, group_of(&app.key))).collect();
        let start = Instant::now();
        let mut said = String::new();
        loop {
            waiting.iter_mut().for_each(|it| it.look = Look::default());
            for (index, group) in groups.iter_mut().enumerate() {
                let mut members: Vec<_> =
                    waiting.iter_mut().filter(|it| it.group == Some(index)).collect();
                self.look_at(host, name, group, &mut members)?;
            }
            for app in &mut waiting {
                self.judge(host, name, app, start)?;
            }
            if waiting.iter().all(|app| app.is_done) {
                return Ok(());
            }
            let unwell = || waiting.iter().filter(|app| !app.look.troubles.is_empty());
            if unwell().any(|it| it.look.has_failed || start.elapsed() >= it.app.timeout) {
                unwell().for_each(|app| self.show_causes(host, name, app, &groups));
                return Err(not_ready(unwell(), start.elapsed()).into());
            }
            let first = unwell().flat_map(|app| &app.look.troubles).next();
            if let Some(trouble) = first.and_then(|it| it.lines().next()).filter(|it| *it != said) {
                trouble.clone_into(&mut said);
                self.observer.progress(Progress::Status { host: name, text: &said });
            }
            if self.stop.comes_within((start.elapsed() / 10).clamp(SHORTEST_PAUSE, LONGEST_PAUSE)) {
                return Err(Failure::stopped());
            }
        }
    }

    /// An API server that does not answer is one more thing to wait for.
    fn look_at(
        &self,
        host: &mut Host,
        name: &str,
        group: &mut Group,
        members: &mut [&mut Waiting<'_>],
    ) -> Result<(), Failure> {
        let limits = self.guard.limits;
        let looks = self.with_reconnection(name, || {
            let inventory = group
                .inventory
                .take()
                .map_or_else(|| Inventory::take(host, &group.apps, limits), Ok)?;
            let inventory = group.inventory.insert(inventory);
            let looks = inventory.look(host, limits)?;
            for look in &looks {
                for pod in inventory.unblock_updates(host, look, limits)? {
                    let text =
                        &format!("deleted {pod}, which is broken and held up its own update");
                    self.observer.progress(Progress::Remark { host: name, text });
                }
            }
            Ok::<_, crate::apps::Fault>(looks)
        });
        match looks {
            Ok(looks) => members.iter_mut().zip(looks).for_each(|(app, look)| app.look = look),
            Err(failure) if failure.kind.is_some() => return Err(failure),
            Err(failure) => {
                let trouble = format!("its objects cannot be seen: {}", failure.error.message);
                members.iter_mut().for_each(|app| app.look.troubles.push(trouble.clone()));
            }
        }
        Ok(())
    }

    /// An app that was ready and no longer is must become so again, since all must run in the end.
    fn judge(
        &self,
        host: &mut Host,
        name: &str,
        it: &mut Waiting<'_>,
        start: Instant,
    ) -> Result<(), Failure> {
        if !it.look.troubles.is_empty() {
            it.ready_since = None;
            it.is_done = false;
            return Ok(());
        }
        let is_steady = it.ready_since.get_or_insert_with(Instant::now).elapsed() >= STEADY;
        if !it.is_done && (is_steady || !it.look.has_workloads) {
            let limit = it.app.timeout.saturating_sub(start.elapsed()).max(LEAST_TIME_FOR_CHECKS);
            let failure = self.with_reconnection(name, || run_checks(host, it.app, limit))?;
            it.is_done = failure.is_none();
            it.look.troubles.extend(failure);
        }
        Ok(())
    }

    /// They are shown as output, and not put in the error, so that no container's log gets into the record.
    fn show_causes(&self, host: &mut Host, name: &str, app: &Waiting<'_>, groups: &[Group]) {
        let Some(inventory) = app.group.and_then(|index| groups[index].inventory.as_ref()) else {
            return;
        };
        for line in inventory.causes(host, &app.look, self.guard.limits) {
            let bytes = format!("{line}\n").into_bytes();
            self.observer.progress(Progress::Output {
                host: name,
                stream: Stream::Err,
                bytes: &bytes,
            });
        }
    }
}

impl<'a> Waiting<'a> {
    fn new(app: &'a Arc<PlannedApp>, group: Option<usize>) -> Self {
        Self { app, group, look: Look::default(), ready_since: None, is_done: false }
    }
}

fn not_ready<'a>(apps: impl Iterator<Item = &'a Waiting<'a>>, waited: Duration) -> Diagnostic {
    let mut lines = Vec::new();
    for Waiting { app, look, .. } in apps {
        let state = if look.has_failed {
            "has failed".to_owned()
        } else {
            format!("is not ready after {} s", waited.as_secs())
        };
        lines.push(format!("the app {} {state}", app.name()));
        lines.extend(look.troubles.iter().take(MOST_TROUBLES).map(|it| format!("  {it}")));
        if let more @ 1.. = look.troubles.len().saturating_sub(MOST_TROUBLES) {
            lines.push(format!("  and {more} more"));
        }
    }
    Diagnostic::coded(Code::NotReady, lines.join("\n"))
        .help("mend the cause, or raise the app's ready.timeout; the same command waits again")
}
