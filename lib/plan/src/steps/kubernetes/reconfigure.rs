//! Giving a running cluster other kubeadm settings.

use caulk_base::Diagnostic;
use caulk_kubeadm::{Diagnosis, NodeOp, Version};
use caulk_spec::record::{Encryption, Node, StepKey, StepKind};
use serde_json::json;

use crate::builder::Builder;
use crate::kubernetes::Wanted;
use crate::projected::ProjectedState;
use crate::{Operation, Reason};

/// Refuses what a running cluster cannot be brought to.
pub(super) fn refuse_impossible_changes(
    wanted: &Wanted<'_>,
    cluster: &ProjectedState<'_>,
) -> Result<(), Diagnostic> {
    let Some(state) = &cluster.state else { return Ok(()) };
    if state.is_half_adopted() && wanted.inputs.goal.operation != Operation::Adopt {
        return Err(Diagnostic::error("the cluster's adoption was not finished")
            .help("give `caulk adopt` again"));
    }
    for (name, value) in wanted.fixed() {
        if let Some(old) = state.fixed.get(&name).filter(|old| **old != value) {
            return Err(Diagnostic::error(format!(
                "{name} is {old:?} in the running cluster, and cannot become {value:?}"
            ))
            .help("keep the old value, or reset the cluster and create it again"));
        }
    }
    for (id, node) in &cluster.members {
        let host = &wanted.inputs.record.hosts[id];
        if !host.leaving && node.is_master != wanted.model.masters.contains(id) {
            return Err(Diagnostic::error(format!("{host} cannot change between master and node"))
                .help("delete it, and then add it in its new role"));
        }
        wanted.model.version.check_reachable_from(&version_of(node)?)?;
    }
    Ok(())
}

/// Nodes take their settings from the cluster, when they join and when they are upgraded.
pub(super) fn upload_config(
    wanted: &Wanted<'_>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let settings = wanted.given.fingerprint();
    if cluster.state.as_ref().is_none_or(|state| state.settings == settings) {
        return Ok(());
    }
    super::encryption::share_key(wanted, cluster, out)?;
    let host = cluster.control_plane_host()?;
    let node = cluster.node(host);
    let running = cluster.masters().map(|master| version_of(&cluster.node(master)));
    let running = running.collect::<Result<Vec<_>, _>>()?.into_iter().max();
    let running = running.unwrap_or_else(|| wanted.model.version.clone()).to_string();
    let config = wanted.documents.for_init(wanted.settings_for(host, &node), &running)?;
    let key = StepKey::of_cluster(StepKind::Configure);
    let mut task = wanted.inputs.progress().resumable(key, host, Reason::Changed, &json!(config));
    wanted.enter_rootfs(&mut task)?;
    let upload = NodeOp::UploadConfig { with_rootfs_kubeadm: wanted.covers(host) };
    task.lines = vec![wanted.line(&upload)];
    task.node.files = vec![wanted.config_file(config)];
    cluster.change_state(&mut task, |state| {
        state.settings = settings;
        state.safeguards.audit_log = wanted.safeguards.keeps_audit_log;
        if wanted.safeguards.encrypts_secrets && state.safeguards.encryption == Encryption::Off {
            state.safeguards.encryption = Encryption::Begun;
        }
    });
    out.add(StepKind::Configure, "give the cluster its new kubeadm settings", vec![task]);
    Ok(())
}

/// Issues a new certificate on each master, in turn, whose API server lacks today's names.
pub(super) fn issue_api_certificates(
    wanted: &Wanted<'_>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    for &host in &wanted.model.masters {
        let Some(old) = cluster.members.get(&host) else { continue };
        let node = wanted.up_to_date(host, old.clone())?;
        if node.names == old.names {
            continue;
        }
        let settings = wanted.settings_for(host, &node);
        let config = wanted.documents.for_certificates(settings, &wanted.paths)?;
        let progress = wanted.inputs.progress();
        let mut task = progress.on_host(StepKind::Certify, host, Reason::Changed, &json!(config));
        task.lines = vec![wanted.line(&NodeOp::IssueApiCertificate)];
        task.node.files = vec![wanted.config_file(config)];
        task.node.diagnosis = Some(Diagnosis::Node.program(&wanted.paths));
        let title = format!("issue the API certificate of {}", node.name);
        cluster.change_node(&mut task, node);
        out.add(StepKind::Certify, title, vec![task]);
    }
    Ok(())
}

fn version_of(node: &Node) -> Result<Version, Diagnostic> {
    let text = node.version.as_deref().unwrap_or_default();
    text.parse().map_err(|error: Diagnostic| error.context(&node.name))
}
