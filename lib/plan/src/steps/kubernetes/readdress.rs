//! Mending a cluster whose nodes have new addresses.
//!
//! No data is copied or replaced. etcd's members find each other again through redirects, and then
//! change their addresses by their own consensus.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::Diagnostic;
use caulk_kubeadm::{Diagnosis, Move, NodeOp, ReaddressOp};
use caulk_spec::record::{HostId, Node, StepKey, StepKind};
use serde_json::json;

use super::{firewall, services};
use crate::builder::Builder;
use crate::kubernetes::Wanted;
use crate::projected::ProjectedState;
use crate::steps::progress::Fingerprints;
use crate::{Inputs, Operation, Reason, Task};

/// Until the masters are mended there may be no API, so only a run that mends them can go ahead.
pub(crate) fn refuse_while_masters_move(inputs: Inputs<'_>) -> Result<(), Diagnostic> {
    let Inputs { record, goal, .. } = inputs;
    let mends = goal.operation.installs()
        && record.images.keys().any(|id| record.is_rootfs(id) && goal.covers_image(id));
    if mends || goal.operation == Operation::Reset || !record.has_moved_master() {
        return Ok(());
    }
    Err(Diagnostic::error("the masters have new addresses, and Kubernetes does not know them yet")
        .help("give `caulk readdress` again to finish that"))
}

/// A node that does not answer keeps its former addresses, and a later `apply` mends it.
pub(super) fn move_nodes(
    wanted: &Wanted<'_>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let inputs = wanted.inputs;
    let moves_of = |(host, former): (HostId, &BTreeSet<_>)| {
        let new = cluster.node(host).address;
        (host, former.iter().map(|&old| Move { old, new }).collect())
    };
    let moves: BTreeMap<HostId, Vec<Move>> = inputs.record.moved_nodes().map(moves_of).collect();
    if !wanted.covers_all() || !moves.keys().any(|host| inputs.answers(*host)) {
        return Ok(());
    }
    let masters: Vec<HostId> = cluster.masters().collect();
    let planner = Planner { wanted, moves, masters };
    planner.require_quorum()?;

    services::update_on_all_nodes(wanted, cluster, out);
    firewall::open(wanted, cluster, out);
    let update = planner.update_members(cluster)?;
    if update.is_some() {
        let title = "lead etcd from the old addresses to the new ones";
        out.add(StepKind::RedirectPeers, title, planner.redirect_peers(cluster));
    }
    out.add(
        StepKind::Readdress,
        "give the nodes their new addresses",
        planner.edit_nodes(cluster)?,
    );
    out.add(StepKind::UpdateMembers, "tell etcd its members' addresses", Vec::from_iter(update));
    // The masters go in turn, so that etcd keeps its quorum.
    for task in planner.remove_redirects(cluster)? {
        let title = format!("finish the control plane of {}", cluster.node(task.host()).name);
        out.add(StepKind::RemoveRedirects, title, vec![task]);
    }
    out.add(StepKind::AwaitAddress, "wait for the nodes", planner.await_nodes(cluster));

    let key = StepKey::of_cluster(StepKind::FinishReaddress);
    let acts = [NodeOp::Readdress(ReaddressOp::AwaitDns)];
    let mut task = planner.task(key, cluster.control_plane_host()?, acts);
    cluster.change_state(&mut task, |state| {
        state.former_addresses.retain(|host, _| !inputs.answers(*host))
    });
    out.add(StepKind::FinishReaddress, "wait for the cluster's DNS", vec![task]);
    Ok(())
}

struct Planner<'a> {
    wanted: &'a Wanted<'a>,
    moves: BTreeMap<HostId, Vec<Move>>,
    masters: Vec<HostId>,
}

