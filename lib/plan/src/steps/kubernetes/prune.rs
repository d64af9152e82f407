//! Deleting from the cluster's registry what nothing uses: on request, and after an upgrade.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use caulk_base::Diagnostic;
use caulk_spec::record::{Fingerprint, HostId, StepKey, StepKind};
use serde_json::{Value, json};

use super::containers::has_other_image;
use crate::builder::Builder;
use crate::kubernetes::{Kubernetes, RegistryKind, Wanted};
use crate::projected::ProjectedState;
use crate::prune::megabytes;
use crate::steps::progress::Fingerprints;
use crate::{Garbage, ImageUses, Inputs, Operation, Plan, Prune, Reason, Removal, Task};

const KIND: StepKind = StepKind::PruneRegistry;

/// It deletes no more than the plan has shown, whatever has come to be unused since.
pub(crate) fn prune_on_request(inputs: Inputs<'_>) -> Result<Builder, Diagnostic> {
    let mut out = Builder::default();
    let master = ProjectedState::new(inputs).any_master(None);
    let wanted = Wanted::read(inputs, master, &mut Builder::default())?;
    let kubernetes = wanted.map(|wanted| wanted.model).filter(|it| has_own_registry(it));
    let kubernetes = kubernetes.ok_or_else(|| {
        Diagnostic::error(
            "the cluster's registry is not caulk's own, so caulk deletes nothing there",
        )
        .help("use the garbage collection of the site's registry, or of the rootfs' own")
    })?;
    let mut uses = ImageUses::of_record(inputs)
        .map_err(|error| error.context("it is not known what a rollback needs"))?;
    let Some(of_cluster) = &inputs.observed.image_uses else {
        out.plan.refusals.push(Diagnostic::error("it is not known which images the cluster uses"));
        return Ok(out);
    };
    uses.extend(of_cluster);

    let mut tasks = Vec::new();
    let mut images = BTreeSet::new();
    let mut most_bytes = 0;
    for host in registry_hosts(inputs, &kubernetes) {
        let name = &inputs.record.hosts[&host];
        let Some(contents) = inputs.observed.registries.get(&host) else {
            let error = Diagnostic::error(format!("{name} did not answer, and keeps its images"));
            out.plan.shortfalls.push(error.help("give the command again once it is back"));
            continue;
        };
        let garbage = Garbage::find(contents, &uses).map_err(|error| error.context(name))?;
        if garbage.paths.is_empty() && !inputs.record.steps.contains_key(&key(host)) {
            continue;
        }
        let text = format!("delete {garbage}");
        let mut kept = uses.clone();
        kept.add_digests(garbage.spared);
        let prune = Prune { kept: Arc::new(kept), text, is_required: true };
        tasks.push(task(inputs, host, Reason::Requested, &json!("requested"), prune));
        images.extend(garbage.images);
        most_bytes = most_bytes.max(garbage.bytes);
    }
    let removal = |name| Removal::Data { kind: "container", name };
    out.plan.removals.extend(images.into_iter().map(removal));
    add(inputs, &format!("prune the registry by {}", megabytes(most_bytes)), tasks, &mut out);
    Ok(out)
}

/// The step that gives the cluster its new version notes in the record that each registry is to be
/// pruned. So a run that stops between the two loses nothing.
pub(crate) fn prune_after_upgrade(inputs: Inputs<'_>, out: &mut Builder) {
    let Inputs { record, goal, .. } = inputs;
    let (Some(state), Some(kubernetes)) = (&record.kubernetes, out.plan.kubernetes.clone()) else {
        return;
    };
    let keeps_unused =
        record.spec.registry.local_registry.as_ref().is_some_and(|it| it.keep_unused);
    let may_upgrade = matches!(goal.operation, Operation::Converge | Operation::Rerun)
        && goal.covers_image(&kubernetes.rootfs);
    if keeps_unused || !may_upgrade || !has_own_registry(&kubernetes) {
        return;
    }
    let hosts: Vec<HostId> = registry_hosts(inputs, &kubernetes).collect();
    let upgrades = state.version != kubernetes.version.to_string();
    let step_inputs = json!("after an upgrade");
    // A prune that the user began had a yes for certain images, and is not this one's to finish.
    let is_due = |host: &HostId| {
        let is_own = |fingerprint: &Fingerprint| *fingerprint == Fingerprint::of(&step_inputs);
        let noted = record.steps.get(&key(*host));
        upgrades || noted.is_some_and(|it| it.attempt.iter().all(|it| is_own(&it.fingerprint)))
    };
    if !hosts.iter().any(is_due) {
        return;
    }
    let kept = match ImageUses::of_record(inputs) {
        Ok(kept) => Arc::new(kept),
        Err(cause) => return out.warn(cause.into_warning().context("the registry is not pruned")),
    };
    let settles = out.plan.steps.iter_mut().filter(|it| upgrades && it.kind == StepKind::Settle);
    for task in settles.flat_map(|step| &mut step.tasks) {
        task.outcome.undone.extend(hosts.iter().copied().map(key));
    }
    let text = "delete the container images that nothing uses by then".to_owned();
    let prune = Prune { kept, text, is_required: false };
    let due = hosts.iter().filter(|host| is_due(host) && inputs.answers(**host));
    let tasks = due.map(|host| task(inputs, *host, Reason::Needed, &step_inputs, prune.clone()));
    add(inputs, "prune the registry", tasks.collect(), out);
}

fn has_own_registry(kubernetes: &Kubernetes) -> bool {
    matches!(kubernetes.registry.kind, RegistryKind::Caulk { .. })
}

fn registry_hosts(inputs: Inputs<'_>, kubernetes: &Kubernetes) -> impl Iterator<Item = HostId> {
    kubernetes.registry.hosts.iter().copied().filter(move |host| inputs.record.is_member(*host))
}

fn key(host: HostId) -> StepKey {
    StepKey::of_host(KIND, host)
}

fn task(inputs: Inputs<'_>, host: HostId, reason: Reason, step: &Value, prune: Prune) -> Task {
    let mut task = inputs.progress().task(key(host), host, reason, Fingerprints::of(step));
    task.node.prune = Some(prune);
    task
}

fn add(inputs: Inputs<'_>, title: &str, tasks: Vec<Task>, out: &mut Builder) {
    if !tasks.is_empty() {
        forget_fills_of_other_images(inputs, &mut out.plan);
    }
    out.add(KIND, title, tasks);
}

/// A registry may have been filled from another version of an entry than the record now has. That
/// version's containers may go, so a return to it must not take its fill as done.
fn forget_fills_of_other_images(inputs: Inputs<'_>, plan: &mut Plan) {
    let record = inputs.record;
    let planned: HashSet<StepKey> = plan.tasks().map(|task| task.key.clone()).collect();
    let fills = record.steps.keys().filter(|key| key.kind == StepKind::Stock);
    let stale = fills.filter(|key| !planned.contains(key) && has_other_image(record, key));
    plan.abandoned.extend(stale.cloned());
}
