//! Bringing a container image that was rebuilt under the same tag to nodes and Pods.
//!
//! A kubelet pulls a tag only if its node lacks it, and a workload whose manifest is the same is
//! not rolled out. So the nodes lose the tag before the image's launches, and the workloads that
//! still run the old image are restarted after them.

use std::collections::BTreeMap;

use caulk_base::Diagnostic;
use caulk_image::Digest;
use caulk_kubeadm::{MovedTag, NodeOp};
use caulk_spec::Entry;
use caulk_spec::record::{ContainerTags, HostId, StepKey, StepKind};
use serde_json::json;

use crate::builder::Builder;
use crate::kubernetes::{RegistryKind, Wanted};
use crate::projected::ProjectedState;
use crate::steps::progress::Fingerprints;
use crate::{Inputs, Reason, Step, Task};

/// Makes the step that fills the registry record its tags, and which of them it moves. A rootfs'
/// container images are left to kubeadm.
pub(super) fn note_stocked(
    inputs: Inputs<'_>,
    entry: &Entry,
    fill: &mut Step,
    cluster: &mut ProjectedState<'_>,
) -> Result<(), Diagnostic> {
    let Some(first) = fill.tasks.first().filter(|_| !inputs.is_rootfs(entry)) else {
        return Ok(());
    };
    let digests = inputs.image(entry, first.host())?.container_tags(inputs.limits)?;
    let unrecorded = tags_of_unrecorded_fill(inputs, entry);
    let has_moved = |name: &String, digest: &Digest| match cluster.containers.digests.get(name) {
        Some(known) => known != digest,
        None => unrecorded.as_ref().is_none_or(|it| it.get(name).is_some_and(|old| old != digest)),
    };
    let moved = digests.iter().filter(|(name, digest)| has_moved(name, digest));
    let stocked =
        ContainerTags { outdated: moved.map(|(name, _)| name.clone()).collect(), digests };
    for task in &mut fill.tasks {
        task.success.image = Some(inputs.record.images[entry.id()].digest.clone());
        task.outcome.containers = stocked.clone();
    }
    cluster.containers.extend(stocked);
    Ok(())
}

/// The first release recorded no tags, so those of its fill are read from the image that it copied.
/// `None` means that they cannot be known, and so any tag may have moved.
fn tags_of_unrecorded_fill(inputs: Inputs<'_>, entry: &Entry) -> Option<BTreeMap<String, Digest>> {
    let successes = |kind: StepKind| {
        let steps = inputs.record.steps.iter();
        let own = steps
            .filter(move |(key, _)| key.kind == kind && key.image.as_deref() == Some(entry.id()));
        own.filter_map(|(_, state)| state.success.as_ref())
    };
    if successes(StepKind::Stock).all(|fill| fill.image.is_some()) {
        return Some(BTreeMap::new());
    }
    let copied = successes(StepKind::Copy).max_by_key(|copy| copy.serial)?.image.as_ref()?;
    inputs.catalog.image(copied, None).ok()?.container_tags(inputs.limits).ok()
}

/// Plans the step that takes the entry's moved tags off the nodes, and gives back the one that
/// restarts their workloads.
pub(crate) fn replace_outdated(
    wanted: &Wanted<'_>,
    entry: &Entry,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<Option<Step>, Diagnostic> {
    let inputs = wanted.inputs;
    if cluster.containers.outdated.is_empty() || inputs.is_rootfs(entry) {
        return Ok(None);
    }
    let master = cluster.control_plane_host()?;
    let image = inputs.image(entry, master)?;
    let is_asked = inputs.goal.covers_image(entry.id())
        || image.description.apps.iter().any(|app| inputs.goal.covers_app(entry.id(), &app.name));
    let mut names: Vec<String> = image.container_tags(inputs.limits)?.into_keys().collect();
    names.retain(|name| is_asked && cluster.containers.outdated.contains(name));
    if names.is_empty() {
        return Ok(None);
    }
    let moved = |name: &String| MovedTag {
        name: name.clone(),
        digest: cluster.containers.digests[name].to_string(),
        spellings: spellings(wanted, name),
    };
    let tags: Vec<MovedTag> = names.iter().map(moved).collect();
    let task = |kind, own_host: Option<HostId>, operation: &NodeOp| -> Task {
        let key = StepKey::of_image(kind, entry.id(), own_host);
        let fingerprints = Fingerprints::of(&json!(operation.to_string()));
        let host = own_host.unwrap_or(master);
        let mut task = inputs.progress().task(key, host, Reason::Changed, fingerprints);
        task.lines = vec![wanted.line(operation)];
        task
    };

    let nodes = inputs.staying().filter(|host| cluster.is_member(*host));
    let (answering, silent): (Vec<HostId>, Vec<HostId>) = nodes.partition(|it| inputs.answers(*it));
    let untag = NodeOp::UntagOutdatedImages { tags: tags.clone() };
    let tasks = answering.iter().map(|host| task(StepKind::Untag, Some(*host), &untag)).collect();
    out.add(StepKind::Untag, format!("untag the old containers of {}", entry.name), tasks);

    let mut restart = task(StepKind::RestartWorkloads, None, &NodeOp::RestartWorkloads { tags });
    if silent.is_empty() {
        restart.outcome.refreshed_tags.clone_from(&names);
    } else {
        let nodes = cluster.names(&silent).join(", ");
        let message = format!("{nodes} did not answer, and may keep the old {}", names.join(", "));
        let help = "bring it back or `caulk delete` it, and give `caulk apply`";
        out.plan.shortfalls.push(Diagnostic::error(message).help(help));
    }
    cluster.containers.outdated.retain(|name| !names.contains(name));
    let title = format!("restart the workloads of {}", entry.name);
    Ok(Some(Step::new(StepKind::RestartWorkloads, title, vec![restart])))
}

/// The names under which a Pod or a runtime may have a tag. One that starts with `/` stands for
/// that path in any registry.
fn spellings(wanted: &Wanted<'_>, name: &str) -> Vec<String> {
    let Some((origin, path)) = name.split_once('/') else { return Vec::new() };
    let registry = &wanted.model.registry;
    let mut paths = vec![path];
    paths.extend(path.strip_prefix("library/").filter(|_| ["", "docker.io"].contains(&origin)));
    let mut names = Vec::new();
    for path in paths {
        // Only caulk's registry tells apart the registries that images came from.
        if origin.is_empty() || !matches!(registry.kind, RegistryKind::Caulk { .. }) {
            names.push(format!("/{path}"));
            continue;
        }
        let own = registry.authority(&registry.domain);
        names.extend([origin, &own, &format!("{own}/{origin}")].map(|it| format!("{it}/{path}")));
        names.extend((origin == "docker.io").then(|| path.to_owned()));
    }
    let untagged = names.iter().filter_map(|name| name.strip_suffix(":latest")).map(str::to_owned);
    let untagged: Vec<String> = untagged.collect();
    names.extend(untagged);
    names
}
