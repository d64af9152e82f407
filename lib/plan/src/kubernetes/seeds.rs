//! Which hosts can hand an image's files on to which.

use std::collections::BTreeSet;
use std::net::SocketAddr;

use caulk_spec::record::HostId;

use super::{Kubernetes, Login, RegistryKind};
use crate::projected::ProjectedState;

/// The registries from which nodes may fetch files, so that those cross the operator's link once.
#[derive(Clone, Debug)]
pub struct Seeds {
    pub registries: Vec<(HostId, SocketAddr)>,
    pub login: Login,
    /// The hosts that are nodes or become nodes. Only they run caulk.
    pub nodes: BTreeSet<HostId>,
}

impl Seeds {
    /// There are none unless the registry is caulk's own, with TLS and a login. An image's files
    /// may be private, and otherwise travel only over SSH.
    pub(crate) fn of(model: &Kubernetes, cluster: &ProjectedState<'_>) -> Option<Self> {
        let registry = &model.registry;
        let is_private = matches!(registry.kind, RegistryKind::Caulk { .. }) && !registry.insecure;
        let login = registry.login.clone().filter(|_| is_private)?;
        let nodes: BTreeSet<_> =
            cluster.members.keys().chain(&cluster.newcomers).copied().collect();
        let listening =
            |&host: &HostId| (host, SocketAddr::new(cluster.node(host).address, registry.port));
        let registries = registry.hosts.iter().filter(|host| nodes.contains(host)).map(listening);
        Some(Self { registries: registries.collect(), login, nodes })
    }
}
