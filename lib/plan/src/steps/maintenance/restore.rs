//! Giving every master's etcd the data of a snapshot.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::Diagnostic;
use caulk_kubeadm::probe::EtcdMember;
use caulk_kubeadm::{EtcdRestore, NodeOp};
use caulk_spec::record::{
    Encryption, Fingerprint, HostId, MaintenanceJob, Outcome, StepKey, StepKind,
};

use super::{Job, resumable};
use crate::builder::Builder;
use crate::kubernetes::{Delivery, Payload};
use crate::{Inputs, Owned, Restore, Task};

type Members<'a> = BTreeMap<HostId, &'a EtcdMember>;

/// No master's data is replaced before all have stopped, and none starts before all have the new.
pub(crate) fn restore(inputs: Inputs<'_>, restore: &Restore) -> Result<Builder, Diagnostic> {
    let members = members(inputs, restore)?;
    let job = begin_or_resume(inputs, restore, &members);
    let on_masters = |kind, act: &dyn Fn(&EtcdMember) -> NodeOp| -> Vec<Task> {
        members.iter().filter_map(|(host, member)| job.task(kind, *host, &act(member))).collect()
    };
    let mut out = job.builder();

    let kind = StepKind::UnpackSnapshot;
    let folder = inputs.layout.job("restore");
    let mut tasks = on_masters(kind, &|member| unpack(&job, &folder, member, &members));
    for task in &mut tasks {
        task.node.delivery = Some(Delivery { folder: folder.clone(), payload: Payload::Snapshot });
        task.removes = vec![Owned::Path(folder.clone())];
    }
    out.add(kind, "unpack the snapshot", tasks);

    let kind = StepKind::StopControlPlane;
    out.add(kind, "stop the control plane", on_masters(kind, &|_| NodeOp::StopControlPlane));

    let kind = StepKind::ReplaceEtcdData;
    let replace = |it: &EtcdMember| NodeOp::ReplaceEtcdData {
        data_dir: it.data_dir.clone(),
        stamp: stamp(&job),
    };
    let mut tasks = on_masters(kind, &replace);
    if !tasks.is_empty() {
        let outcome = what_goes_back(inputs, restore, &mut out);
        tasks.iter_mut().for_each(|task| task.outcome = outcome.clone());
    }
    out.add(kind, "replace etcd's data", tasks);

    let kind = StepKind::StartControlPlane;
    let start = |it: &EtcdMember| NodeOp::StartControlPlane { data_dir: it.data_dir.clone() };
    out.add(kind, "start the control plane", on_masters(kind, &start));

    // This is a step of its own, since no API server is ready before most members have started.
    let kind = StepKind::AwaitApiServer;
    out.add(kind, "wait for the API servers", on_masters(kind, &|_| NodeOp::AwaitApiServer));

    let kind = StepKind::RestartKubelet;
    let workers = inputs.record.members().filter(|(id, it)| !it.is_master && inputs.answers(*id));
    let tasks = workers.filter_map(|(host, _)| job.task(kind, host, &NodeOp::RegisterNodeAgain));
    out.add(kind, "restart the workers' kubelets", tasks.collect());

    let state = inputs.record.kubernetes.as_ref();
    if restore.has_plain_secrets
        && state.is_some_and(|it| it.safeguards.encryption == Encryption::On)
    {
        let kind = StepKind::RewriteSecrets;
        let first =
            members.keys().next().and_then(|host| job.task(kind, *host, &NodeOp::RewriteSecrets));
        out.add(kind, "encrypt the snapshot's Secrets", Vec::from_iter(first));
        for task in on_masters(StepKind::Defragment, &|_| NodeOp::DefragmentEtcd) {
            let title =
                format!("drop the plain Secrets from etcd on {}", members[&task.host()].name);
            out.add(StepKind::Defragment, title, vec![task]);
        }
    }
    Ok(out)
}

