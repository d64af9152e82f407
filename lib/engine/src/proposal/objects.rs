//! Looking for apps whose objects have drifted.

use std::collections::{BTreeMap, HashSet};

use caulk_base::Diagnostic;
use caulk_plan::{AppDrift, Fact};
use caulk_spec::record::{StepKey, StepKind};

use crate::apps::{Differences, Inventory, Slot};
use crate::{Observer, Proposal};

/// What was found of the apps that the plan does not launch.
#[derive(Default)]
pub(crate) struct ObjectDrift {
    /// Each app that was looked at, by the key of its launch.
    pub(crate) apps: BTreeMap<StepKey, Differences>,
    /// The apps of the goal that could not be looked at.
    pub(crate) unknown: Vec<String>,
}

impl Proposal<'_> {
    /// Returns whether the plan must be made again.
    pub(super) fn look_at_objects(&mut self, observer: &dyn Observer) -> Result<bool, Diagnostic> {
        let record = &self.cluster.record;
        let launches = self.plan.tasks().filter(|task| task.key.kind == StepKind::Launch);
        let launches: HashSet<&StepKey> = launches.map(|task| &task.key).collect();
        let runs_kubernetes = self.runs_kubernetes();
        // Other apps are looked at too, to tell later what this run's own lines have done to them.
        let has_lines = self.plan.tasks().any(|task| task.may_act_on_kubernetes());
        let apps = self.plan.apps.iter().filter(|app| {
            let slot = Slot::of(record, &app.key, &app.env, runs_kubernetes);
            (app.is_in_goal || has_lines)
                && !launches.contains(&app.key)
                && !slot.is_some_and(|slot| self.prediction.is_silent(&slot))
        });
        let limits = &self.cluster.context.limits;
        let salt = &self.cluster.credentials.template_seed;
        for group in Inventory::groups(apps, record) {
            let id = group[0].0.host;
            if !self.fleet.has_tried(id) {
                self.fleet.observe(&self.cluster, &[id].into(), observer)?;
            }
            // A host that is down is among the unknown already.
            let Some(host) = self.fleet.host(id) else { continue };
            let found =
                Inventory::take(host, &group, limits).and_then(|it| it.differences(host, limits));
            let in_goal = || group.iter().map(|(app, _)| app).filter(|app| app.is_in_goal);
            let found = match found {
                Ok(found) => found,
                Err(fault) => {
                    let names: Vec<&str> = in_goal().map(|app| app.name()).collect();
                    self.objects.give_up(&names, fault.into(), observer);
                    continue;
                }
            };
            for app in in_goal() {
                if let Err(error) = &app.manifests {
                    self.objects.give_up(&[app.name()], error.clone(), observer);
                }
            }
            for ((app, _), mut differences) in group.iter().zip(found) {
                let recorded = record.installed_for(&app.key).and_then(|it| it.as_left.clone());
                // Nothing tells whose changes these are, and a newer caulk must not undo them unasked.
                let as_left = recorded.unwrap_or_else(|| {
                    let found = differences.hashes_of_changes(salt);
                    self.fleet
                        .observed
                        .facts
                        .push(Fact::ObjectsFirstSeen(app.key.clone(), found.clone()));
                    found
                });
                differences.forget(&as_left, salt);
                if app.is_in_goal && !differences.is_empty() {
                    let has_releases = differences.missing_releases.is_empty();
                    let drift = if has_releases { AppDrift::Objects } else { AppDrift::Release };
                    self.fleet.observed.drifted_apps.insert(app.key.clone(), drift);
                }
                self.objects.apps.insert(app.key.clone(), differences);
            }
        }
        self.take_in_facts();
        Ok(!self.fleet.observed.drifted_apps.is_empty())
    }
}

impl ObjectDrift {
    fn give_up(&mut self, names: &[&str], cause: Diagnostic, observer: &dyn Observer) {
        if !names.is_empty() {
            let what = format!("the objects of {}", names.join(", "));
            observer.notice(&cause.into_warning().context(format_args!("cannot look at {what}")));
            self.unknown.push(what);
        }
    }
}
