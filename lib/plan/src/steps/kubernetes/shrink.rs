//! Taking nodes out of Kubernetes, and Kubernetes off hosts.

use caulk_base::Diagnostic;
use caulk_spec::record::{HostId, StepKey, StepKind};
use serde_json::json;

use super::Wanted;
use super::grow::etcd_peer;
use super::rootfs::{CLEAN, CLEAN_REGISTRY};
use super::services::hosts_mark;
use crate::kubernetes::plugins::Phase;
use crate::kubernetes::script::Script;
use crate::planner::Planner;
use crate::{Line, Owned, Reason, Removal};

impl<'a> Planner<'a> {
    /// Comes after all that is added, so that Pods and etcd have somewhere to go.
    pub(crate) fn shrink_kubernetes(&mut self) -> Result<(), Diagnostic> {
        let Some(wanted) = self.course.wanted.clone() else { return Ok(()) };
        if self.leaving().next().is_none() {
            return Ok(());
        }
        self.evict(&wanted, |_, _| true)?;
        if !self.inputs.goal.installs {
            self.supply(&wanted, &[])?;
        }
        self.serve(&wanted, true);
        self.clean(wanted.entry.id());
        Ok(())
    }

    /// Whether the whole of Kubernetes goes, and with it all that runs on it.
    pub(crate) fn ends_kubernetes(&self) -> bool {
        self.record().kubernetes.is_some() && self.staying().next().is_none()
    }

    /// Needs neither the API nor the image, so that it works on a cluster in any state.
    pub(crate) fn tear_down_kubernetes(&mut self) {
        let record = self.record();
        let rootfs = record.images.iter().find(|(_, image)| image.is_rootfs);
        let Some((id, _)) = rootfs.filter(|_| self.staying().next().is_none()) else { return };
        let versions = record.kubernetes.iter().map(|state| state.version.clone());
        self.plan.removals.extend(versions.map(Removal::Kubernetes));
        self.uninstall_plugins(id, Phase::PreUninstall);
        self.clean(id);
        self.uninstall_plugins(id, Phase::PostUninstall);
    }

    fn uninstall_plugins(&mut self, id: &str, phase: Phase) {
        let key =
            StepKey { app: Some(phase.name().to_owned()), ..StepKey::of_cluster(StepKind::Plugin) };
        let is_fit = |host: &HostId| {
            self.answers(*host)
                && self.node(*host).is_master
                && self.has_undo(id, *host, phase.name())
        };
        let host = self.record().hosts.keys().copied().find(is_fit);
        if let Some(host) = host.filter(|_| self.record().success(&key).is_none()) {
            let mut task = self.node_task(key, host, Reason::Removed, &json!(null));
            task.lines = vec![self.undo(id, phase.name())];
            self.add(StepKind::Plugin, format!("run the {} Plugins", phase.name()), vec![task]);
        }
    }