/// Every master must answer, but for those that are left out, and those must not.
fn members<'a>(inputs: Inputs<'a>, restore: &Restore) -> Result<Members<'a>, Diagnostic> {
    let record = inputs.record;
    let mut members = Members::new();
    let mut lost = Vec::new();
    for (id, node) in record.members() {
        let host = &record.hosts[&id];
        if restore.without.contains(&id) && (!node.is_master || inputs.answers(id)) {
            return Err(Diagnostic::error(format!(
                "--without names {host}, which is no lost master"
            ))
            .help("a master that answers would go on serving its old data"));
        }
        if node.is_master && !restore.without.contains(&id) {
            match inputs.observed.etcd_members.get(&id) {
                Some(member) => _ = members.insert(id, member),
                None => lost.push(host.to_string()),
            }
        }
    }
    if !lost.is_empty() {
        return Err(Diagnostic::error("nothing was changed: a restore needs every master")
            .help(format!("if they are gone for good, give --without {}", lost.join(","))));
    }
    if members.is_empty() {
        return Err(Diagnostic::error("no master is left to restore on")
            .help("`caulk rebuild` makes new masters from a backup"));
    }
    Ok(members)
}

fn begin_or_resume<'a>(inputs: Inputs<'a>, restore: &Restore, members: &Members<'_>) -> Job<'a> {
    let masters: BTreeSet<HostId> = members.keys().copied().collect();
    let mut revision = members.values().map(|member| member.revision).max().unwrap_or(0);
    let mut is_same = false;
    if let Some(MaintenanceJob::Restore { snapshot, masters: then, revision: seen, .. }) =
        inputs.record.maintenance.as_ref().map(|unfinished| &unfinished.job)
    {
        is_same = *snapshot == restore.snapshot && *then == masters && !restore.from_start;
        // An etcd that the unfinished restore has stopped can no longer tell its revision.
        revision = revision.max(*seen);
    }
    let job = MaintenanceJob::Restore {
        snapshot: restore.snapshot.clone(),
        masters,
        revision,
        was_stopped: inputs.record.is_stopped_for_restore(),
    };
    Job::new(inputs, resumable(inputs).filter(|_| is_same), job)
}

fn stamp(job: &Job<'_>) -> String {
    job.maintenance.started.strftime("%Y%m%dT%H%M%SZ").to_string()
}

fn unpack(job: &Job<'_>, folder: &str, member: &EtcdMember, members: &Members<'_>) -> NodeOp {
    let revision = match job.maintenance.job {
        MaintenanceJob::Restore { revision, .. } => revision,
        _ => 0,
    };
    let restore = Box::new(EtcdRestore {
        snapshot: format!("{folder}/pristine/snapshot.db"),
        data_dir: member.data_dir.clone(),
        name: member.name.clone(),
        peer_url: member.peer_url.clone(),
        members: members.values().map(|it| (it.name.clone(), it.peer_url.clone())).collect(),
        stamp: stamp(job),
        revision,
    });
    NodeOp::UnpackSnapshot { image: member.image.clone(), restore }
}

/// Takes out of the record what the restore undoes, so that a later plan makes up for it.
fn what_goes_back(inputs: Inputs<'_>, restore: &Restore, out: &mut Builder) -> Outcome {
    let record = inputs.record;
    let mut outcome = Outcome { undone: restore.undone.clone(), ..Outcome::default() };
    for &id in restore.without.iter().filter(|id| record.is_member(**id)) {
        outcome.undone.push(StepKey::of_host(StepKind::Enrol, id));
        let note = Diagnostic::note(format!("{} is left out of etcd", record.hosts[&id]));
        out.warn(note.help("take it out with `caulk delete`"));
    }
    // kubeadm keeps its settings in etcd, and a node that joined with the old ones would differ.
    if let Some(mut state) = record.kubernetes.clone().filter(|_| restore.has_other_settings) {
        state.settings = Fingerprint::of(&"restored".into());
        outcome.kubernetes = Some(Box::new(state));
        let note = Diagnostic::note("kubeadm's and kube-proxy's settings go back too");
        out.warn(note.help("`caulk apply` brings them up to date"));
    }
    let undone = restore.undone.iter();
    let names: Vec<&str> =
        undone.filter_map(|it| it.app.as_deref().or(it.image.as_deref())).collect();
    if !names.is_empty() {
        let note = format!("what these did in Kubernetes goes back too: {}", names.join(", "));
        out.warn(Diagnostic::note(note).help("`caulk apply` runs them again"));
    }
    outcome
}
