//! keepalived on the masters, one of which holds `spec.vip`.

use std::net::SocketAddr;

use caulk_kubeadm::services::vip_files;
use caulk_kubeadm::{Diagnosis, NodeOp};
use caulk_spec::record::{HostId, StepKind};
use serde_json::json;

use crate::Reason;
use crate::builder::Builder;
use crate::kubernetes::Wanted;
use crate::projected::ProjectedState;

/// The masters start in turn, so that each can prove that it hears the holder. They find each
/// other by multicast, so no master needs new settings when another comes or goes.
pub(super) fn start(wanted: &Wanted<'_>, cluster: &ProjectedState<'_>, out: &mut Builder) {
    let Wanted { inputs, model, paths, .. } = wanted;
    let masters = cluster.masters().filter(|host| wanted.covers(*host));
    let Some(vip) = model.vip else { return stop(wanted, masters, out) };
    let progress = inputs.progress();
    let api = SocketAddr::new(vip, model.api_port);
    for host in masters.filter(|host| model.masters.contains(host) && inputs.answers(*host)) {
        let node = cluster.node(host);
        let kind = StepKind::StartVip;
        let reason = if progress.is_done(kind, host) { Reason::Changed } else { Reason::New };
        let mut task = progress.on_host(kind, host, reason, &json!(api));
        if progress.is_due(&task) {
            task.node.files = vip_files(paths, vip, SocketAddr::new(node.address, model.api_port));
            task.node.diagnosis = Some(Diagnosis::Services.program(paths));
            task.lines = vec![wanted.line(&NodeOp::StartVip(api))];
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
