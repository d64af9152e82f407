//! Making nodes of hosts.

use std::collections::BTreeMap;
use std::net::SocketAddr;

use caulk_base::Diagnostic;
use caulk_spec::NODE;
use caulk_spec::record::{Fingerprint, HostId, KubernetesState, Node, StepKey, StepKind};
use serde_json::json;

use super::Wanted;
use crate::kubernetes::hooks::{self, Hook};
use crate::kubernetes::kubeadm::{JOIN_KUBECONFIG, Place};
use crate::kubernetes::plugins::Phase;
use crate::kubernetes::script::{Script, diagnosis};
use crate::kubernetes::{API_NAME, Grant};
use crate::planner::Planner;
use crate::{Line, Reason, Task};

pub(super) const NODE_UNITS: [&str; 4] = ["caulk-balancer", "containerd", "docker", "kubelet"];

impl<'a> Planner<'a> {
    /// The hosts that become nodes now, masters first.
    pub(super) fn newcomers(&mut self, wanted: &Wanted<'a>) -> Result<Vec<HostId>, Diagnostic> {
        let model = &wanted.model;
        let is_new =
            |host: &HostId| !self.course.members.contains_key(host) && self.covers(wanted, *host);
        let newcomers: Vec<HostId> =
            model.masters.iter().chain(&model.workers).copied().filter(is_new).collect();
        let adds_master = newcomers.first().is_some_and(|first| self.node(*first).is_master);
        if !newcomers.is_empty() && (self.course.state.is_some() || !adds_master) {
            self.sponsor()?;
        }
        if let Some(dead) = self.course.masters().find(|it| adds_master && !self.answers(*it)) {
            let dead = &self.record().hosts[&dead];
            return Err(Diagnostic::error(format!(
                "no master can be added while {dead} is down: etcd's quorum would be at risk"
            ))
            .help(format!("start it, or first run `caulk delete --masters {dead}`")));
        }
        if adds_master && model.masters.len().is_multiple_of(2) && !model.has_external_etcd {
            let count = model.masters.len();
            let message =
                format!("{count} masters survive no more failures than {} would", count - 1);
            self.warn(
                Diagnostic::warning(message).help("etcd needs a majority, so take an odd number"),
            );
        }
        self.plan.newcomers = newcomers.iter().copied().collect();
        Ok(newcomers)
    }

    /// What the rootfs and the Plugins do before anything is installed.
    pub(super) fn announce(
        &mut self,
        wanted: &Wanted<'a>,
        newcomers: &[HostId],
    ) -> Result<(), Diagnostic> {
        let Some(first) = newcomers.first() else { return Ok(()) };
        let (phase, host) = match self.course.state {
            Some(_) => (Phase::PreScaleUp, self.sponsor()?),
            None => (Phase::PreInstall, *first),
        };
        let (key, lines) =
            (StepKey::of_cluster(StepKind::Plugin), wanted.plugins.lines(phase, None));
        let is_over = newcomers.iter().all(|host| self.was_begun(StepKind::Services, *host));
        let mut task = self.node_task(key, host, Reason::New, &json!(null));
        if !lines.is_empty() && !is_over && self.is_due(&task) {
            self.enter_rootfs(wanted, &mut task)?;
            task.lines = lines;
            self.add(StepKind::Plugin, format!("run the {} Plugins", phase.name()), vec![task]);
        }

        let mut tasks = Vec::new();
        for &host in newcomers {
            // The hook would take caulk's own half-done work for leftovers.
            if self.was_begun(StepKind::Services, host) {
                continue;
            }
            let mut task = self.rootfs_task(wanted, StepKind::Check, host, Hook::Check)?;
            task.lines.extend(wanted.plugins.lines(Phase::PreInitHost, Some(&self.roles(host))));
            tasks.extend(Some(task).filter(|task| !task.lines.is_empty() && self.is_due(task)));
        }
        self.add(StepKind::Check, format!("let {} check the hosts", wanted.entry.name), tasks);
        Ok(())
    }

    pub(super) fn rootfs_task(
        &self,
        wanted: &Wanted<'a>,
        kind: StepKind,
        host: HostId,
        hook: Hook,
    ) -> Result<Task, Diagnostic> {
        let rootfs = self.target(wanted.entry, host)?;
        let inputs = json!(self.copy_prints(&rootfs).exact);
        let mut task = self.host_task(kind, host, Reason::New, &inputs);
        self.enter_rootfs(wanted, &mut task)?;
        task.lines = hooks::lines(&rootfs.image, hook, wanted.model.runtime);
        Ok(task)
    }

    pub(super) fn enrol(
        &mut self,
        wanted: &Wanted<'a>,
        newcomers: &[HostId],
    ) -> Result<(), Diagnostic> {
        let mut tasks = Vec::new();
        for &host in newcomers {
            let mut task = self.rootfs_task(wanted, StepKind::Prepare, host, Hook::Init)?;
            task.node.diagnosis = diagnosis(&NODE_UNITS[..3]);
            tasks.extend(Some(task).filter(|task| self.is_due(task)));
        }
        self.add(StepKind::Prepare, "install the runtime and the kubelet".to_owned(), tasks);

        let (masters, workers): (Vec<_>, Vec<_>) =
            newcomers.iter().partition(|host| self.node(**host).is_master);
        for host in masters {
            match self.course.state {
                Some(_) => {
                    self.join(wanted, &[host], format!("join the master {}", self.node(host).name))?
                }
                None => self.found(wanted, host)?,
            }
        }
        self.join(wanted, &workers, "join the workers".to_owned())
    }

