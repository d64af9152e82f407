//! A rolling upgrade: bringing running nodes to another rootfs or other settings.

use caulk_base::Diagnostic;
use caulk_kubeadm::{Diagnosis, NodeOp};
use caulk_spec::record::{HostId, Node, StepKey, StepKind};
use serde_json::json;

use crate::builder::Builder;
use crate::kubernetes::Wanted;
use crate::kubernetes::hooks::Hook;
use crate::kubernetes::plugins::Phase;
use crate::projected::ProjectedState;
use crate::steps::progress::Fingerprints;
use crate::{Goal, Reason, Share, Task};

/// Unless `--batch` is given, this share of the workers is out of service at a time.
const USUAL_BATCH: Share = Share::Percent(10);

/// A node cannot join with a newer kubelet than the masters have.
pub(super) fn require_upgraded_masters(
    wanted: &Wanted<'_>,
    cluster: &ProjectedState<'_>,
) -> Result<(), Diagnostic> {
    if wanted.model.masters.iter().any(|host| has_old_version(wanted, cluster, *host)) {
        let version = &wanted.model.version;
        return Err(Diagnostic::error(format!("the masters do not run {version} yet"))
            .help("`caulk apply` upgrades them, and then adds the hosts"));
    }
    Ok(())
}

/// This comes before any node is drained. A resumed upgrade does not do it again, so that the
/// snapshot stays the one from before its start.
pub(super) fn check_and_save_etcd(
    wanted: &Wanted<'_>,
    cluster: &ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    if !wanted.model.nodes().any(|host| has_old_version(wanted, cluster, host)) {
        return Ok(());
    }
    let version = &wanted.model.version;
    let progress = wanted.inputs.progress();
    let key = StepKey::of_cluster(StepKind::Snapshot);
    let host = cluster.control_plane_host()?;
    let mut task = progress.resumable(key, host, Reason::Needed, &json!(version.to_string()));
    if !progress.is_due(&task) {
        return Ok(());
    }
    wanted.enter_rootfs(&mut task)?;
    let flags = wanted.documents.preflight_flags();
    task.lines = vec![wanted.line(&NodeOp::PlanUpgrade { version: version.clone(), flags })];
    if wanted.model.has_external_etcd {
        let warning = Diagnostic::warning("caulk takes no snapshot of an external etcd");
        out.warn(warning.help("take one yourself before the upgrade"));
    } else {
        task.lines.push(wanted.line(&NodeOp::SnapshotBefore { version: version.clone() }));
    }
    out.add(StepKind::Snapshot, format!("prepare the upgrade to {version}"), vec![task]);
    Ok(())
}

/// Takes the masters one by one, and then the workers in batches.
pub(super) fn upgrade_nodes(
    wanted: &Wanted<'_>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let batches = batches(wanted, cluster)?;
    let is_alone = wanted.model.nodes().filter(|host| cluster.is_member(*host)).count() == 1;
    uncordon_earlier_batches(wanted, &batches, cluster, out)?;
    for (number, hosts) in batches.iter().enumerate() {
        // Only a new kubelet needs an empty node, and a lone node's Pods have nowhere to go.
        let drains = !is_alone && hosts.iter().any(|host| has_old_version(wanted, cluster, *host));
        let nodes = cluster.names(hosts);
        let names = nodes.join(", ");
        if drains {
            let acts =
                [NodeOp::Cordon { nodes: nodes.clone() }, NodeOp::Drain { nodes: nodes.clone() }];
            let mut task = kubectl_task(wanted, StepKind::Drain, &acts, cluster)?;
            // Every batch has the same key, so only the first can be what an earlier run was at.
            if number == 0 {
                wanted.inputs.progress().resume(&mut task);
            }
            out.add(StepKind::Drain, format!("drain {names}"), vec![task]);
        }
        let tasks = hosts.iter().map(|host| upgrade_task(wanted, *host, cluster));
        let tasks = tasks.collect::<Result<_, _>>()?;
        out.add(StepKind::Upgrade, format!("bring {names} to {}", wanted.entry.name), tasks);
        if drains {
            let acts = [NodeOp::Uncordon { nodes }];
            let task = kubectl_task(wanted, StepKind::Uncordon, &acts, cluster)?;
            out.add(StepKind::Uncordon, format!("uncordon {names}"), vec![task]);
        }
    }
    Ok(())
}

fn batches(
    wanted: &Wanted<'_>,
    cluster: &ProjectedState<'_>,
) -> Result<Vec<Vec<HostId>>, Diagnostic> {
    let mut masters = Vec::new();
    let mut workers = Vec::new();
    for host in wanted.model.nodes() {
        let Some(node) = cluster.members.get(&host) else { continue };
        let new = wanted.up_to_date(host, node.clone())?;
        if is_midway(wanted, host) || node.version != new.version || node.setup != new.setup {
            if node.is_master { &mut masters } else { &mut workers }.push(host);
        }
    }
    Ok(in_batches(wanted.inputs.goal, &masters, &workers, wanted.model.workers.len()))
}

