//! Bringing running nodes to another rootfs or other settings.

use caulk_base::Diagnostic;
use caulk_spec::record::{HostId, Node, StepKey, StepKind};
use serde_json::json;

use super::Wanted;
use super::grow::NODE_UNITS;
use crate::Reason;
use crate::kubernetes::Version;
use crate::kubernetes::hooks::{self, Hook};
use crate::kubernetes::kubeadm::Documents;
use crate::kubernetes::plugins::Phase;
use crate::kubernetes::script::{Script, diagnosis};
use crate::planner::Planner;

/// At most this share of the workers is out of service at a time.
const BATCHES: usize = 10;

/// A newer kubelet starts the control plane anew, some seconds after its own start. Going on to the
/// next master before that would have two down at once.
const STEADY_SECONDS: &str = "30";

impl<'a> Planner<'a> {
    /// Refuses what a running cluster cannot be brought to.
    pub(super) fn check_changes(&self, wanted: &Wanted<'a>) -> Result<(), Diagnostic> {
        let Some(state) = &self.course.state else { return Ok(()) };
        if state.is_half_adopted() && !self.inputs.goal.adopts {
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
        for (host, node) in &self.course.members {
            let state = &self.record().hosts[host];
            if !state.leaving && node.is_master != wanted.model.masters.contains(host) {
                return Err(Diagnostic::error(format!(
                    "{state} cannot change between master and node"
                ))
                .help("delete it, and then add it in its new role"));
            }
            wanted.model.version.check_reachable_from(&version_of(node)?)?;
        }
        Ok(())
    }

    pub(super) fn upgrade(
        &mut self,
        wanted: &Wanted<'a>,
        has_newcomers: bool,
    ) -> Result<(), Diagnostic> {
        let (model, version) = (&wanted.model, Some(wanted.model.version.to_string()));
        let is_member = |host: &HostId| self.course.members.contains_key(host);
        let nodes: Vec<HostId> =
            model.masters.iter().chain(&model.workers).copied().filter(is_member).collect();
        let is_old = |planner: &Self, host: &HostId| planner.node(*host).version != version;
        if !self.covers_all(wanted) {
            if has_newcomers && model.masters.iter().any(|it| is_member(it) && is_old(self, it)) {
                return Err(Diagnostic::error(format!(
                    "the masters do not run {} yet",
                    model.version
                ))
                .help("`caulk apply` upgrades them, and then adds the hosts"));
            }
            return if has_newcomers { self.configure(wanted) } else { Ok(()) };
        }
        if nodes.iter().any(|host| is_old(self, host)) {
            self.prepare_upgrade(wanted)?;
        }
        self.configure(wanted)?;

        let (mut masters, mut workers) = (Vec::new(), Vec::new());
        for &host in &nodes {
            let (node, new) = (self.node(host), self.up_to_date(wanted, host)?);
            let is_midway =
                self.record().attempt(&StepKey::of_host(StepKind::Upgrade, host)).is_some();
            if is_midway || (&node.version, &node.setup) != (&new.version, &new.setup) {
                if node.is_master { &mut masters } else { &mut workers }.push(host);
            }
        }
        let batch = (model.workers.len() / BATCHES).max(1);
        for hosts in masters.chunks(1).chain(workers.chunks(batch)) {
            // Only a new kubelet needs an empty node, and a lone node's Pods have nowhere to go.
            if nodes.len() > 1 && hosts.iter().any(|host| is_old(self, host)) {
                self.drain(hosts)?;
            }
            self.upgrade_nodes(wanted, hosts)?;
        }
        let members: Vec<HostId> =
            nodes.into_iter().filter(|it| self.node(*it).is_master).collect();
        members.into_iter().try_for_each(|host| self.certify(wanted, host))
    }

    /// Comes before any node is drained. A resumed upgrade does not do it again, so that the
    /// snapshot stays the one from before its start.
    fn prepare_upgrade(&mut self, wanted: &Wanted<'a>) -> Result<(), Diagnostic> {
        let (version, host) = (wanted.model.version.to_string(), self.sponsor()?);
        let key = StepKey::of_cluster(StepKind::Snapshot);
        let mut task = self.node_task(key, host, Reason::Needed, &json!(version));
        if !self.is_due(&task) {
            return Ok(());
        }
        self.enter_rootfs(wanted, &mut task)?;
        let flags = wanted.documents.preflight_flags();
        let arguments: Vec<&str> =
            [&version].into_iter().chain(&flags).map(String::as_str).collect();
        task.lines = vec![Script::Node.line("kubeadm upgrade plan", "check_upgrade", &arguments)];
        if wanted.model.has_external_etcd {
            let warning = Diagnostic::warning("caulk takes no snapshot of an external etcd");
            self.warn(warning.help("take one yourself before the upgrade"));
        } else {
            let folder = format!("{}/snapshots", self.inputs.layout.kubernetes());
            let arguments = [&*self.node(host).name, &folder, &format!("before-{version}")];
            task.lines.push(Script::Master.line("etcdctl snapshot save", "snapshot", &arguments));
        }
        self.add(StepKind::Snapshot, format!("prepare the upgrade to {version}"), vec![task]);
        Ok(())
    }

    /// Nodes take their settings from the cluster, when they join and when they are upgraded.
    fn configure(&mut self, wanted: &Wanted<'a>) -> Result<(), Diagnostic> {
        let settings = wanted.given.fingerprint();
        if self.course.state.as_ref().is_none_or(|state| state.settings == settings) {
            return Ok(());
        }
        let (documents, host) = (&wanted.documents, self.sponsor()?);
        let node = self.node(host);
        let running = self.course.masters().map(|master| version_of(&self.node(master)));
        let running = running.collect::<Result<Vec<_>, _>>()?.into_iter().max();
        let running = running.unwrap_or_else(|| wanted.model.version.clone()).to_string();
        let config = documents.for_init(self.place(wanted, host, &node), &running)?;
        let key = StepKey::of_cluster(StepKind::Configure);
        let mut task = self.node_task(key, host, Reason::Changed, &json!(config));
        self.enter_rootfs(wanted, &mut task)?;
        let kubeadm = if self.covers(wanted, host) { "bin/kubeadm" } else { "kubeadm" };
        let arguments = [&self.inputs.layout.kubernetes(), kubeadm];
        task.lines = vec![Script::Node.line(
            "kubeadm init phase upload-config",
            "upload_settings",
            &arguments,
        )];
        task.node.files = vec![self.host_file("kubeadm.yaml", config)];
        self.gain_state(&mut task, |state| state.settings = settings);
        self.add(
            StepKind::Configure,
            "give the cluster its new kubeadm settings".to_owned(),
            vec![task],
        );
        Ok(())
    }

    fn names(&self, hosts: &[HostId]) -> Vec<String> {
        hosts.iter().map(|host| self.node(*host).name).collect()
    }

    /// It first returns the batch before it to service.
    fn drain(&mut self, hosts: &[HostId]) -> Result<(), Diagnostic> {
        let names = self.names(hosts);
        let key = StepKey::of_cluster(StepKind::Drain);
        let mut task = self.node_task(key, self.sponsor()?, Reason::Needed, &json!(names));
        let arguments: Vec<&str> = names.iter().map(String::as_str).collect();
        task.lines = vec![Script::Master.line(
            format!("kubectl drain {}", names.join(" ")),
            "drain",
            &arguments,
        )];
        self.add(StepKind::Drain, format!("drain {}", names.join(", ")), vec![task]);
        Ok(())
    }

    fn upgrade_nodes(&mut self, wanted: &Wanted<'a>, hosts: &[HostId]) -> Result<(), Diagnostic> {
        let (version, flags) = (wanted.model.version.to_string(), wanted.documents.upgrade_flags());
        let is_first =
            self.course.masters().all(|it| self.node(it).version.as_ref() != Some(&version));
        let how: &[&str] = if is_first { &["apply", &version, "--yes"] } else { &["node"] };
        let arguments: Vec<&str> =
            how.iter().copied().chain(flags.iter().map(String::as_str)).collect();
        let kubeadm = Script::Node.line(
            format!("kubeadm upgrade {}", how.join(" ")),
            "upgrade_with",
            &arguments,
        );

        let mut tasks = Vec::new();
        for &host in hosts {
            let node = Node { names: self.node(host).names, ..self.up_to_date(wanted, host)? };
            let mut task =
                self.host_task(StepKind::Upgrade, host, Reason::Changed, &json!(node.setup));
            let rootfs = self.enter_rootfs(wanted, &mut task)?;
            let mut install = hooks::lines(&rootfs.image, Hook::Upgrade, wanted.model.runtime);
            if install.is_empty() {
                install.push(Script::Node.line(
                    "replace kubeadm, kubelet and kubectl",
                    "replace_programs",
                    &[],
                ));
            }
            task.lines = [kubeadm.clone()].into_iter().chain(install).collect();
            task.lines.extend(wanted.plugins.lines(Phase::UpgradeHost, Some(&self.roles(host))));
            let steady = if self.node(host).version == node.version { "0" } else { STEADY_SECONDS };
            task.lines.push(Script::Node.line(
                "restart the kubelet",
                "restart_kubelet",
                &[&node.name, steady],
            ));
            task.node.diagnosis = diagnosis(&NODE_UNITS);
            self.gain_node(&mut task, node);
            tasks.push(task);
        }
        self.add(
            StepKind::Upgrade,
            format!("bring {} to {}", self.names(hosts).join(", "), wanted.entry.name),
            tasks,
        );
        Ok(())
    }

    fn certify(&mut self, wanted: &Wanted<'a>, host: HostId) -> Result<(), Diagnostic> {
        let node = self.up_to_date(wanted, host)?;
        if node.names == self.node(host).names {
            return Ok(());
        }
        let (folder, mut documents) = (self.inputs.layout.kubernetes(), wanted.documents.clone());
        let pki = wanted.documents.setting("/certificatesDir").unwrap_or("/etc/kubernetes/pki");
        documents
            .overlay(&Documents::of_cluster(json!({"certificatesDir": format!("{folder}/pki")})));
        let config = documents
            .for_init(self.place(wanted, host, &node), &wanted.model.version.to_string())?;
        let mut task = self.host_task(StepKind::Certify, host, Reason::Changed, &json!(config));
        task.lines = vec![Script::Node.line(
            "kubeadm init phase certs apiserver",
            "certify",
            &[&folder, pki],
        )];
        task.node.files = vec![self.host_file("kubeadm.yaml", config)];
        task.node.diagnosis = diagnosis(&NODE_UNITS);
        let title = format!("issue the API certificate of {}", node.name);
        self.gain_node(&mut task, node);
        self.add(StepKind::Certify, title, vec![task]);
        Ok(())
    }
}

fn version_of(node: &Node) -> Result<Version, Diagnostic> {
    node.version
        .as_deref()
        .unwrap_or_default()
        .parse()
        .map_err(|it: Diagnostic| it.context(&node.name))
}
