//! The order of a plan, and what its parts share.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use caulk_base::{Diagnostic, Diagnostics, Limits};
use caulk_spec::record::{HostId, StepKey, StepKind};
use caulk_spec::{Entry, MASTER, Record};

use crate::launch::Holdings;
use crate::steps::Course;
use crate::{
    Catalog, Damage, Goal, Image, Layout, Plan, Step, Task, files, selection, unsupported,
};

pub struct Inputs<'a> {
    /// With the wanted Spec already in it.
    pub record: &'a Record,
    pub goal: &'a Goal,
    pub catalog: &'a dyn Catalog,
    /// Hosts that were asked and did not answer.
    pub unreachable: &'a BTreeSet<HostId>,
    /// By host and entry id.
    pub damage: &'a BTreeMap<(HostId, String), Damage>,
    pub layout: &'a Layout,
    pub limits: &'a Limits,
    pub template_seed: &'a str,
    /// What must stay off command lines.
    pub concealed: &'a caulk_spec::Concealed,
    /// Whether caulk itself runs as root, which matters where the cluster is this machine.
    pub is_root: bool,
}

pub fn plan(inputs: &Inputs<'_>) -> Result<Plan, Diagnostics> {
    let draft = plan_from(inputs, Holdings::of(inputs.record))?;
    match draft.holdings.with_hindsight(inputs.record) {
        Some(holdings) => Ok(plan_from(inputs, holdings)?.plan),
        None => Ok(draft.plan),
    }
}

fn plan_from<'a>(inputs: &'a Inputs<'a>, holdings: Holdings) -> Result<Planner<'a>, Diagnostics> {
    let course = Course::of(inputs.record);
    let mut planner =
        Planner { inputs, plan: Plan::default(), said: HashSet::new(), holdings, course };
    planner.describe_kubernetes()?;
    if inputs.goal.installs {
        planner.check()?;
    }

    planner.delete_apps()?;
    planner.tear_down_kubernetes();
    planner.remove_images();
    let first_installation = planner.plan.steps.len();
    if inputs.goal.installs {
        planner.write_aliases()?;
        for entry in in_order(inputs.record) {
            let start = planner.copy_image(entry).map_err(|error| error.context(&entry.name))?;
            if planner.course.is_rootfs(entry) {
                planner.bring_up_kubernetes()?;
            }
            start.into_iter().for_each(|step| planner.add(step.kind, step.title, step.tasks));
        }
        if inputs.goal.adopts {
            planner.take_as_done();
        }
        planner.join_hosts(first_installation);
        planner.abandon_the_rest();
    }
    planner.shrink_kubernetes()?;
    planner.release_hosts();
    planner.note_unseen_lines();
    planner.mark_done()?;
    planner.plan.holds = planner.holdings.all();
    planner.find_repeats();
    planner.check_delivery()?;
    Ok(planner)
}

/// The rootfs comes first, since the other images stand on it.
fn in_order(record: &Record) -> Vec<&Entry> {
    let mut entries: Vec<&Entry> = record.spec.image.iter().collect();
    entries
        .sort_by_key(|entry| !record.images.get(entry.id()).is_some_and(|image| image.is_rootfs));
    entries
}

pub(crate) struct Planner<'a> {
    pub(crate) inputs: &'a Inputs<'a>,
    pub(crate) plan: Plan,
    /// What each app will hold once the steps so far have run.
    pub(crate) holdings: Holdings,
    pub(crate) course: Course<'a>,
    said: HashSet<String>,
}

impl<'a> Planner<'a> {
    pub(crate) fn record(&self) -> &'a Record {
        self.inputs.record
    }

    /// Finds all that is wrong with the Spec as a whole.
    fn check(&mut self) -> Result<(), Diagnostics> {
        let spec = &self.record().spec;
        let mut problems = Diagnostics::default();
        unsupported::in_spec(spec, self.course.is_wanted(), &mut problems);
        let mut images = Vec::new();
        for entry in &spec.image {
            images.push((entry, self.image(entry, self.master(None))?));
        }
        selection::check_names(spec, &images, &mut problems);
        files::check_configs(spec, &images, self.inputs.limits, &mut problems);
        problems.into_result()?.into_iter().for_each(|warning| self.warn(warning));
        Ok(())
    }

    fn abandon_the_rest(&mut self) {
        let goal = self.inputs.goal;
        let planned: HashSet<&StepKey> = self.plan.tasks().map(|task| &task.key).collect();
        let is_in_goal = |key: &StepKey| match (&key.image, &key.app) {
            (Some(image), Some(app)) => goal.covers_app(image, app),
            (Some(image), None) => {
                goal.images.contains(image) && !goal.skipped_images.contains(image)
            }
            (None, _) => false,
        };
        let unfinished = self.record().steps.iter().filter(|(_, state)| state.attempt.is_some());
        let keys =
            unfinished.map(|(key, _)| key).filter(|key| is_in_goal(key) && !planned.contains(key));
        self.plan.abandoned = keys.cloned().collect();
    }

    /// Says a thing once, however many hosts it holds for.
    pub(crate) fn warn(&mut self, warning: Diagnostic) {
        if self.said.insert(warning.to_string()) {
            self.plan.warnings.push(warning);
        }
    }

    pub(crate) fn add(&mut self, kind: StepKind, title: String, tasks: Vec<Task>) {
        if !tasks.is_empty() {
            self.plan.steps.push(Step::new(kind, title, tasks));
        }
    }

    /// The entry's image as `host` gets it.
    pub(crate) fn image(&self, entry: &Entry, host: HostId) -> Result<Arc<Image>, Diagnostic> {
        let record = self.record();
        let unpinned = || Diagnostic::error(format!("the record has no digest for {}", entry.name));
        let digest = &record.images.get(entry.id()).ok_or_else(unpinned)?.digest;
        let platform = record.hosts.get(&host).and_then(|host| host.platform.as_ref());
        self.inputs.catalog.image(digest, platform)
    }

    /// The hosts that stay, in the Spec's order.
    pub(crate) fn staying(&self) -> impl Iterator<Item = HostId> + use<'a> {
        self.record().hosts.iter().filter(|(_, host)| !host.leaving).map(|(id, _)| *id)
    }

    /// A host for work that any one master can do: `preferred` if it will serve.
    pub(crate) fn master(&self, preferred: Option<HostId>) -> HostId {
        self.pick(self.staying().collect(), preferred)
    }

    /// Of `hosts`, a live master; or any live one, if none is a master.
    pub(crate) fn pick(&self, mut hosts: Vec<HostId>, preferred: Option<HostId>) -> HostId {
        let is_master =
            |id: &HostId| self.record().host_spec(*id).is_some_and(|host| host.has_role(MASTER));
        if hosts.iter().any(is_master) {
            hosts.retain(is_master);
        }
        let rank = |id: &HostId| {
            (
                self.inputs.unreachable.contains(id),
                self.course.is_outside(*id),
                Some(*id) != preferred,
            )
        };
        hosts.into_iter().min_by_key(rank).or(preferred).unwrap_or(HostId(0))
    }
}
