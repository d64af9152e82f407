//! Turning on the encryption of Secrets in a running cluster.
//!
//! No API server may write with the key before all can read with it. So the key goes to every master
//! first, then the upgrade of the masters names it to their servers, and only then does any use it.

use caulk_base::Diagnostic;
use caulk_kubeadm::{Diagnosis, NodeOp};
use caulk_spec::record::{Encryption, HostId, StepKey, StepKind};
use serde_json::json;

use crate::builder::Builder;
use crate::kubernetes::{Grant, Wanted};
use crate::projected::ProjectedState;
use crate::steps::progress::Fingerprints;
use crate::{Reason, Step};

/// It starts over on all masters each time, since another of them may then issue the key.
pub(super) fn share_key(
    wanted: &Wanted<'_>,
    cluster: &ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    if !wanted.safeguards.encrypts_secrets || stage(cluster) != Some(Encryption::Off) {
        return Ok(());
    }
    let kind = StepKind::ShareKey;
    let task = |host| {
        let key = StepKey::of_host(kind, host);
        let mut task =
            wanted.inputs.progress().task(key, host, Reason::New, Fingerprints::of(&json!(null)));
        task.lines = vec![wanted.line(&NodeOp::InstallEncryptionKey)];
        task
    };
    let line = wanted.line(&NodeOp::IssueEncryptionKey);
    let grant = Some(Grant { host: cluster.control_plane_host()?, line });
    let title = "give the masters a key for Secrets".to_owned();
    out.push(Step { grant, ..Step::new(kind, title, cluster.masters().map(task).collect()) });
    Ok(())
}

pub(super) fn encrypt_secrets(
    wanted: &Wanted<'_>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    if stage(cluster) != Some(Encryption::Begun) {
        return Ok(());
    }
    let progress = wanted.inputs.progress();
    // A master that leaves in this run still serves, and writes Secrets, until it is taken out.
    let masters: Vec<HostId> = cluster.masters().collect();
    let mut steps = Vec::new();
    let mut add = |key: StepKey, host, inputs, act, title| {
        let kind = key.kind;
        let mut task = progress.resumable(key, host, Reason::New, &inputs);
        task.lines = vec![wanted.line(&act)];
        task.node.diagnosis = Some(Diagnosis::Node.program(&wanted.paths));
        if progress.is_due(&task) {
            steps.push(Step::new(kind, title, vec![task]));
        }
    };
    for &host in &masters {
        let title = format!("encrypt new Secrets on {}", cluster.node(host).name);
        add(
            StepKey::of_host(StepKind::Encrypt, host),
            host,
            json!(null),
            NodeOp::BeginEncrypting,
            title,
        );
    }
    let key = StepKey::of_cluster(StepKind::RewriteSecrets);
    let title = "encrypt the Secrets that exist".to_owned();
    add(key, cluster.control_plane_host()?, json!(masters), NodeOp::RewriteSecrets, title);
    if wanted.model.has_external_etcd {
        let warning = Diagnostic::warning("the external etcd keeps the Secrets' earlier revisions");
        out.warn(warning.help("compact and defragment it afterwards"));
    } else {
        for &host in &masters {
            let title = format!("drop the plain Secrets from etcd on {}", cluster.node(host).name);
            let key = StepKey::of_host(StepKind::Defragment, host);
            add(key, host, json!(masters), NodeOp::DefragmentEtcd, title);
        }
    }
    if let Some(last) = steps.last_mut().and_then(|step| step.tasks.first_mut()) {
        cluster.change_state(last, |state| state.safeguards.encryption = Encryption::On);
    }
    steps.into_iter().for_each(|step| out.push(step));
    Ok(())
}

fn stage(cluster: &ProjectedState<'_>) -> Option<Encryption> {
    cluster.state.as_ref().map(|state| state.safeguards.encryption)
}
