//! Making the volumes, and binding them again after their claims have gone.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use caulk_base::Diagnostic;
use caulk_kubeadm::probe::{LocalVolume, VolumeDirectory};
use caulk_kubeadm::volumes::NewVolume;
use caulk_kubeadm::{NodeOp, paths};
use caulk_objects::quantity::are_equal;
use caulk_spec::record::{StepKey, StepKind};
use serde_json::json;

use super::{WantedVolume, is_unfinished, task, wanted_volumes};
use crate::builder::Builder;
use crate::kubernetes::Wanted;
use crate::projected::ProjectedState;
use crate::{Reason, Step};

pub(in crate::steps::kubernetes) fn publish(
    wanted: &Wanted<'_>,
    cluster: &ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let inputs = wanted.inputs;
    let listed = inputs.observed.volumes.as_ref();
    let existing: HashMap<&str, &LocalVolume> =
        listed.into_iter().flatten().map(|it| (it.name.as_str(), it)).collect();
    let mut volumes = wanted_volumes(inputs, cluster);
    volumes.retain(|it| {
        wanted.covers(it.host) && cluster.is_member(it.host) && inputs.answers(it.host)
    });

    let mut preparations = Vec::new();
    let mut new = Vec::new();
    let mut acts = Vec::new();
    for of_host in volumes.chunk_by(|a, b| a.host == b.host) {
        let host = of_host[0].host;
        let directories = of_host.iter().map(|it| it.directory.clone()).collect();
        let key = StepKey::of_host(StepKind::PrepareVolumes, host);
        let prepare =
            task(inputs, key, host, Reason::New, &[NodeOp::PrepareVolumes { directories }]);
        let has_changed = inputs.progress().is_due(&prepare);
        let count = new.len();
        for volume in of_host {
            let found = inputs.observed.volume_directories.get(&(host, volume.directory.clone()));
            check(wanted, volume, found)?;
            match existing.get(volume.name.as_str()) {
                Some(live) => acts.extend(resize(volume, live)),
                // Where the API was not asked, the record alone tells what is new.
                None if listed.is_some() || has_changed || !was_published(wanted) => {
                    new.extend(new_volume(wanted, volume, found, out));
                }
                None => {}
            }
        }
        if has_changed || new.len() > count {
            preparations.push(prepare);
        }
    }
    out.add(StepKind::PrepareVolumes, "make the volumes' directories", preparations);

    if !new.is_empty() {
        acts.insert(0, NodeOp::PublishVolumes(new));
    }
    let kind = StepKind::PublishVolumes;
    if !acts.is_empty() || is_unfinished(inputs, kind) {
        let master = cluster.control_plane_host()?;
        let task = task(inputs, StepKey::of_cluster(kind), master, Reason::New, &acts);
        out.add(kind, "offer the volumes to claims", vec![task]);
    }
    Ok(())
}

/// Comes before the first step that may make a claim, if there is one.
pub(crate) fn reserve_released(
    wanted: &Wanted<'_>,
    cluster: &ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let inputs = wanted.inputs;
    let kind = StepKind::ReserveVolumes;
    let may_claim =
        |step: &Step| matches!(step.kind, StepKind::Run | StepKind::Launch | StepKind::Repair);
    let first = out.plan.steps.iter().position(may_claim);
    let wanted_names: HashSet<String> =
        wanted_volumes(inputs, cluster).into_iter().map(|it| it.name).collect();
    let listed = inputs.observed.volumes.iter().flatten();
    let released = listed.filter(|it| it.is_released && wanted_names.contains(&it.name));
    let names: Vec<String> = released.map(|it| it.name.clone()).collect();
    if (first.is_some() && !names.is_empty()) || is_unfinished(inputs, kind) {
        let master = cluster.control_plane_host()?;
        let acts = [NodeOp::ReserveVolumes { names }];
        let task = task(inputs, StepKey::of_cluster(kind), master, Reason::Needed, &acts);
        let step = Step::new(kind, "keep released volumes for their claims".to_owned(), vec![task]);
        out.plan.steps.insert(first.unwrap_or(out.plan.steps.len()), step);
    }
    Ok(())
}

fn was_published(wanted: &Wanted<'_>) -> bool {
    wanted.inputs.record.success(&StepKey::of_cluster(StepKind::PublishVolumes)).is_some()
}

/// `found` is what the host has said of the directory, if it was asked.
fn check(
    wanted: &Wanted<'_>,
    volume: &WantedVolume<'_>,
    found: Option<&VolumeDirectory>,
) -> Result<(), Diagnostic> {
    let refusal = |problem: String, mend: &str| {
        let host = &wanted.inputs.record.hosts[&volume.host];
        Err(Diagnostic::error(format!("{host}: the volume {} {problem}", volume.directory))
            .help(mend))
    };
    let own = [wanted.inputs.layout.root.as_str(), wanted.paths.certificates_dir.as_str()];
    let spellings = [Some(&volume.directory), found.map(|it| &it.resolved)];
    let holds = |directory: &&str| {
        spellings.iter().flatten().any(|it| Path::new(it).starts_with(directory))
    };
    if let Some(directory) = paths::EMPTIED_DIRS.into_iter().chain(own).find(holds) {
        let problem = format!("lies in {directory}, which goes when the node does");
        return refusal(problem, "give it a path of its own, such as /srv/volumes");
    }
    if let Some(path) = found.and_then(|it| it.obstacle.as_ref()) {
        let mend = "name a directory; a disk must have a file system, and be mounted";
        return refusal(format!("cannot be made, since {path} is no directory"), mend);
    }
    if let Some(point) = found.and_then(|it| it.unmounted.as_ref()) {
        return refusal(
            format!("belongs on the disk at {point}, which is not mounted"),
            "mount it",
        );
    }
    Ok(())
}

fn new_volume(
    wanted: &Wanted<'_>,
    volume: &WantedVolume<'_>,
    found: Option<&VolumeDirectory>,
    out: &mut Builder,
) -> Option<NewVolume> {
    let WantedVolume { name, host, node, directory, size } = volume;
    let used = found.filter(|it| it.holds_files);
    if used.is_some_and(|it| it.claim.is_none()) {
        let host = &wanted.inputs.record.hosts[host];
        let warning =
            format!("{host}: no claim gets {directory}, since it is not known whose data it holds");
        let mend = format!(
            "write the claim's NAMESPACE/NAME to {directory}.claim, or empty the directory"
        );
        out.warn(Diagnostic::warning(warning).help(mend));
        return None;
    }
    let whole = || format!("{}Mi", found.map_or(0, |it| it.file_system_bytes >> 20).max(1));
    Some(NewVolume {
        name: name.clone(),
        node: node.clone(),
        directory: directory.clone(),
        capacity: size.map_or_else(whole, |size| size.as_str().to_owned()),
        claim: used.and_then(|it| it.claim.clone()),
    })
}

fn resize(volume: &WantedVolume<'_>, live: &LocalVolume) -> Option<NodeOp> {
    let capacity = volume.size?.as_str();
    let differs = !are_equal(&json!(capacity), &json!(live.capacity));
    differs.then(|| NodeOp::ResizeVolume { name: live.name.clone(), capacity: capacity.to_owned() })
}