/// Each master alone, and then as many of the workers as may be out of service, of `all_workers`.
pub(in crate::steps) fn in_batches(
    goal: &Goal,
    masters: &[HostId],
    workers: &[HostId],
    all_workers: usize,
) -> Vec<Vec<HostId>> {
    let size = goal.batch.unwrap_or(USUAL_BATCH).of(all_workers);
    masters.chunks(1).chain(workers.chunks(size.max(1))).map(<[_]>::to_vec).collect()
}

/// A run that stopped may have left nodes cordoned whose upgrade is done, or is no longer wanted.
fn uncordon_earlier_batches(
    wanted: &Wanted<'_>,
    batches: &[Vec<HostId>],
    cluster: &ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    if !wanted.inputs.record.steps.contains_key(&StepKey::of_cluster(StepKind::Drain)) {
        return Ok(());
    }
    let later = batches.iter().skip(1).flatten().filter(|host| is_midway(wanted, **host));
    let next = batches.first().into_iter().flatten().chain(later).copied();
    let drained_again: Vec<HostId> =
        next.filter(|host| has_old_version(wanted, cluster, *host)).collect();
    let acts = [NodeOp::UncordonOthers { except: cluster.names(&drained_again) }];
    let task = kubectl_task(wanted, StepKind::Uncordon, &acts, cluster)?;
    out.add(StepKind::Uncordon, "uncordon what an earlier run has drained", vec![task]);
    Ok(())
}

fn kubectl_task(
    wanted: &Wanted<'_>,
    kind: StepKind,
    acts: &[NodeOp],
    cluster: &ProjectedState<'_>,
) -> Result<Task, Diagnostic> {
    let texts: Vec<String> = acts.iter().map(ToString::to_string).collect();
    let fingerprints = Fingerprints::of(&json!(texts));
    let host = cluster.control_plane_host()?;
    let key = StepKey::of_cluster(kind);
    let mut task = wanted.inputs.progress().task(key, host, Reason::Needed, fingerprints);
    task.lines = acts.iter().map(|act| wanted.line(act)).collect();
    Ok(task)
}

fn upgrade_task(
    wanted: &Wanted<'_>,
    host: HostId,
    cluster: &mut ProjectedState<'_>,
) -> Result<Task, Diagnostic> {
    let old = cluster.node(host);
    // The certificate's names are another step's to change.
    let new = Node { names: old.names.clone(), ..wanted.up_to_date(host, old.clone())? };
    let progress = wanted.inputs.progress();
    let mut task = progress.on_host(StepKind::Upgrade, host, Reason::Changed, &json!(new.setup));
    let rootfs = wanted.enter_rootfs(&mut task)?;

    let flags = wanted.documents.upgrade_flags();
    let is_first = cluster.masters().all(|master| has_old_version(wanted, cluster, master));
    let kubeadm = if is_first {
        NodeOp::UpgradeCluster { version: wanted.model.version.clone(), flags }
    } else {
        NodeOp::UpgradeNode { is_master: new.is_master, flags }
    };
    let mut install = wanted.hook_lines(&rootfs, Hook::Upgrade);
    if install.is_empty() {
        let removed_flags = wanted.model.version.removed_kubelet_flags();
        install.push(wanted.line(&NodeOp::ReplacePrograms { removed_flags }));
    }
    let restart = NodeOp::RestartKubelet {
        node: new.name.clone(),
        is_master: new.is_master,
        is_new_version: new.version != old.version,
    };
    task.lines = [
        vec![wanted.line(&kubeadm)],
        install,
        Vec::from_iter(wanted.hardening_lines()),
        wanted.plugin_lines(Phase::UpgradeHost, host),
        vec![wanted.line(&restart)],
    ]
    .concat();
    task.node.diagnosis = Some(Diagnosis::Node.program(&wanted.paths));
    cluster.change_node(&mut task, new);
    Ok(task)
}

/// Whether the host is a node that runs another version than the rootfs has.
fn has_old_version(wanted: &Wanted<'_>, cluster: &ProjectedState<'_>, host: HostId) -> bool {
    let version = Some(wanted.model.version.to_string());
    cluster.members.get(&host).is_some_and(|node| node.version != version)
}

fn is_midway(wanted: &Wanted<'_>, host: HostId) -> bool {
    wanted.inputs.record.attempt(&StepKey::of_host(StepKind::Upgrade, host)).is_some()
}