impl Planner<'_> {
    fn require_quorum(&self) -> Result<(), Diagnostic> {
        let inputs = self.wanted.inputs;
        let down = self.masters.iter().filter(|host| !inputs.answers(**host));
        let down: Vec<String> = down.map(|host| inputs.record.hosts[host].to_string()).collect();
        if !self.has_etcd() || down.len() * 2 < self.masters.len() {
            return Ok(());
        }
        let (count, down) = (self.masters.len(), down.join(", "));
        Err(Diagnostic::error(format!(
            "etcd would have no quorum: of {count} masters, these do not answer: {down}"
        ))
        .help("start them, or give their new addresses too"))
    }

    /// The redirects do not outlast a reboot, so they are made again for as long as they are needed.
    fn redirect_peers(&self, cluster: &ProjectedState<'_>) -> Vec<Task> {
        let redirect = |host| {
            let own = cluster.node(host).address;
            let peers =
                Vec::from_iter(self.moves_of_masters().into_iter().filter(|it| it.new != own));
            let key = StepKey::of_host(StepKind::RedirectPeers, host);
            let progress = self.wanted.inputs.progress();
            let mut task = progress.task(key, host, Reason::Needed, Fingerprints::of(&json!(null)));
            task.lines = vec![
                self.wanted.line(&NodeOp::Readdress(ReaddressOp::RedirectPeers { own, peers })),
            ];
            task
        };
        self.live_masters().filter(|_| self.masters.len() > 1).map(redirect).collect()
    }

    /// While the redirects last, a peer checks the certificate against the old address.
    fn edit_nodes(&self, cluster: &mut ProjectedState<'_>) -> Result<Vec<Task>, Diagnostic> {
        let mut tasks = Vec::new();
        for (host, moves) in self.live_moves() {
            let node = cluster.node(host);
            let mut acts = vec![ReaddressOp::EditKubelet(moves.to_vec())];
            if node.is_master {
                let issue = ReaddressOp::IssueCertificates { has_etcd: self.has_etcd() };
                acts.splice(..0, [issue, ReaddressOp::EditControlPlane(self.moves_of_masters())]);
            }
            // It is started anew later, which proves that VRRP passes in the new network.
            let has_vip = self.wanted.inputs.progress().was_begun(StepKind::StartVip, host);
            let acts =
                acts.into_iter().map(NodeOp::Readdress).chain(has_vip.then_some(NodeOp::StopVip));
            let Some(mut task) = self.due(StepKind::Readdress, host, acts) else { continue };
            if node.is_master {
                let former = if self.has_etcd() { moves } else { &[] };
                self.give_documents(&mut task, &node, former)?;
            }
            let names = self.wanted.up_to_date(host, node.clone())?.names;
            cluster.change_node(&mut task, Node { names, ..node });
            tasks.push(task);
        }
        Ok(tasks)
    }

    fn update_members(&self, cluster: &ProjectedState<'_>) -> Result<Option<Task>, Diagnostic> {
        let moves = self.moves_of_masters();
        if moves.is_empty() || !self.has_etcd() {
            return Ok(None);
        }
        let key = StepKey::of_cluster(StepKind::UpdateMembers);
        let acts = [NodeOp::Readdress(ReaddressOp::UpdateMembers(moves))];
        let task = self.task(key, cluster.control_plane_host()?, acts);
        Ok(Some(task).filter(|task| self.wanted.inputs.progress().is_due(task)))
    }

    /// A member that passes a health check has applied the changes, and needs no redirect any more.
    fn remove_redirects(&self, cluster: &ProjectedState<'_>) -> Result<Vec<Task>, Diagnostic> {
        let mut tasks = Vec::new();
        for host in self.live_masters().filter(|_| !self.moves_of_masters().is_empty()) {
            let issues = self.has_etcd() && self.moves.contains_key(&host);
            let mut acts = Vec::from_iter(self.has_etcd().then_some(ReaddressOp::AwaitEtcd));
            acts.extend(issues.then_some(ReaddressOp::IssuePeerCertificate));
            if self.has_etcd() && self.masters.len() > 1 {
                acts.extend([ReaddressOp::RestartEtcd, ReaddressOp::RemoveRedirects]);
            }
            let acts = acts.into_iter().map(NodeOp::Readdress).chain([NodeOp::AwaitApiServer]);
            let Some(mut task) = self.due(StepKind::RemoveRedirects, host, acts) else { continue };
            if issues {
                self.give_documents(&mut task, &cluster.node(host), &[])?;
            }
            tasks.push(task);
        }
        Ok(tasks)
    }

    fn await_nodes(&self, cluster: &ProjectedState<'_>) -> Vec<Task> {
        let await_node = |(host, _)| {
            let Node { name: node, address, is_master, .. } = cluster.node(host);
            let acts = [
                NodeOp::Readdress(ReaddressOp::AwaitAddress { node: node.clone(), address }),
                NodeOp::Readdress(ReaddressOp::RestartHostDaemons { node: node.clone() }),
                NodeOp::AwaitNode { node, is_master, has_etcd: is_master && self.has_etcd() },
            ];
            self.due(StepKind::AwaitAddress, host, acts)
        };
        self.live_moves().filter_map(await_node).collect()
    }

    fn give_documents(
        &self,
        task: &mut Task,
        node: &Node,
        former: &[Move],
    ) -> Result<(), Diagnostic> {
        let wanted = self.wanted;
        let documents = wanted.documents.with_peer_addresses(former.iter().map(|it| it.old));
        let config =
            documents.for_certificates(wanted.settings_for(task.host(), node), &wanted.paths)?;
        task.node.files = vec![wanted.config_file(config)];
        Ok(())
    }

    /// The record forgets these steps whenever the addresses change, so they need no inputs.
    fn task(&self, key: StepKey, host: HostId, acts: impl IntoIterator<Item = NodeOp>) -> Task {
        let mut task =
            self.wanted.inputs.progress().resumable(key, host, Reason::Changed, &json!(null));
        task.lines = acts.into_iter().map(|act| self.wanted.line(&act)).collect();
        task.node.diagnosis = Some(Diagnosis::Node.program(&self.wanted.paths));
        task
    }

    fn due(
        &self,
        kind: StepKind,
        host: HostId,
        acts: impl IntoIterator<Item = NodeOp>,
    ) -> Option<Task> {
        let task = self.task(StepKey::of_host(kind, host), host, acts);
        Some(task).filter(|task| self.wanted.inputs.progress().is_due(task))
    }

    fn has_etcd(&self) -> bool {
        !self.wanted.model.has_external_etcd
    }

    fn live_masters(&self) -> impl Iterator<Item = HostId> {
        self.masters.iter().copied().filter(|host| self.wanted.inputs.answers(*host))
    }

    fn live_moves(&self) -> impl Iterator<Item = (HostId, &[Move])> {
        let moves = self.moves.iter().map(|(host, moves)| (*host, moves.as_slice()));
        moves.filter(|(host, _)| self.wanted.inputs.answers(*host))
    }

    fn moves_of_masters(&self) -> Vec<Move> {
        self.masters.iter().filter_map(|host| self.moves.get(host)).flatten().copied().collect()
    }
}
