//! keepalived on the masters, one of which holds `spec.vip`.

use std::collections::BTreeSet;
use std::net::{IpAddr, SocketAddr};

use caulk_kubeadm::services::vip_files;
use caulk_kubeadm::{Diagnosis, NodeOp};
use caulk_spec::record::{HostId, StepKind};
use serde_json::json;

use crate::Reason;
use crate::builder::Builder;
use crate::kubernetes::Wanted;
use crate::projected::ProjectedState;

/// The masters go in turn, and the new ones last. So each new one is among the holder's peers, and
/// can prove that it hears the holder.
pub(super) fn set_up(wanted: &Wanted<'_>, cluster: &mut ProjectedState<'_>, out: &mut Builder) {
    let Wanted { inputs, model, paths, .. } = wanted;
    let Some(vip) = model.vip else {
        let masters = cluster.masters().filter(|host| model.masters.contains(host));
        return stop(wanted, masters.filter(|host| wanted.covers(*host)), out);
    };
    if !wanted.covers_all() && cluster.newcomers.is_empty() && cluster.removed.is_empty() {
        return;
    }
    let (kind, progress) = (StepKind::StartVip, inputs.progress());
    let api = SocketAddr::new(vip, model.api_port);
    let addresses: BTreeSet<IpAddr> =
        cluster.masters().map(|it| cluster.node(it).address).collect();
    let mut masters: Vec<HostId> = cluster.masters().filter(|host| inputs.answers(*host)).collect();
    masters.retain(|host| model.masters.contains(host) || progress.is_done(kind, *host));
    masters.sort_by_key(|host| !progress.is_done(kind, *host));
    for host in masters {
        let node = cluster.node(host);
        let peers = Vec::from_iter(addresses.iter().copied().filter(|it| *it != node.address));
        let reason = if progress.is_done(kind, host) { Reason::Changed } else { Reason::New };
        let mut task = progress.on_host(kind, host, reason, &json!([api, node.address, peers]));
        if cluster.is_due(&task) {
            task.node.files = vip_files(paths, api, node.address, &peers);
            task.node.diagnosis = Some(Diagnosis::Services.program(paths));
            task.lines = vec![wanted.line(&NodeOp::StartVip(api))];
            cluster.change_state(&mut task, |state| state.vip = Some(vip));
            out.add(kind, format!("let {} hold {vip}", node.name), vec![task]);
        }
    }
}

pub(super) fn stop(wanted: &Wanted<'_>, hosts: impl Iterator<Item = HostId>, out: &mut Builder) {
    let progress = wanted.inputs.progress();
    let has_keepalived = |host: &HostId| {
        progress.was_begun(StepKind::StartVip, *host) && wanted.inputs.answers(*host)
    };
    let task = |host| {
        let mut task = progress.on_host(StepKind::StopVip, host, Reason::Removed, &json!(null));
        task.lines = vec![wanted.line(&NodeOp::StopVip)];
        task
    };
    out.add(StepKind::StopVip, "give up the vip", hosts.filter(has_keepalived).map(task).collect());
}
