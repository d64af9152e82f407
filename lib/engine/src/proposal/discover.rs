//! Learning what a running cluster is, so that it can be adopted. It changes no host.

use std::collections::BTreeSet;
use std::net::IpAddr;

use caulk_base::{Diagnostic, Diagnostics, Limits};
use caulk_host::Host;
use caulk_kubeadm::probe::{Nodes, StoredConfig};
use caulk_kubeadm::survey::Questions;
use caulk_kubeadm::{NodePaths, Version};
use caulk_plan::Fact;
use caulk_plan::kubernetes::RegistryKind;
use caulk_spec::record::{Fingerprint, HostId, KubernetesState, Node};
use caulk_spec::{MASTER, REGISTRY, Spec};

use crate::kubernetes::remote;
use crate::{Observer, Proposal};

struct Found {
    /// Each node, once for each of its addresses.
    nodes: Vec<Node>,
    settings: Vec<caulk_yaml::Node>,
}

impl Proposal<'_> {
    /// Adds the nodes and the settings to the observed facts.
    pub(super) fn discover_kubernetes(
        &mut self,
        observer: &dyn Observer,
    ) -> Result<(), Diagnostics> {
        let record = &self.cluster.record;
        let hosts: BTreeSet<HostId> = record.hosts.keys().copied().collect();
        let is_master = |id: &HostId| record.host_spec(*id).is_none_or(|it| it.has_role(MASTER));
        let masters: BTreeSet<HostId> = hosts.iter().copied().filter(is_master).collect();
        self.fleet.observe(&self.cluster, &hosts, observer)?;
        let mut problems = Diagnostics::default();
        problems.extend(self.fleet.lost.values().map(|loss| loss.error.clone()));
        let mut problems = problems.into_result()?;

        let paths = self.layout.node_paths(&self.cluster.record);
        let Found { mut nodes, settings } = self.ask_a_master(&masters, &paths)?;
        for (id, survey) in
            self.fleet.ask(&hosts, |_, host| remote::survey(host, &Questions::default(), &paths))
        {
            let host = &self.cluster.record.hosts[&id];
            let node = survey
                .and_then(|it| claim(&mut nodes, &it.network.addresses, masters.contains(&id)));
            if let Some(node) = problems.keep(node.map_err(|error| error.context(host))) {
                self.fleet.observed.facts.push(Fact::Node(id, Box::new(node)));
            }
        }
        nodes.dedup_by(|a, b| a.name == b.name);
        problems.extend(nodes.iter().map(unlisted));
        problems.into_result()?.iter().for_each(|warning| observer.notice(warning));

        let version =
            settings.iter().find_map(|document| document.get("kubernetesVersion")?.as_str());
        let version = version.ok_or_else(|| {
            Diagnostic::error("the cluster has no ConfigMap kube-system/kubeadm-config")
                .help("only a cluster that kubeadm made can be adopted")
        })?;
        let state = KubernetesState {
            inherited: settings.clone(),
            ..KubernetesState::new(version.to_owned(), Fingerprint::of(&serde_json::Value::Null))
        };
        self.fleet.observed.facts.push(Fact::RunningKubernetes(Box::new(state)));
        self.replan()?;
        let kubernetes = self.plan.kubernetes.clone().ok_or_else(|| {
            Diagnostic::error("the rootfs holds no bin/kubeadm").help("name a Kubernetes rootfs")
        })?;
        if matches!(kubernetes.registry.kind, RegistryKind::Rootfs { .. }) {
            place_sealos_registry(&mut self.wanted.spec);
        }
        self.take_in_facts();
        Ok(())
    }

    fn ask_a_master(
        &mut self,
        masters: &BTreeSet<HostId>,
        paths: &NodePaths,
    ) -> Result<Found, Diagnostic> {
        let limits = &self.cluster.context.limits;
        let found = self.fleet.ask_in_turn(masters.clone(), |host| Found::on(host, paths, limits));
        found.map_err(|failure| match failure {
            Some((id, error)) => error
                .context(&self.cluster.record.hosts[&id])
                .help("a master needs kubectl, /etc/kubernetes/admin.conf and a running API"),
            None => Diagnostic::error("no host has the role master").help("give each its role"),
        })
    }
}

impl Found {
    fn on(master: &mut Host, paths: &NodePaths, limits: &Limits) -> Result<Self, Diagnostic> {
        let nodes = remote::ask(master, &Nodes, paths)?;
        let versions = nodes.iter().filter(|it| it.is_master).filter_map(|it| it.version.as_ref());
        let versions: Result<Vec<Version>, _> = versions.map(|it| it.parse()).collect();
        let version = versions?.into_iter().max();
        let version =
            version.ok_or_else(|| Diagnostic::error("no node runs kubeadm's API server"))?;
        let settings = remote::ask(master, &StoredConfig { version: &version, limits }, paths)?;
        Ok(Self { nodes, settings })
    }
}

/// sealos runs its registry on the first master alone, unless hosts have the role for it.
fn place_sealos_registry(spec: &mut Spec) {
    if !spec.hosts.iter().any(|host| host.has_role(REGISTRY))
        && let Some(first) = spec.hosts.iter_mut().find(|host| host.has_role(MASTER))
    {
        first.roles.push(REGISTRY.to_owned());
    }
}

/// Takes out of `nodes` the one that a host with these addresses is.
fn claim(
    nodes: &mut Vec<Node>,
    addresses: &BTreeSet<IpAddr>,
    is_master: bool,
) -> Result<Node, Diagnostic> {
    let node = nodes.iter().find(|node| addresses.contains(&node.address)).cloned();
    let node = node.ok_or_else(|| {
        Diagnostic::error("it is no node of the cluster")
            .help("take it out of the file; `caulk add` can join it afterwards")
    })?;
    nodes.retain(|other| other.name != node.name);
    if node.is_master != is_master {
        let role = if node.is_master { "master" } else { "node" };
        return Err(Diagnostic::error(format!("in the cluster it has the role {role}"))
            .help("correct its role in the file"));
    }
    Ok(node)
}

/// Without all masters, caulk could not tell what is safe for etcd.
fn unlisted(node: &Node) -> Diagnostic {
    let message = format!("the node {} ({}) is not in the file", node.name, node.address);
    if node.is_master {
        Diagnostic::error(message).help("add it as a master")
    } else {
        Diagnostic::warning(message).help("caulk will not upgrade it")
    }
}
