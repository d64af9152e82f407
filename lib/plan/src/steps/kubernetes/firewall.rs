//! Opening firewalld or ufw to the cluster's own hosts and Pods.

use caulk_kubeadm::NodeOp;
use caulk_spec::record::{HostId, StepKind};
use serde_json::json;

use crate::builder::Builder;
use crate::kubernetes::{Seeds, Wanted};
use crate::projected::ProjectedState;
use crate::{Reason, Step};

/// A node that is leaving gets the rules too, since its etcd must hear from a new master.
pub(super) fn open(wanted: &Wanted<'_>, cluster: &mut ProjectedState<'_>, out: &mut Builder) {
    let progress = wanted.inputs.progress();
    let hosts: Vec<HostId> = cluster.members.keys().chain(&cluster.newcomers).copied().collect();
    let mut nodes: Vec<_> = hosts.iter().map(|host| cluster.node(*host).address).collect();
    nodes.sort();
    nodes.dedup();
    let nodes: Vec<String> = nodes.iter().map(ToString::to_string).collect();
    let subnets = wanted.model.pod_subnet.split(',').map(str::trim).filter(|it| !it.is_empty());
    let pod_subnets: Vec<String> = subnets.map(str::to_owned).collect();

    let mut tasks = Vec::new();
    for &host in &hosts {
        let Some(firewall) = cluster.node(host).firewall else { continue };
        if cluster.is_member_that_is_down(host) {
            continue;
        }
        let inputs = json!([firewall, nodes, pod_subnets]);
        let reason = if cluster.is_member(host) { Reason::Changed } else { Reason::New };
        let mut task = progress.on_host(StepKind::Firewall, host, reason, &inputs);
        if cluster.is_due(&task) {
            let (nodes, pod_subnets) = (nodes.clone(), pod_subnets.clone());
            task.lines = vec![wanted.line(&NodeOp::OpenFirewall { firewall, nodes, pod_subnets })];
            tasks.push(task);
        }
    }
    out.add(StepKind::Firewall, "open the firewall to the cluster", tasks);
}

/// Moves that step to the front of `steps`, if they start with a copy that new nodes can fetch from
/// a registry.
pub(crate) fn open_firewall_before_copy(
    wanted: &Wanted<'_>,
    cluster: &ProjectedState<'_>,
    steps: &mut [Step],
) {
    let fans_out = !cluster.newcomers.is_empty()
        && steps.first().is_some_and(|step| step.kind == StepKind::Copy)
        && Seeds::of(&wanted.model, cluster).is_some();
    let position = steps.iter().position(|step| step.kind == StepKind::Firewall);
    if let Some(position) = position.filter(|_| fans_out) {
        steps[..=position].rotate_right(1);
    }
}
