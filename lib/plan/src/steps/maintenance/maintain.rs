//! Taking nodes out of service in turn, to run a command on them or to reboot them.

use std::net::SocketAddr;

use caulk_base::Diagnostic;
use caulk_kubeadm::{Diagnosis, NodeOp, ports};
use caulk_secrets::mask::settings;
use caulk_spec::record::{Fingerprint, HostId, MaintenanceJob, Node, StepKey, StepKind};
use caulk_spec::{Env, Program, mask};
use serde_json::json;

use super::{Job, resumable};
use crate::builder::Builder;
use crate::steps::kubernetes::in_batches;
use crate::{Inputs, Line, Maintain, Reason, Task};

/// A batch is back in service, with every workload as ready as it was, before the next is drained.
pub(crate) fn maintain(inputs: Inputs<'_>, request: &Maintain) -> Result<Builder, Diagnostic> {
    let record = inputs.record;
    let chosen = record.members().filter(|(id, _)| request.hosts.contains(id));
    let (masters, workers): (Vec<_>, Vec<_>) = chosen.partition(|(_, node)| node.is_master);
    let [masters, workers] =
        [masters, workers].map(|it| Vec::from_iter(it.iter().map(|(id, _)| *id)));
    let all_workers = record.members().filter(|(_, node)| !node.is_master).count();
    let batches = in_batches(inputs.goal, &masters, &workers, all_workers);

    let command = request.command.as_ref().map(|program| match program {
        Program::Shell(line) => json!(line),
        Program::Argv(words) => json!(words),
    });
    let work = json!([inputs.template_seed, batches, request.reboots, command]);
    let job = MaintenanceJob::Maintain { work: Fingerprint::of(&work) };
    let job = Job::new(inputs, resumable(inputs).filter(|it| it.job == job), job);
    let planner = Planner { job: &job, request };
    let mut out = job.builder();
    for hosts in &batches {
        planner.plan_batch(hosts, &mut out)?;
    }
    Ok(out)
}

struct Planner<'a> {
    job: &'a Job<'a>,
    request: &'a Maintain,
}

impl Planner<'_> {
    fn plan_batch(&self, hosts: &[HostId], out: &mut Builder) -> Result<(), Diagnostic> {
        let nodes: Vec<String> = self.nodes(hosts).map(|(_, node)| node.name.clone()).collect();
        let (names, node) = (nodes.join(", "), nodes[0].clone());

        let mut acts = vec![NodeOp::NoteUnreadyWorkloads { node: node.clone() }];
        // A lone node's Pods have nowhere to go.
        if self.job.inputs.record.members().count() > 1 {
            acts.extend([
                NodeOp::Cordon { nodes: nodes.clone() },
                NodeOp::Drain { nodes: nodes.clone() },
            ]);
        }
        let drain = self.kubectl_task(StepKind::TakeOutOfService, hosts, &acts);
        let work = self.nodes(hosts).filter_map(|(host, node)| self.work(host, node).transpose());
        let work = work.collect::<Result<Vec<_>, _>>()?;
        let acts = [NodeOp::Uncordon { nodes }, NodeOp::AwaitWorkloads { node }];
        let uncordon = self.kubectl_task(StepKind::ReturnToService, hosts, &acts);

        let verb = if self.request.command.is_some() { "maintain" } else { "reboot" };
        out.add(StepKind::TakeOutOfService, format!("drain {names}"), Vec::from_iter(drain));
        out.add(StepKind::Maintain, format!("{verb} {names}"), work);
        out.add(StepKind::ReturnToService, format!("uncordon {names}"), Vec::from_iter(uncordon));
        Ok(())
    }

    fn nodes<'h>(&'h self, hosts: &'h [HostId]) -> impl Iterator<Item = (HostId, &'h Node)> {
        let record = self.job.inputs.record;
        hosts.iter().filter_map(|host| Some((*host, record.hosts[host].node.as_ref()?)))
    }

    /// It has the key of the batch's first host, and runs on another master if there is one.
    fn kubectl_task(&self, kind: StepKind, hosts: &[HostId], acts: &[NodeOp]) -> Option<Task> {
        let inputs = self.job.inputs;
        let masters = inputs.record.members().filter(|(_, node)| node.is_master).map(|(id, _)| id);
        let master = masters.min_by_key(|id| (!inputs.answers(*id), hosts.contains(id)))?;
        let key = StepKey::of_host(kind, hosts[0]);
        let mut task =
            inputs.progress().resumable(key, master, Reason::Requested, &self.job.step_inputs());
        task.lines = acts.iter().map(|act| Line::of(act, &self.job.paths)).collect();
        Some(task).filter(|task| inputs.progress().is_due(task))
    }

    fn work(&self, host: HostId, node: &Node) -> Result<Option<Task>, Diagnostic> {
        let Self { job, request } = *self;
        if job.is_done(StepKind::Maintain, host) {
            return Ok(None);
        }
        let record = job.inputs.record;
        let has_etcd = node.is_master && self.has_local_etcd();
        let guarded = has_etcd && !request.allows_downtime;
        let peer = guarded.then(|| SocketAddr::new(node.address, ports::ETCD_PEER));
        if node.is_master && !request.allows_downtime {
            self.require_other_masters(host)?;
        }
        let line = |act| Line::of(&act, &job.paths);
        let mut task = job.empty_task(StepKind::Maintain, host);
        if let Some(program) = request.command.clone() {
            task.lines.extend(peer.map(|peer| line(NodeOp::RequireQuorum { peer })));
            let text = match &program {
                Program::Shell(text) => settings(text),
                Program::Argv(words) => mask::argv(words),
            };
            task.lines.push(Line::new(program, text));
            let of_host = record.host_spec(host).map(|host| &host.env);
            task.env = Env::layered([&record.spec.env].into_iter().chain(of_host));
        }
        if request.reboots {
            let stamp = job.maintenance.started.to_string();
            task.lines.push(line(NodeOp::Reboot { stamp, peer }));
        }
        let is_master = node.is_master;
        task.lines.push(line(NodeOp::AwaitNode { node: node.name.clone(), is_master, has_etcd }));
        task.node.diagnosis = Some(Diagnosis::Node.program(&job.paths));
        Ok(Some(task))
    }

    fn has_local_etcd(&self) -> bool {
        self.job.inputs.record.kubernetes.as_ref().is_some_and(|state| !state.has_external_etcd())
    }

    /// The host checks etcd's health again just before it acts.
    fn require_other_masters(&self, host: HostId) -> Result<(), Diagnostic> {
        let inputs = self.job.inputs;
        let masters = inputs.record.members().filter(|(_, node)| node.is_master);
        let masters: Vec<HostId> = masters.map(|(id, _)| id).collect();
        let others = masters.iter().filter(|id| **id != host && inputs.answers(**id)).count();
        if others > if self.has_local_etcd() { masters.len() / 2 } else { 0 } {
            return Ok(());
        }
        let (name, count) = (&inputs.record.hosts[&host], masters.len());
        let mend =
            if others + 1 < count { "start the masters that are down" } else { "add masters" };
        Err(Diagnostic::error(format!(
            "the API would be down while {name} is: of {count} masters, {others} would be left"
        ))
        .help(format!("{mend}, name only workers, or give --allow-downtime")))
    }
}
