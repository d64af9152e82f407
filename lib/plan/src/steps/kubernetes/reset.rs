//! Taking Kubernetes off hosts. It needs neither the API nor the image, so that it works on a
//! cluster in any state.

use caulk_base::RelPath;
use caulk_kubeadm::{NodeOp, ReaddressOp};
use caulk_spec::record::{HostId, StepKey, StepKind};
use serde_json::json;

use super::rootfs::{CLEAN, CLEAN_REGISTRY, has_saved_script};
use crate::builder::Builder;
use crate::kubernetes::plugins::Phase;
use crate::layout::workdir;
use crate::projected::ProjectedState;
use crate::{Inputs, Line, Owned, Reason, Removal};

/// Removes the whole of Kubernetes, if no host stays.
pub(crate) fn tear_down(inputs: Inputs<'_>, cluster: &ProjectedState<'_>, out: &mut Builder) {
    let rootfs = inputs.record.images.iter().find(|(_, image)| image.is_rootfs);
    let Some((id, _)) = rootfs.filter(|_| inputs.staying().next().is_none()) else { return };
    if let Some(state) = &inputs.record.kubernetes {
        out.plan.removals.push(Removal::Kubernetes(state.version.clone()));
    }
    super::volumes::before_reset(inputs, out);
    run_plugins(inputs, id, Phase::PreUninstall, cluster, out);
    clean_hosts(inputs, id, out);
    run_plugins(inputs, id, Phase::PostUninstall, cluster, out);
}

/// Undoes on each leaving host only what was begun there, so that a host which failed its checks
/// keeps what it had. `id` is that of the rootfs.
pub(super) fn clean_hosts(inputs: Inputs<'_>, id: &str, out: &mut Builder) {
    let record = inputs.record;
    let progress = inputs.progress();
    let paths = inputs.layout.node_paths(record);
    let mut tasks = Vec::new();
    for host in inputs.leaving().filter(|host| inputs.answers(*host)) {
        // A host that has fetched the rootfs from a master was sent caulk for that.
        let copy = StepKey::of_image(StepKind::Copy, id, Some(host));
        let left_something = |key: &StepKey| key.kind.sets_up_node() || *key == copy;
        if !record.steps.range(StepKey::all_of(host)).any(|(key, _)| left_something(key)) {
            continue;
        }
        let began = |kind| progress.was_begun(kind, host);
        let saved = |phase| {
            has_saved_script(record, id, host, phase).then(|| saved_scripts(inputs, id, phase))
        };
        let firewall = record.hosts[&host].node.as_ref().and_then(|node| node.firewall);
        let has_files =
            record.steps.range(StepKey::all_of(host)).any(|(key, _)| key.path.is_some());
        let acts = [
            saved(Phase::PreCleanHost.name()),
            began(StepKind::StartVip).then_some(NodeOp::StopVip),
            began(StepKind::StartSnapshots).then_some(NodeOp::StopSnapshots),
            began(StepKind::RedirectPeers)
                .then_some(NodeOp::Readdress(ReaddressOp::RemoveRedirects)),
            began(StepKind::Enrol).then_some(NodeOp::Reset),
            began(StepKind::Prepare).then(|| saved_scripts(inputs, id, CLEAN)),
            saved(CLEAN_REGISTRY).filter(|_| began(StepKind::Registry)),
            has_files.then_some(NodeOp::RemoveAllFiles),
            firewall.filter(|_| began(StepKind::Firewall)).map(NodeOp::CloseFirewall),
            began(StepKind::Services)
                .then(|| NodeOp::RemoveServices { cluster_id: record.id.clone() }),
            saved(Phase::PostCleanHost.name()),
        ];
        let lines: Vec<Line> = acts.iter().flatten().map(|act| Line::of(act, &paths)).collect();
        let texts: Vec<&str> = lines.iter().map(|line| line.text.as_str()).collect();
        let mut task = progress.on_host(StepKind::Clean, host, Reason::Removed, &json!(texts));
        task.lines = lines;
        task.removes = vec![Owned::Kubernetes];
        tasks.push(task);
    }
    out.add(StepKind::Clean, "remove Kubernetes", tasks);
}

fn run_plugins(
    inputs: Inputs<'_>,
    id: &str,
    phase: Phase,
    cluster: &ProjectedState<'_>,
    out: &mut Builder,
) {
    let record = inputs.record;
    let key =
        StepKey { app: Some(phase.name().to_owned()), ..StepKey::of_cluster(StepKind::Plugin) };
    let can_run_them = |host: &HostId| {
        inputs.answers(*host)
            && cluster.node(*host).is_master
            && has_saved_script(record, id, *host, phase.name())
    };
    let host = record.hosts.keys().copied().find(can_run_them);
    if let Some(host) = host.filter(|_| record.success(&key).is_none()) {
        let mut task = inputs.progress().resumable(key, host, Reason::Removed, &json!(null));
        let paths = inputs.layout.node_paths(record);
        task.lines = vec![Line::of(&saved_scripts(inputs, id, phase.name()), &paths)];
        out.add(StepKind::Plugin, format!("run the {} Plugins", phase.name()), vec![task]);
    }
}

fn saved_scripts(inputs: Inputs<'_>, id: &str, phase: &'static str) -> NodeOp {
    let rootfs_dir = workdir(&inputs.layout.image(id), &RelPath::root());
    NodeOp::RunSavedScripts { rootfs_dir, phase }
}
