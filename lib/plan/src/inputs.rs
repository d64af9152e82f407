//! All that a plan is made from. No part of the planner can change it.

use std::net::Ipv4Addr;
use std::sync::Arc;

use caulk_base::{Diagnostic, Limits};
use caulk_spec::record::{HostId, Node};
use caulk_spec::{Concealed, Entry, MASTER, NODE, Record};

use crate::steps::Progress;
use crate::{Catalog, Goal, Image, Layout, Observed};

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// The record, with the wanted Spec already in it.
    pub record: &'a Record,
    pub goal: &'a Goal,
    pub observed: &'a Observed,
    pub catalog: &'a dyn Catalog,
    pub layout: &'a Layout,
    pub limits: &'a Limits,
    pub template_seed: &'a str,
    /// The texts that must stay off command lines.
    pub concealed: &'a Concealed,
    /// Whether caulk itself runs as root, which matters where the cluster is this machine.
    pub is_root: bool,
}

impl<'a> Inputs<'a> {
    pub(crate) fn progress(self) -> Progress<'a> {
        Progress { record: self.record, goal: self.goal }
    }

    /// The entry's image for the platform of `host`.
    pub(crate) fn image(self, entry: &Entry, host: HostId) -> Result<Arc<Image>, Diagnostic> {
        let unpinned = || Diagnostic::error(format!("the record has no digest for {}", entry.name));
        let digest = &self.record.images.get(entry.id()).ok_or_else(unpinned)?.digest;
        let platform = self.record.hosts.get(&host).and_then(|host| host.platform.as_ref());
        self.catalog.image(digest, platform)
    }

    pub(crate) fn is_rootfs(self, entry: &Entry) -> bool {
        self.record.images.get(entry.id()).is_some_and(|image| image.is_rootfs)
    }

    /// The hosts that stay, in the Spec's order.
    pub(crate) fn staying(self) -> impl Iterator<Item = HostId> + use<'a> {
        self.record.hosts.iter().filter(|(_, host)| !host.leaving).map(|(id, _)| *id)
    }

    /// The hosts that this command takes out of the cluster.
    pub(crate) fn leaving(self) -> impl Iterator<Item = HostId> + use<'a> {
        let hosts = self.record.hosts.iter();
        let leaving = hosts.filter(move |(id, host)| host.leaving && self.goal.hosts.contains(id));
        leaving.map(|(id, _)| *id)
    }

    /// Whether the whole of Kubernetes goes, and with it all that runs on it.
    pub(crate) fn ends_kubernetes(self) -> bool {
        self.record.kubernetes.is_some() && self.staying().next().is_none()
    }

    /// A host that was not asked is taken to answer.
    pub(crate) fn answers(self, host: HostId) -> bool {
        !self.observed.unreachable.contains(&host)
    }

    /// Where the cluster is this machine alone, that is a master and takes Pods too.
    pub(crate) fn roles(self, host: HostId) -> Vec<String> {
        match self.record.host_spec(host) {
            Some(host) => host.roles.clone(),
            None => vec![MASTER.to_owned(), NODE.to_owned()],
        }
    }

    pub(crate) fn has_role(self, host: HostId, role: &str) -> bool {
        self.roles(host).iter().any(|own| own == role)
    }

    /// The node that a host is to become. One that has not been looked at goes by its address.
    pub(crate) fn future_node(self, host: HostId) -> Node {
        let state = self.record.hosts.get(&host);
        let is_master = self.has_role(host, MASTER);
        match state.and_then(|state| Some((state.leaving, state.node.clone()?))) {
            Some((true, node)) => node,
            Some((false, node)) => Node { is_master, ..node },
            None => {
                let name = state.and_then(|it| it.address.as_ref()).map_or("local", |it| it.name());
                let address = name.parse().unwrap_or(Ipv4Addr::UNSPECIFIED.into());
                Node::new(name.to_owned(), address, is_master)
            }
        }
    }
}
