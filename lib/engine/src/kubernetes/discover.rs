//! Learning what a running cluster is, so that it can be adopted. It changes no host.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use caulk_base::{Diagnostic, Diagnostics, Limits, Source};
use caulk_host::Host;
use caulk_spec::MASTER;
use caulk_spec::record::{Fingerprint, HostId, KubernetesState, Node};

use super::remote::Call;
use super::sections::Sections;
use super::survey::{Questions, Survey};
use crate::{Observer, Proposal};

const FUNCTIONS: &str = include_str!("scripts/discover.sh");

struct Found {
    /// Each node, once for each of its addresses.
    nodes: Vec<Node>,
    settings: Vec<caulk_yaml::Node>,
}

impl Proposal<'_> {
    /// Writes the nodes and the settings into the record in memory.
    pub(crate) fn discover(&mut self, observer: &dyn Observer) -> Result<(), Diagnostics> {
        let record = &self.cluster.record;
        let hosts: BTreeSet<HostId> = record.hosts.keys().copied().collect();
        let is_master = |id: &HostId| record.host_spec(*id).is_none_or(|it| it.has_role(MASTER));
        let masters: BTreeSet<HostId> = hosts.iter().copied().filter(is_master).collect();
        self.fleet.observe(&mut self.cluster, &hosts, observer)?;
        let mut problems = Diagnostics::default();
        problems.extend(self.fleet.lost.values().map(|loss| loss.error.clone()));
        let mut problems = problems.into_result()?;

        let Found { mut nodes, settings } = self.ask_a_master(&masters)?;
        for (id, survey) in
            self.fleet.ask(&hosts, |_, host| Survey::take(host, &Questions::default()))
        {
            let host = &mut self.cluster.record.hosts[&id];
            let node = survey
                .and_then(|it| claim(&mut nodes, &it.network.addresses, masters.contains(&id)));
            host.node = problems.keep(node.map_err(|error| error.context(&*host)));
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
        self.cluster.record.kubernetes = Some(KubernetesState {
            version: version.to_owned(),
            fixed: BTreeMap::new(),
            settings: Fingerprint::of(&serde_json::Value::Null),
            inherited: settings.clone(),
            marks: BTreeMap::new(),
        });
        self.replan()?;
        let kubernetes = self.plan.kubernetes.clone().ok_or_else(|| {
            Diagnostic::error("the rootfs holds no bin/kubeadm").help("name a Kubernetes rootfs")
        })?;
        self.cluster.place_sealos_registry(&kubernetes.registry.keeper);
        Ok(())
    }

    fn ask_a_master(&mut self, masters: &BTreeSet<HostId>) -> Result<Found, Diagnostic> {
        let limits = &self.cluster.context.limits;
        let mut failure =
            Diagnostic::error("no host has the role master").help("give each its role");
        for master in masters {
            match self.fleet.ask(&[*master].into(), |_, host| Found::on(host, limits)).pop() {
                Some((_, Ok(found))) => return Ok(found),
                Some((_, Err(error))) => {
                    failure = error.context(&self.cluster.record.hosts[master]).help(
                        "a master needs kubectl, /etc/kubernetes/admin.conf and a running API",
                    );
                }
                None => {}
            }
        }
        Err(failure)
    }
}

impl Found {
    fn on(master: &mut Host, limits: &Limits) -> Result<Self, Diagnostic> {
        let listing = Call::bare("list the nodes", FUNCTIONS, "list_nodes").text(master)?;
        let sections = Sections::new(&listing);
        let masters: BTreeSet<&str> = sections.words("masters").collect();
        let mut nodes = Vec::new();
        for row in sections.rows("nodes") {
            let [name, version, addresses @ ..] = row.as_slice() else { continue };
            nodes.extend(addresses.iter().filter_map(|it| it.parse().ok()).map(|address| Node {
                version: Some((*version).to_owned()),
                ..Node::new((*name).to_owned(), address, masters.contains(name))
            }));
        }
        let call = Call::bare("read kubeadm's settings", FUNCTIONS, "print_settings");
        let source = Source::new("the cluster's kubeadm settings", call.text(master)?);
        let mut settings = caulk_yaml::parse(&source, limits)?;
        settings.retain(|document| !document.is_null());
        Ok(Self { nodes, settings })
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
