//! What becomes of a volume when it leaves the Spec, or its host leaves the cluster.

use std::collections::{BTreeMap, HashMap, HashSet};

use caulk_base::Diagnostic;
use caulk_kubeadm::NodeOp;
use caulk_kubeadm::probe::LocalVolume;
use caulk_spec::record::{HostId, StepKey, StepKind};

use super::{is_unfinished, task, wanted_volumes};
use crate::builder::Builder;
use crate::kubernetes::Wanted;
use crate::projected::ProjectedState;
use crate::{Inputs, Reason, Removal};

/// A bound volume of a leaving host stays with its claim, so that the host can bring its data back.
pub(in crate::steps::kubernetes) fn withdraw(
    wanted: &Wanted<'_>,
    cluster: &ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let inputs = wanted.inputs;
    let hosts = hosts_by_node(inputs);
    let leaving: HashSet<HostId> = inputs.leaving().collect();
    let names: HashSet<String> =
        wanted_volumes(inputs, cluster).into_iter().map(|it| it.name).collect();
    let mut going = Vec::new();
    for volume in inputs.observed.volumes.iter().flatten() {
        let host = hosts.get(volume.node.as_str()).copied();
        let claim = volume.claim.as_ref().filter(|_| volume.is_bound);
        let is_dropped = volume.is_caulks && wanted.covers_all() && !names.contains(&volume.name);
        match (host, claim) {
            (Some(host), _) if leaving.contains(&host) => {
                out.plan.removals.extend(claim.map(|claim| loss(inputs, host, volume, claim)));
                going.extend(volume.is_caulks.then_some(volume));
            }
            (Some(host), Some(claim)) if is_dropped => {
                return Err(Diagnostic::error(format!(
                    "{}: the volume {} has left the file, and the claim {claim} uses it",
                    inputs.record.hosts[&host], volume.directory
                ))
                .help("list it again, or first delete the claim"));
            }
            _ => going.extend(is_dropped.then_some(volume)),
        }
    }
    note_claims(inputs, &going, out);

    let unbound = going.iter().filter(|volume| !volume.is_bound);
    let names: Vec<String> = unbound.map(|volume| volume.name.clone()).collect();
    let kind = StepKind::WithdrawVolumes;
    let acts = Vec::from_iter((!names.is_empty()).then_some(NodeOp::WithdrawVolumes { names }));
    if !acts.is_empty() || is_unfinished(inputs, kind) {
        let master = cluster.control_plane_host()?;
        let task = task(inputs, StepKey::of_cluster(kind), master, Reason::Removed, &acts);
        out.add(kind, "withdraw volumes, and leave their data", vec![task]);
    }
    Ok(())
}

/// Lets the next cluster on these hosts give each claim its data again.
pub(in crate::steps::kubernetes) fn before_reset(inputs: Inputs<'_>, out: &mut Builder) {
    let own = inputs.observed.volumes.iter().flatten().filter(|volume| volume.is_caulks);
    note_claims(inputs, &Vec::from_iter(own), out);
}

fn note_claims(inputs: Inputs<'_>, volumes: &[&LocalVolume], out: &mut Builder) {
    let hosts = hosts_by_node(inputs);
    let mut notes: BTreeMap<HostId, Vec<(String, String)>> = BTreeMap::new();
    for volume in volumes {
        let host = hosts.get(volume.node.as_str()).filter(|host| inputs.answers(**host));
        if let Some((host, claim)) = host.zip(volume.claim.clone()) {
            notes.entry(*host).or_default().push((volume.directory.clone(), claim));
        }
    }
    let kind = StepKind::NoteClaims;
    let task = |(host, notes)| {
        task(
            inputs,
            StepKey::of_host(kind, host),
            host,
            Reason::Needed,
            &[NodeOp::NoteClaims(notes)],
        )
    };
    out.add(kind, "note whose data the volumes hold", notes.into_iter().map(task).collect());
}

fn hosts_by_node(inputs: Inputs<'_>) -> HashMap<&str, HostId> {
    let hosts = inputs.record.hosts.iter().filter(|(id, _)| inputs.record.has_joined(**id));
    hosts.filter_map(|(id, host)| Some((host.node.as_ref()?.name.as_str(), *id))).collect()
}

fn loss(inputs: Inputs<'_>, host: HostId, volume: &LocalVolume, claim: &str) -> Removal {
    let (directory, host) = (&volume.directory, &inputs.record.hosts[&host]);
    let name = format!("of the claim {claim} (its data stays in {directory} on {host})");
    Removal::Data { kind: "volume", name }
}
