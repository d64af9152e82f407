//! Puts an app's objects back, and notes how a run has left them.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use caulk_host::Host;
use caulk_plan::{Plan, PlannedApp, Task};
use caulk_spec::record::{Event, StepKey, StepKind};

use super::Executor;
use super::failure::Failure;
use crate::Progress;
use crate::apps::{Fault, Inventory};
use crate::fleet::Fleet;
use crate::proposal::ObjectDrift;

/// A controller may write an object's status between the look and the repair, which then fails.
const TRIES: usize = 3;

impl Executor<'_> {
    /// It looks again, since the objects may have changed since the plan was made.
    pub(super) fn repair(
        &self,
        host: &mut Host,
        name: &str,
        task: &Task,
        app: &Arc<PlannedApp>,
    ) -> Result<(), Failure> {
        let limits = self.guard.limits;
        let Some(group) = Inventory::groups([app], self.state().record).pop() else {
            return Ok(());
        };
        let as_left = self.as_left(app).unwrap_or_default();
        let login = self.supplies.env(task)?;
        let mut try_once = || -> Result<(), Fault> {
            let mut inventory = Inventory::take(host, &group, limits)?;
            // A namespace that is put back needs its pull Secret again.
            if let Some((folder, _)) = task.node.wrappers() {
                inventory.use_wrappers(folder, login.clone());
            }
            for mut differences in inventory.differences(host, limits)? {
                differences.forget(&as_left, self.salt);
                for object in &differences.objects {
                    let verb = if object.is_missing() { "create" } else { "replace" };
                    let text = &format!("kubectl {verb} {}", object.id);
                    self.observer.progress(Progress::Line { host: name, text });
                }
                inventory.put_back(host, &differences, limits)?;
            }
            Ok(())
        };
        let mut tries = 1;
        loop {
            match self.with_reconnection(name, &mut try_once) {
                Err(failure) if tries < TRIES && failure.error.message.contains("(Conflict)") => {
                    tries += 1
                }
                Err(mut failure) if failure.kind.is_none() => {
                    failure.error.help.get_or_insert_with(|| {
                        format!("mend the object by hand, or change the app to match it; `--skip {}` leaves it", app.name())
                    });
                    return Err(failure);
                }
                outcome => return outcome,
            }
        }
    }

    /// Whatever the run's own lines have done to apps' objects must not count as drift later, or the
    /// next `apply` would undo it. Where this look fails, that `apply` shows it first.
    pub(super) fn note_objects_as_left(
        &self,
        plan: &Plan,
        succeeded: &[StepKey],
        before: &ObjectDrift,
        fleet: &mut Fleet,
    ) {
        let is_repair = |kind: StepKind| kind == StepKind::Repair;
        if !plan.tasks().any(|task| task.may_act_on_kubernetes() || is_repair(task.key.kind)) {
            return;
        }
        let limits = self.guard.limits;
        let written: HashSet<StepKey> = (succeeded.iter())
            .filter(|key| is_repair(key.kind) || key.kind == StepKind::Launch)
            .map(|key| StepKey { kind: StepKind::Launch, ..key.clone() })
            .collect();
        let is_written = |app: &PlannedApp| written.contains(&app.key);
        let known: Vec<_> = plan
            .apps
            .iter()
            .filter(|app| is_written(app) || before.apps.contains_key(&app.key))
            .collect();
        let groups = Inventory::groups(known, self.state().record);
        for group in groups {
            let Some(host) = fleet.host(group[0].0.host) else { continue };
            let found =
                Inventory::take(host, &group, limits).and_then(|it| it.differences(host, limits));
            for ((app, _), found) in group.iter().zip(found.unwrap_or_default()) {
                let mut differences = found.hashes(self.salt);
                // Drift from before the run stays drift, unless the server has just been given the
                // declared values and has made this of them.
                if let Some(drift) = before.apps.get(&app.key).filter(|_| !is_written(app)) {
                    differences = &differences - &drift.hashes(self.salt);
                }
                if self.as_left(app).as_ref() != Some(&differences) {
                    _ = self.write(Event::ObjectsLeft { key: app.key.clone(), differences });
                }
            }
        }
    }

    fn as_left(&self, app: &PlannedApp) -> Option<BTreeSet<String>> {
        self.state().record.installed_for(&app.key)?.as_left.clone()
    }
}
