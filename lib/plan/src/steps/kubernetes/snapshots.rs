//! The timer with which each master takes snapshots of etcd.

use caulk_base::Diagnostic;
use caulk_kubeadm::NodeOp;
use caulk_kubeadm::services::snapshot_file;
use caulk_spec::record::{HostId, StepKind};
use serde_json::json;

use crate::Reason;
use crate::builder::Builder;
use crate::kubernetes::Wanted;
use crate::projected::ProjectedState;

/// The file decides where it speaks. Otherwise a cluster keeps what it has.
pub(super) fn set_up(
    wanted: &Wanted<'_>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let progress = wanted.inputs.progress();
    let given = wanted.inputs.record.spec.etcd_snapshots.as_ref();
    let was_on = cluster.state.as_ref().is_some_and(|state| state.safeguards.etcd_snapshots);
    let is_on = given.map_or(was_on, |given| given.keep() > 0);
    if wanted.model.has_external_etcd {
        let refusal = Diagnostic::error("spec.etcdSnapshots cannot be applied to an external etcd");
        return match given.filter(|_| is_on) {
            Some(_) => Err(refusal.help("remove it, and take snapshots with etcd's own tools")),
            None => Ok(()),
        };
    }

    let settings = given.cloned().unwrap_or_default();
    let (kind, title, act) = if is_on {
        let seconds_between = settings.interval().as_secs();
        let act = NodeOp::StartSnapshots { seconds_between };
        (StepKind::StartSnapshots, "take snapshots of etcd on a timer", act)
    } else {
        (StepKind::StopSnapshots, "stop taking snapshots of etcd", NodeOp::StopSnapshots)
    };
    let is_reached = |host: &HostId| {
        wanted.covers(*host) && cluster.is_member(*host) && wanted.inputs.answers(*host)
    };
    let masters: Vec<HostId> = wanted.model.masters.iter().copied().filter(is_reached).collect();
    let mut tasks = Vec::new();
    for host in masters {
        let has_timer = progress.was_begun(StepKind::StartSnapshots, host);
        let reason = match (is_on, has_timer) {
            (false, false) => continue,
            (false, true) => Reason::Removed,
            (true, false) => Reason::New,
            (true, true) => Reason::Changed,
        };
        // Only what the file gives is among the inputs, so a caulk with other defaults changes nothing.
        let mut task = progress.on_host(kind, host, reason, &json!(settings));
        if cluster.is_due(&task) {
            task.lines = vec![wanted.line(&act)];
            task.node.files.extend(is_on.then(|| snapshot_file(&wanted.paths, &settings)));
            cluster.change_state(&mut task, |state| state.safeguards.etcd_snapshots = is_on);
            tasks.push(task);
        }
    }
    out.add(kind, title, tasks);
    Ok(())
}
