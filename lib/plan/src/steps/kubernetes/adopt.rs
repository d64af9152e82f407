//! Recording a cluster that already runs.

use caulk_base::Diagnostic;
use caulk_kubeadm::Documents;
use caulk_spec::record::{HostId, Node, StepKey, StepKind};
use serde_json::json;

use super::finish::wanted_labels_and_taints;
use super::reconfigure::refuse_impossible_changes;
use crate::builder::Builder;
use crate::kubernetes::{RegistryKind, Wanted};
use crate::projected::ProjectedState;
use crate::{Plan, Reason, Task};

/// Each host's node, and the cluster's own settings, are among the observed facts.
pub(super) fn record_nodes(
    wanted: &Wanted<'_>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let Wanted { inputs, model, .. } = wanted;
    let progress = inputs.progress();
    let hosts: Vec<HostId> = inputs.staying().collect();
    let found = hosts.iter().filter_map(|id| Some((*id, inputs.record.hosts[id].node.clone()?)));
    cluster.members = found.collect();
    if let Some(state) = &mut cluster.state {
        state.fixed = Documents::read_quietly(&state.inherited)?.fixed();
    }
    refuse_impossible_changes(wanted, cluster)?;
    refuse_new_settings(wanted)?;

    let tasks = |kind, hosts: &[HostId]| -> Vec<Task> {
        hosts.iter().map(|host| progress.on_host(kind, *host, Reason::New, &json!(null))).collect()
    };
    if matches!(model.registry.kind, RegistryKind::Rootfs { .. }) {
        let kind = StepKind::Registry;
        out.add(kind, "the registry", tasks(kind, &model.registry.hosts));
    }
    out.add(StepKind::Prepare, "the runtime", tasks(StepKind::Prepare, &hosts));
    let mut joins = tasks(StepKind::Enrol, &hosts);
    for task in &mut joins {
        let found = cluster.node(task.host());
        let version = found.version.clone();
        let node = Node { version, ..wanted.up_to_date(task.host(), found)? };
        cluster.change_node(task, node);
    }
    out.add(StepKind::Enrol, "the nodes", joins);

    let key = StepKey::of_cluster(StepKind::Settle);
    let mut task =
        progress.resumable(key, cluster.control_plane_host()?, Reason::New, &json!(null));
    let in_service = wanted_labels_and_taints(wanted, cluster);
    cluster.change_state(&mut task, |state| {
        state.fixed = wanted.fixed();
        state.settings = wanted.given.fingerprint();
        state.in_service = in_service;
    });
    out.add(StepKind::Settle, "the settings", vec![task]);
    Ok(())
}

/// Adopting records the file's settings as given, and the cluster does not have these.
fn refuse_new_settings(wanted: &Wanted<'_>) -> Result<(), Diagnostic> {
    let spec = &wanted.inputs.record.spec;
    let fields = [
        ("secretsEncryption", spec.secrets_encryption == Some(true)),
        ("auditLog", spec.audit_log == Some(true)),
        ("profile", spec.profile.is_some()),
        ("vip", spec.vip.is_some()),
        ("etcdSnapshots", spec.etcd_snapshots.is_some()),
    ];
    match fields.into_iter().find(|(_, is_set)| *is_set) {
        Some((field, _)) => Err(Diagnostic::error(format!("spec.{field} cannot be adopted"))
            .help("adopt the cluster without it; then add it, and give `caulk apply`")),
        None => Ok(()),
    }
}

/// Turns the steps into records of what others have done. Only the rootfs is copied, since its
/// hooks are what takes Kubernetes off a host again.
pub(crate) fn record_as_done(rootfs: Option<&str>, plan: &mut Plan) {
    plan.apps.clear();
    plan.steps.retain(|step| match step.kind {
        StepKind::Copy => step.tasks.iter().all(|task| task.key.image.as_deref() == rootfs),
        kind => kind != StepKind::Aliases,
    });
    for step in plan.steps.iter_mut().filter(|step| step.kind != StepKind::Copy) {
        step.title = format!("record as done: {}", step.title);
        for task in &mut step.tasks {
            task.placement = None;
            task.lines.clear();
            if let Some(app) = &mut task.app {
                app.files.clear();
                app.as_left = None;
            }
        }
    }
}
