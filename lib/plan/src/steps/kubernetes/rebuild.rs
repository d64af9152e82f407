//! Starting a cluster's first master from a backup, when all the old masters are gone.

use std::net::SocketAddr;

use caulk_base::Diagnostic;
use caulk_kubeadm::{DeliveredBackup, EtcdRestore, NodeOp, ports};
use caulk_spec::record::{HostId, StepKind};
use serde_json::json;

use super::grow::kubeadm_task;
use crate::builder::Builder;
use crate::kubernetes::{Delivery, Payload, Wanted};
use crate::projected::ProjectedState;
use crate::{Operation, Owned, Reason, Rebuild};

/// The rebuild that this run is, if its first master has yet to start.
pub(super) fn pending<'a>(
    wanted: &Wanted<'a>,
    cluster: &ProjectedState<'_>,
) -> Option<&'a Rebuild> {
    match &wanted.inputs.goal.operation {
        Operation::Rebuild(rebuild) if cluster.masters().next().is_none() => Some(rebuild),
        _ => None,
    }
}

/// The other masters' Nodes are deleted, so that those can join again under their names.
pub(super) fn start_first_master(
    wanted: &Wanted<'_>,
    rebuild: &Rebuild,
    host: HostId,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let Wanted { inputs, model, documents, .. } = wanted;
    let node = cluster.node(host);
    let folder = inputs.layout.job("restore");
    let peer_url = format!("https://{}", SocketAddr::new(node.address, ports::ETCD_PEER));
    let etcd = EtcdRestore {
        snapshot: format!("{folder}/pristine/snapshot.db"),
        data_dir: documents.etcd_data_dir().to_owned(),
        name: node.name.clone(),
        members: vec![(node.name.clone(), peer_url.clone())],
        peer_url,
        stamp: inputs.observed.now.strftime("%Y%m%dT%H%M%SZ").to_string(),
        revision: 0,
    };
    let init = NodeOp::Init {
        skipped_phases: documents.phases_skipped_by_init(&model.version),
        encrypts_secrets: wanted.safeguards.encrypts_secrets,
        backup: Some(Box::new(DeliveredBackup {
            keys: format!("{folder}/pristine/keys.tar"),
            etcd,
        })),
    };
    let version = model.version.to_string();
    let config = documents.with_etcd_data().for_init(wanted.settings_for(host, &node), &version)?;
    // This makes the backup one of the step's inputs, so an attempt with another is not resumed.
    let config = format!("# etcd starts from the snapshot {}.\n{config}", rebuild.snapshot);
    let mut task = kubeadm_task(wanted, host, config, &init, cluster)?;
    let gone = rebuild.old_masters.iter().filter(|name| **name != node.name);
    let deletions = gone.map(|name| wanted.line(&NodeOp::DeleteNode { node: name.clone() }));
    task.lines.splice(1..1, deletions);
    task.node.delivery = Some(Delivery { folder: folder.clone(), payload: Payload::Backup });
    task.removes = vec![Owned::Path(folder)];
    cluster.change_state(&mut task, |state| state.settings = wanted.given.fingerprint());
    out.add(
        StepKind::Enrol,
        format!("start Kubernetes {version} on {} from the backup", node.name),
        vec![task],
    );
    Ok(())
}

/// A kubelet registers its node only as it starts, and the backup may lack that node.
pub(super) fn reconnect_workers(
    wanted: &Wanted<'_>,
    cluster: &ProjectedState<'_>,
    out: &mut Builder,
) {
    let inputs = wanted.inputs;
    let Operation::Rebuild(_) = inputs.goal.operation else { return };
    let kind = StepKind::RestartKubelet;
    let restart = |host: &HostId| {
        let mut task = inputs.progress().on_host(kind, *host, Reason::Needed, &json!(null));
        let node = cluster.node(*host).name;
        task.lines = vec![wanted.line(&NodeOp::RestartKubelet {
            node,
            is_master: false,
            is_new_version: false,
        })];
        Some(task).filter(|task| inputs.progress().is_due(task))
    };
    let workers =
        wanted.model.workers.iter().filter(|it| cluster.is_member(**it) && inputs.answers(**it));
    out.add(kind, "restart the workers' kubelets", workers.filter_map(restart).collect());
}
