//! Taking nodes out of Kubernetes and etcd.

use caulk_base::Diagnostic;
use caulk_kubeadm::NodeOp;
use caulk_spec::record::{HostId, Node, StepKey, StepKind};
use serde_json::json;

use crate::builder::Builder;
use crate::kubernetes::Wanted;
use crate::projected::ProjectedState;
use crate::{Line, Reason};

/// Takes out those of the leaving nodes that do not answer.
pub(super) fn remove_dead_nodes(
    wanted: &Wanted<'_>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let dead = wanted.inputs.leaving().filter(|host| !wanted.inputs.answers(*host));
    remove_nodes(wanted, dead.collect(), cluster, out)
}

pub(super) fn remove_leaving_nodes(
    wanted: &Wanted<'_>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    remove_nodes(wanted, wanted.inputs.leaving().collect(), cluster, out)
}

/// The lines, for another master to run, after which the cluster no longer knows the node.
pub(super) fn removal_lines(wanted: &Wanted<'_>, node: &Node) -> Vec<Line> {
    let name = || node.name.clone();
    let member = wanted.etcd_peer(node).map(|peer| NodeOp::RemoveEtcdMember { node: name(), peer });
    let acts = member.into_iter().chain([NodeOp::DeleteNode { node: name() }]);
    acts.map(|act| wanted.line(&act)).collect()
}

fn remove_nodes(
    wanted: &Wanted<'_>,
    mut hosts: Vec<HostId>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let progress = wanted.inputs.progress();
    hosts.retain(|&host| {
        (progress.was_begun(StepKind::Enrol, host) || cluster.node(host).version.is_some())
            && !cluster.removed.contains(&host)
            && !progress.is_done(StepKind::Evict, host)
            && !progress.was_begun(StepKind::Release, host)
    });
    if hosts.is_empty() || cluster.state.is_none() {
        return Ok(());
    }
    // Each dead master that goes makes the majority safer for the rest.
    hosts.sort_by_key(|host| wanted.inputs.answers(*host));
    check_quorum(wanted, cluster, &hosts)?;
    hosts.into_iter().try_for_each(|host| remove_node(wanted, host, cluster, out))
}

fn check_quorum(
    wanted: &Wanted<'_>,
    cluster: &ProjectedState<'_>,
    going: &[HostId],
) -> Result<(), Diagnostic> {
    let now: Vec<HostId> = cluster.masters().collect();
    let after: Vec<HostId> = now.iter().copied().filter(|host| !going.contains(host)).collect();
    if after.is_empty() {
        return Err(Diagnostic::error("no master would be left")
            .help("add another first; `caulk reset` removes a whole cluster"));
    }
    let down = |hosts: &[HostId]| -> Vec<String> {
        let down = hosts.iter().filter(|host| !wanted.inputs.answers(**host));
        down.map(|host| wanted.inputs.record.hosts[host].to_string()).collect()
    };
    let has_quorum =
        |hosts: &[HostId]| wanted.model.has_external_etcd || down(hosts).len() * 2 < hosts.len();
    if !has_quorum(&now) {
        let count = now.len();
        let down = down(&now).join(", ");
        return Err(Diagnostic::error(format!(
            "etcd has no quorum: of {count} masters, these are down: {down}"
        ))
        .help("start them; without a majority, no node can be removed"));
    }
    if !has_quorum(&after) {
        let count = after.len();
        let down = down(&after).join(", ");
        return Err(Diagnostic::error(format!(
                "this would lose etcd's quorum: of the {count} masters that stay, these are down: {down}"
            ))
            .help("start them, or delete them first"));
    }
    Ok(())
}

fn remove_node(
    wanted: &Wanted<'_>,
    host: HostId,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let node = cluster.node(host);
    cluster.members.remove(&host);
    cluster.removed.insert(host);
    if let Some(state) = &mut cluster.state {
        state.in_service.remove(&host);
    }
    let mut lines = removal_lines(wanted, &node);
    if wanted.inputs.answers(host) {
        lines.insert(0, wanted.line(&NodeOp::DrainForRemoval { node: node.name.clone() }));
    }
    let texts: Vec<&str> = lines.iter().map(|line| line.text.as_str()).collect();
    let key = StepKey::of_host(StepKind::Evict, host);
    let master = cluster.control_plane_host()?;
    let mut task = wanted.inputs.progress().resumable(key, master, Reason::Removed, &json!(texts));
    task.lines = lines;
    out.add(StepKind::Evict, format!("take {} out of Kubernetes", node.name), vec![task]);
    Ok(())
}
