//! An upgrade across several minor versions, which is one plan of several passes.
//!
//! Each pass but the last is planned as an upgrade of the rootfs alone, to one of the images under
//! its entry's `via`. The next starts from the record as that pass will leave it. The nodes' own
//! versions say which passes are left, so a run that was cut off needs no note of where it was.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_kubeadm::{Version, stops_on_route};
use caulk_spec::record::{Event, PinnedImage, StepKey, StepKind};
use caulk_spec::{Entry, Record};

use crate::builder::Builder;
use crate::kubernetes::Wanted;
use crate::projected::ProjectedState;
use crate::{Goal, Inputs, Observed, Operation, Plan};

type PlanPass = fn(Inputs<'_>) -> Result<Builder, Diagnostics>;

/// Plans each pass that is left. Most plans have only one.
pub(crate) fn in_passes(inputs: Inputs<'_>, plan_pass: PlanPass) -> Result<Builder, Diagnostics> {
    let Inputs { record, goal, .. } = inputs;
    let may_upgrade = !matches!(goal.operation, Operation::Adopt | Operation::Reset);
    let rootfs = record.spec.image.iter().find(|entry| inputs.is_rootfs(entry));
    let Some(entry) = rootfs.filter(|entry| may_upgrade && !entry.via.is_empty()) else {
        return plan_pass(inputs);
    };
    let id = entry.id();
    let mut out = Builder::default();
    let stops = stops_left(inputs, entry, &mut out);
    if !(matches!(goal.operation, Operation::Converge | Operation::Rerun) && goal.covers_image(id))
    {
        // Any other command finds the cluster as an unfinished upgrade to the next stop leaves it.
        return match stops.unwrap_or_default().first() {
            Some(next) => plan_pass(Inputs { record: &with_rootfs(record, id, next), ..inputs }),
            None => plan_pass(inputs),
        };
    }
    let stops = stops.map_err(|error| error.at(entry.name.span.as_ref()))?;
    if !stops.is_empty() {
        refuse_leaving_hosts(inputs)?;
    }

    let rootfs_goal = of_rootfs_alone(inputs, id);
    let mut projected = record.clone();
    let mut observed = inputs.observed.clone();
    for stop in &stops {
        // What is listed now says nothing of what a pass leaves, so volumes are judged in the last.
        let seen = Observed { volumes: None, ..observed.clone() };
        let record = with_rootfs(&projected, id, stop);
        let inputs = Inputs { record: &record, goal: &rootfs_goal, observed: &seen, ..inputs };
        let pass = plan_pass(inputs)?;
        project(&pass.plan, &mut projected);
        observed.damage.retain(|(_, image), _| image != id);
        observed.drifted_apps.retain(|key, _| key.image.as_deref() != Some(id));
        out.plan.via.extend(pass.plan.kubernetes.clone());
        append(pass.plan, &mut out);
    }
    let last = plan_pass(Inputs { record: &projected, observed: &observed, ..inputs })?;
    append(last.plan, &mut out);
    Ok(out)
}

/// The images under `via` that the cluster has yet to pass, in order.
fn stops_left(
    inputs: Inputs<'_>,
    entry: &Entry,
    out: &mut Builder,
) -> Result<Vec<PinnedImage>, Diagnostic> {
    let record = inputs.record;
    let Some(state) = &record.kubernetes else { return Ok(Vec::new()) };
    let Some(target) = version_of_rootfs(inputs)? else { return Ok(Vec::new()) };
    let settled: Version = state.version.parse()?;
    let of_nodes = record.members().filter_map(|(_, node)| node.version.as_ref());
    let mut running = of_nodes.map(|it| it.parse()).collect::<Result<Vec<Version>, _>>()?;
    running.push(settled.clone());
    if running.iter().all(|version| *version == target) {
        return Ok(Vec::new());
    }

    let pins = &record.images[entry.id()].via;
    let mut offered = Vec::new();
    let mut unfinished = None;
    for pin in pins {
        let record = with_rootfs(record, entry.id(), pin);
        let version =
            version_of_rootfs(Inputs { record: &record, ..inputs })?.ok_or_else(|| {
                Diagnostic::error(format!("{} is under `via`, and brings no Kubernetes", pin.name))
            })?;
        if version > target {
            let message = format!("{} is passed over, since it is newer than {target}", pin.name);
            out.warn(Diagnostic::warning(message));
        } else if version == settled && has_unfinished_command(inputs, entry.id(), pin) {
            unfinished = Some(pin.clone());
        }
        offered.push((version, pin.clone()));
    }
    let absent = entry.via.iter().filter(|name| pins.iter().all(|pin| pin.name != name.value));
    let absent = Vec::from_iter(absent.map(ToString::to_string)).join(", ");
    let mut stops = stops_on_route(&running, offered, &target);
    if !absent.is_empty() {
        let lack = format!("the store lacks {absent}, which `via` names");
        stops = stops.map_err(|refusal| {
            let help = refusal.help.clone().unwrap_or_default();
            refusal.help(format!("{lack}: load or pull what is needed; or else {help}"))
        });
        out.warn(Diagnostic::warning(lack).help("the upgrade goes on without that"));
    }
    Ok(unfinished.into_iter().chain(stops?.into_iter().map(|(_, pin)| pin)).collect())
}

fn version_of_rootfs(inputs: Inputs<'_>) -> Result<Option<Version>, Diagnostic> {
    let master = ProjectedState::new(inputs).any_master(None);
    let wanted = Wanted::read(inputs, master, &mut Builder::default())?;
    Ok(wanted.map(|wanted| wanted.model.version.clone()))
}

/// The rootfs' command and apps come after the nodes have their version. The next pass must not
/// begin while they have failed, since they are what shows that the nodes work.
fn has_unfinished_command(inputs: Inputs<'_>, id: &str, pin: &PinnedImage) -> bool {
    let record = inputs.record;
    let has_its_files = |host| {
        let key = StepKey::of_image(StepKind::Copy, id, Some(host));
        record.attempt(&key).is_none()
            && record.success(&key).is_some_and(|copy| copy.image.as_ref() == Some(&pin.digest))
    };
    let is_open = |key: &StepKey| match key.kind {
        StepKind::Run | StepKind::Launch => record.attempt(key).is_some(),
        kind => kind == StepKind::Ready,
    };
    record.members().all(|(host, _)| has_its_files(host))
        && record.steps.keys().any(|key| key.image.as_deref() == Some(id) && is_open(key))
}

/// A node that leaves is not upgraded, and would fall too far behind before it goes in the last pass.
fn refuse_leaving_hosts(inputs: Inputs<'_>) -> Result<(), Diagnostic> {
    let leaving = inputs.record.hosts.values().filter(|host| host.leaving);
    let leaving = Vec::from_iter(leaving.map(ToString::to_string)).join(", ");
    if leaving.is_empty() {
        return Ok(());
    }
    Err(Diagnostic::error(format!(
        "an upgrade through several versions cannot also remove {leaving}"
    ))
    .help("first give `caulk delete`, or keep the hosts in the file until the upgrade is done"))
}

/// The other images may need the last version, and so wait for the last pass.
fn of_rootfs_alone(inputs: Inputs<'_>, id: &str) -> Goal {
    let others = inputs.record.images.keys().filter(|other| *other != id);
    Goal {
        images: BTreeSet::from([id.to_owned()]),
        apps: BTreeSet::new(),
        skipped_images: others.cloned().collect(),
        ..inputs.goal.clone()
    }
}

fn with_rootfs(record: &Record, id: &str, pin: &PinnedImage) -> Record {
    let mut record = record.clone();
    for entry in record.spec.image.iter_mut().filter(|entry| entry.id() == id) {
        entry.id = Some(id.to_owned());
        entry.name = pin.name.clone().into();
    }
    record.pin(id, pin.name.clone(), pin.digest.clone(), true);
    record
}

/// Gives the record the events that the executor will write if every task succeeds.
fn project(plan: &Plan, record: &mut Record) {
    record.abandon(&plan.abandoned);
    for task in plan.tasks() {
        let key = || task.key.clone();
        let (title, host_name) = Default::default();
        record.apply(Event::Started {
            key: key(),
            title,
            host_name,
            attempt: task.attempt.clone(),
        });
        let app = task.app.clone().map(Box::new);
        record.apply(Event::Placed { key: key(), app, revision: Default::default() });
        for line in task.remaining_lines() {
            let (text, job) = Default::default();
            let creates = line.creates.clone();
            record.apply(Event::LineStarted { key: key(), text, job, creates });
        }
        let (success, outcome) = (task.success.clone(), task.outcome.clone());
        record.apply(Event::Succeeded { key: key(), success, outcome });
    }
}

/// What a plan says of the state in which it ends is taken from the later pass.
fn append(pass: Plan, out: &mut Builder) {
    pass.warnings.into_iter().for_each(|warning| out.warn(warning));
    let plan = &mut out.plan;
    plan.steps.extend(pass.steps);
    plan.removals.extend(pass.removals);
    plan.abandoned.extend(pass.abandoned);
    plan.refusals.extend(pass.refusals);
    plan.newcomers.extend(pass.newcomers);
    plan.drift.extend(pass.drift);
    plan.shortfalls.extend(pass.shortfalls);
    plan.kubernetes = pass.kubernetes;
    plan.seeds = pass.seeds;
    plan.holds = pass.holds;
    plan.apps = pass.apps;
}