    fn leaving(&self) -> impl Iterator<Item = HostId> + use<'a> {
        let goal = self.inputs.goal;
        let hosts =
            self.record().hosts.iter().filter(|(id, host)| host.leaving && goal.hosts.contains(id));
        hosts.map(|(id, _)| *id)
    }

    /// Takes out those of the leaving nodes that `is_due` picks.
    pub(super) fn evict(
        &mut self,
        wanted: &Wanted<'a>,
        is_due: impl Fn(&Self, HostId) -> bool,
    ) -> Result<(), Diagnostic> {
        let is_in = |host: &HostId| {
            (self.was_begun(StepKind::Enrol, *host) || self.node(*host).version.is_some())
                && !self.course.evicted.contains(host)
                && !self.is_done(StepKind::Evict, *host)
                && !self.was_begun(StepKind::Release, *host)
        };
        let mut hosts: Vec<HostId> =
            self.leaving().filter(|it| is_in(it) && is_due(self, *it)).collect();
        if hosts.is_empty() || self.course.state.is_none() {
            return Ok(());
        }
        // Each dead master that goes makes the majority safer for the rest.
        hosts.sort_by_key(|host| self.answers(*host));
        self.check_quorum(wanted, &hosts)?;
        hosts.into_iter().try_for_each(|host| self.evict_node(wanted, host))
    }

    fn check_quorum(&self, wanted: &Wanted<'a>, going: &[HostId]) -> Result<(), Diagnostic> {
        let now: Vec<HostId> = self.course.masters().collect();
        let after: Vec<HostId> = now.iter().copied().filter(|host| !going.contains(host)).collect();
        if after.is_empty() {
            return Err(Diagnostic::error("no master would be left")
                .help("add another first; `caulk reset` removes a whole cluster"));
        }
        let down = |hosts: &[HostId]| -> Vec<String> {
            let down = hosts.iter().filter(|host| !self.answers(**host));
            down.map(|host| self.record().hosts[host].to_string()).collect()
        };
        let has_quorum = |hosts: &[HostId]| {
            wanted.model.has_external_etcd || down(hosts).len() * 2 < hosts.len()
        };
        if !has_quorum(&now) {
            let (count, down) = (now.len(), down(&now).join(", "));
            return Err(Diagnostic::error(format!(
                "etcd has no quorum: of {count} masters, these are down: {down}"
            ))
            .help("start them; without a majority, no node can be removed"));
        }
        if !has_quorum(&after) {
            let (count, down) = (after.len(), down(&after).join(", "));
            return Err(Diagnostic::error(format!(
                "this would lose etcd's quorum: of the {count} masters that stay, these are down: {down}"
            ))
            .help("start them, or delete them first"));
        }
        Ok(())
    }

    fn evict_node(&mut self, wanted: &Wanted<'a>, host: HostId) -> Result<(), Diagnostic> {
        let node = self.node(host);
        self.course.members.remove(&host);
        let sponsor = self.sponsor()?;
        let key = StepKey::of_host(StepKind::Evict, host);
        let mut task = self.node_task(key, sponsor, Reason::Removed, &json!(self.answers(host)));
        if self.answers(host) {
            task.lines.push(Script::Master.line(
                format!("kubectl drain {}", node.name),
                "vacate",
                &[&node.name],
            ));
        }
        let peer = etcd_peer(wanted, &node);
        let text = format!(
            "remove {} from Kubernetes{}",
            node.name,
            if peer.is_empty() { "" } else { " and etcd" }
        );
        task.lines.push(Script::Master.line(
            text,
            "forget_node",
            &[&self.node(sponsor).name, &node.name, &peer],
        ));
        self.course.state.iter_mut().for_each(|state| _ = state.marks.remove(&host));
        self.course.evicted.insert(host);
        self.add(StepKind::Evict, format!("take {} out of Kubernetes", node.name), vec![task]);
        Ok(())
    }

    /// Undoes only what was begun, so that a host that failed its checks keeps what it had.
    fn clean(&mut self, id: &str) {
        let (record, mut tasks) = (self.record(), Vec::new());
        for host in self.leaving().filter(|host| self.answers(*host)) {
            if !record.steps.range(StepKey::all_of(host)).any(|(key, _)| key.kind.sets_up_node()) {
                continue;
            }
            let began = |kind| self.was_begun(kind, host);
            let undo = |phase| self.has_undo(id, host, phase).then(|| self.undo(id, phase));
            let reset = Script::Clean.line(
                "kubeadm reset",
                "reset_node",
                &[&self.inputs.layout.kubernetes()],
            );
            let services = Script::Clean.line(
                "remove the balancer and the registry",
                "remove_services",
                &[&hosts_mark(&record.id)],
            );
            let lines = [
                undo(Phase::PreCleanHost.name()),
                began(StepKind::Enrol).then_some(reset),
                began(StepKind::Prepare).then(|| self.undo(id, CLEAN)),
                undo(CLEAN_REGISTRY).filter(|_| began(StepKind::Registry)),
                began(StepKind::Services).then_some(services),
                undo(Phase::PostCleanHost.name()),
            ];
            let lines: Vec<Line> = lines.into_iter().flatten().collect();
            let texts: Vec<&str> = lines.iter().map(|line| line.text.as_str()).collect();
            let mut task = self.host_task(StepKind::Clean, host, Reason::Removed, &json!(texts));
            task.lines = lines;
            task.removes = vec![Owned::Kubernetes];
            tasks.push(task);
        }
        self.add(StepKind::Clean, "remove Kubernetes".to_owned(), tasks);
    }

    fn undo(&self, id: &str, phase: &str) -> Line {
        Script::Clean.line(
            format!("run the {phase} scripts"),
            "undo",
            &[&self.rootfs_folder(id), phase],
        )
    }
}
