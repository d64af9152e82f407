//! The last step of any change of nodes.

use std::collections::BTreeMap;

use caulk_base::Diagnostic;
use caulk_kubeadm::NodeOp;
use caulk_spec::record::{HostId, LabelsAndTaints, StepKey, StepKind};
use serde_json::json;

use crate::Reason;
use crate::builder::Builder;
use crate::kubernetes::Wanted;
use crate::kubernetes::plugins::Phase;
use crate::projected::ProjectedState;

/// Revokes join tokens, runs the closing Plugins, and sets labels and taints. What is due follows
/// from the record alone, so it is not lost when a run stops before this step.
pub(super) fn put_nodes_in_service(
    wanted: &Wanted<'_>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let Some(before) = cluster.state.clone() else { return Ok(()) };
    let record = wanted.inputs.record;
    let mut in_service = before.in_service.clone();
    let mut labelling = Vec::new();
    for (host, new) in wanted_labels_and_taints(wanted, cluster) {
        // A node that has joined again has none of its old labels and taints.
        let old = in_service.insert(host, new.clone());
        let old = old.filter(|_| !cluster.newcomers.contains(&host)).unwrap_or_default();
        if old != new {
            labelling.push(wanted.line(&relabel(cluster.node(host).name, &old, &new)));
        }
    }
    let version =
        if wanted.covers_all() { wanted.model.version.to_string() } else { before.version.clone() };
    let key = StepKey::of_cluster(StepKind::Settle);
    let has_drained = record.steps.contains_key(&StepKey::of_cluster(StepKind::Drain));
    let is_unfinished = (has_drained || record.attempt(&key).is_some()) && wanted.covers_all();
    let has_changed = in_service != before.in_service
        || version != before.version
        || !cluster.newcomers.is_empty();
    if !(has_changed || is_unfinished) {
        return Ok(());
    }

    let is_new = before.in_service.is_empty();
    let phases = [
        (Phase::PostInstall, is_new),
        (Phase::PostScaleUp, !is_new && in_service.len() > before.in_service.len()),
        (Phase::Upgrade, version != before.version),
    ];
    let phases = phases.into_iter().filter(|(_, has_come)| *has_come);
    let mut lines = vec![wanted.line(&NodeOp::RevokeJoinTokens)];
    lines.extend(phases.flat_map(|(phase, _)| wanted.plugins.lines(phase, None)));
    lines.extend(labelling);

    let texts: Vec<&str> = lines.iter().map(|line| line.text.as_str()).collect();
    let inputs = json!([texts, cluster.newcomers, version]);
    let master = cluster.control_plane_host()?;
    let mut task = wanted.inputs.progress().resumable(key, master, Reason::Needed, &inputs);
    wanted.enter_rootfs(&mut task)?;
    task.lines = lines;
    cluster.change_state(&mut task, |state| {
        state.in_service = in_service;
        state.version = version;
    });
    out.add(StepKind::Settle, "put the nodes in service", vec![task]);
    Ok(())
}

pub(super) fn wanted_labels_and_taints(
    wanted: &Wanted<'_>,
    cluster: &ProjectedState<'_>,
) -> BTreeMap<HostId, LabelsAndTaints> {
    let of_host = |host: HostId| {
        let spec = wanted.inputs.record.host_spec(host);
        let given =
            spec.map(|it| LabelsAndTaints { labels: it.labels.clone(), taints: it.taints.clone() });
        (host, given.unwrap_or_default())
    };
    let is_due = |host: &HostId| cluster.is_member(*host) && wanted.covers(*host);
    wanted.inputs.staying().filter(is_due).map(of_host).collect()
}

/// Only what caulk has put on a node is taken off again.
fn relabel(node: String, old: &LabelsAndTaints, new: &LabelsAndTaints) -> NodeOp {
    let dropped = old.labels.keys().filter(|key| !new.labels.contains_key(*key));
    let set = new.labels.iter().map(|(key, value)| format!("{key}={value}"));
    let labels = dropped.map(|key| format!("{key}-")).chain(set).collect();
    let dropped = old.taints.iter().filter(|it| !new.taints.contains(it) && !it.ends_with('-'));
    let taints = dropped.map(|taint| format!("{taint}-")).chain(new.taints.clone()).collect();
    NodeOp::SetLabelsAndTaints { node, labels, taints }
}