    fn found(&mut self, wanted: &Wanted<'a>, host: HostId) -> Result<(), Diagnostic> {
        let (documents, version) = (&wanted.documents, &wanted.model.version);
        let node = self.node(host);
        let config = documents.for_init(self.place(wanted, host, &node), &version.to_string())?;
        let mut skipped = documents.skipped_phases(false);
        // It tells people to join nodes by hand.
        skipped.extend(version.is_at_least(27).then_some("show-join-command"));
        let arguments = [&*self.inputs.layout.kubernetes(), &skipped.join(",")];
        let line = Script::Node.line("kubeadm init", "found", &arguments);

        let mut task = self.enrolment(wanted, host, config, line)?;
        self.course.state = Some(KubernetesState {
            version: version.to_string(),
            fixed: wanted.fixed(),
            settings: wanted.given.fingerprint(),
            inherited: Vec::new(),
            marks: BTreeMap::new(),
        });
        self.gain_state(&mut task, |_| ());
        self.add(
            StepKind::Enrol,
            format!("start Kubernetes {version} on {}", node.name),
            vec![task],
        );
        Ok(())
    }

    /// The hosts are one master, or any number of workers.
    fn join(
        &mut self,
        wanted: &Wanted<'a>,
        hosts: &[HostId],
        title: String,
    ) -> Result<(), Diagnostic> {
        let Some(first) = hosts.first() else { return Ok(()) };
        let (documents, is_master) = (&wanted.documents, self.node(*first).is_master);
        let sponsor = self.sponsor()?;
        // sealos and sealer gave their clusters this endpoint, which on a master is its own server.
        let own_port = format!("{API_NAME}:{}", wanted.model.api_port);
        let detour = match documents.setting("/controlPlaneEndpoint") {
            Some(endpoint) if is_master && endpoint == own_port => {
                format!("{} {API_NAME}", self.node(sponsor).address)
            }
            None if is_master => {
                return Err(Diagnostic::error("the cluster was made with no controlPlaneEndpoint")
                    .help("kubeadm lets such a cluster have only one master"));
            }
            _ => String::new(),
        };
        let (folder, skipped) =
            (self.inputs.layout.kubernetes(), documents.skipped_phases(true).join(","));

        let mut grant =
            vec![self.node(sponsor).name, if is_master { "keys" } else { "" }.to_owned()];
        let mut tasks = Vec::new();
        for &host in hosts {
            let node = self.node(host);
            let config = documents.for_join(self.place(wanted, host, &node))?;
            let arguments = [&folder, &skipped, JOIN_KUBECONFIG, &detour, &node.name];
            let line = Script::Node.line("kubeadm join", "join_node", &arguments);
            let task = self.enrolment(wanted, host, config, line)?;
            // What an earlier attempt or an earlier host at this address left would be in the way.
            let was_there = self.was_begun(StepKind::Enrol, host) || node.version.is_some();
            if was_there && task.attempt.lines_done == 0 && task.attempt.job.is_none() {
                grant.extend([node.name.clone(), etcd_peer(wanted, &node)]);
            }
            tasks.push(task);
        }
        self.add(StepKind::Enrol, title, tasks);
        let arguments: Vec<&str> = grant.iter().map(String::as_str).collect();
        let grant = Grant { host: sponsor, program: Script::Master.call("grant", &arguments) };
        self.plan.steps.last_mut().into_iter().for_each(|step| step.grant = Some(grant.clone()));
        Ok(())
    }

    fn enrolment(
        &mut self,
        wanted: &Wanted<'a>,
        host: HostId,
        config: String,
        line: Line,
    ) -> Result<Task, Diagnostic> {
        let mut task = self.host_task(StepKind::Enrol, host, Reason::New, &json!(config));
        self.enter_rootfs(wanted, &mut task)?;
        task.node.files = vec![self.host_file("kubeadm.yaml", config)];
        task.node.diagnosis = diagnosis(&NODE_UNITS);
        task.lines = vec![line];
        task.lines.extend(wanted.plugins.lines(Phase::PostInitHost, Some(&self.roles(host))));
        let node = self.up_to_date(wanted, host)?;
        self.gain_node(&mut task, node);
        Ok(task)
    }

    /// The node as the rootfs and the Spec want it.
    pub(super) fn up_to_date(&self, wanted: &Wanted<'a>, host: HostId) -> Result<Node, Diagnostic> {
        let node = self.node(host);
        Ok(Node {
            version: Some(wanted.model.version.to_string()),
            setup: Some(self.setup(wanted, host)?),
            names: node.is_master.then(|| Fingerprint::of(&json!(wanted.given.alt_names()))),
            ..node
        })
    }

    pub(super) fn place<'p>(
        &self,
        wanted: &'p Wanted<'a>,
        host: HostId,
        node: &'p Node,
    ) -> Place<'p> {
        let takes_pods =
            wanted.model.workers.is_empty() || self.roles(host).iter().any(|role| role == NODE);
        Place { node, kubeadm: &wanted.model.version, takes_pods }
    }
}

/// Where etcd knows the node, or nothing if it is no member.
pub(super) fn etcd_peer(wanted: &Wanted<'_>, node: &Node) -> String {
    if node.is_master && !wanted.model.has_external_etcd {
        SocketAddr::new(node.address, 2380).to_string()
    } else {
        String::new()
    }
}
