//! The balancer and the registry, through which a node reaches the API and its images.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use caulk_base::{Diagnostic, RelPath};
use caulk_kubeadm::services::{
    Listener, RegistryServer, balancer_files, login_file, registry_file,
};
use caulk_kubeadm::{Diagnosis, NodeOp, paths, ports};
use caulk_spec::record::{HostId, StepKey, StepKind};
use serde_json::{Value, json};

use super::rootfs::hook_task;
use super::{containers, tags};
use crate::builder::Builder;
use crate::kubernetes::hooks::Hook;
use crate::kubernetes::{Convention, Delivery, Payload, RegistryAccess, RegistryKind, Wanted};
use crate::layout::workdir;
use crate::projected::ProjectedState;
use crate::steps::progress::Fingerprints;
use crate::{Reason, Task};

/// The hosts that serve the others. A master that is leaving serves until it is taken out.
pub(super) struct Servers {
    pub(super) masters: Vec<HostId>,
    pub(super) registries: Vec<HostId>,
}

/// Sets up the services, fills the registry, and starts the rootfs' own registry if it has one.
pub(super) fn set_up_with_registry(
    wanted: &Wanted<'_>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let servers = Servers::of(wanted, cluster);
    let mut fills = Vec::new();
    for entry in &wanted.inputs.record.spec.image {
        let mut fill = containers::fill_registry(wanted, entry, &servers, cluster)?;
        tags::note_stocked(wanted.inputs, entry, &mut fill, cluster)?;
        fills.push(fill);
    }
    if !cluster.newcomers.is_empty() || fills.iter().any(|step| !step.tasks.is_empty()) {
        update_on_all_nodes(wanted, cluster, out);
    } else {
        update(wanted, |host| wanted.covers(host), cluster, out);
    }
    fills.into_iter().for_each(|step| out.push(step));
    start_rootfs_registry(wanted, &servers, out)
}

pub(super) fn update_on_all_nodes(
    wanted: &Wanted<'_>,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) {
    update(wanted, |_| true, cluster, out);
}

fn update(
    wanted: &Wanted<'_>,
    is_chosen: impl Fn(HostId) -> bool,
    cluster: &mut ProjectedState<'_>,
    out: &mut Builder,
) {
    let progress = wanted.inputs.progress();
    let servers = Servers::of(wanted, cluster);
    let mut tasks = Vec::new();
    for host in wanted.inputs.staying().filter(|host| is_chosen(*host)) {
        if !is_or_becomes_node(cluster, host) || cluster.is_member_that_is_down(host) {
            continue;
        }
        let services = Services { wanted, cluster, servers: &servers, host };
        let key = StepKey::of_host(StepKind::Services, host);
        let fingerprints = Fingerprints::of(&services.inputs());
        let lasting = fingerprints.lasting.clone();
        let need = match cluster.services.get(&host) {
            Some(planned) => (*planned != lasting).then_some(Reason::Changed),
            None => progress.need(&key, |done| done.fingerprint == lasting),
        };
        if let Some(reason) = need {
            let mut task = progress.task(key, host, reason, fingerprints);
            services.fill(&mut task);
            tasks.push(task);
            cluster.services.insert(host, lasting);
        }
    }
    out.add(StepKind::Services, "set up the balancer and the registry", tasks);
}

fn start_rootfs_registry(
    wanted: &Wanted<'_>,
    servers: &Servers,
    out: &mut Builder,
) -> Result<(), Diagnostic> {
    let registry = &wanted.model.registry;
    if !matches!(registry.kind, RegistryKind::Rootfs { .. }) {
        return Ok(());
    }
    let mut tasks = Vec::new();
    for &host in &servers.registries {
        if !wanted.inputs.progress().is_done(StepKind::Registry, host) && wanted.covers(host) {
            let mut task = hook_task(wanted, StepKind::Registry, host, Hook::InitRegistry)?;
            task.lines.insert(0, wanted.line(&NodeOp::WriteHtpasswd));
            let login = registry.login.clone();
            task.node.registry =
                Some(RegistryAccess { login, htpasswd: true, ..Default::default() });
            task.node.diagnosis = Some(Diagnosis::RootfsRegistry.program(&wanted.paths));
            tasks.push(task);
        }
    }
    out.add(StepKind::Registry, format!("start the registry of {}", wanted.entry.name), tasks);
    Ok(())
}

fn is_or_becomes_node(cluster: &ProjectedState<'_>, host: HostId) -> bool {
    cluster.is_member(host) || cluster.newcomers.contains(&host)
}

impl Servers {
    fn of(wanted: &Wanted<'_>, cluster: &ProjectedState<'_>) -> Self {
        let hosts = wanted.inputs.record.hosts.keys().copied();
        let nodes = hosts.filter(|host| is_or_becomes_node(cluster, *host));
        Self {
            masters: nodes.clone().filter(|host| cluster.node(*host).is_master).collect(),
            registries: nodes.filter(|host| wanted.model.registry.hosts.contains(host)).collect(),
        }
    }
}

/// The services of one node.
struct Services<'a> {
    wanted: &'a Wanted<'a>,
    cluster: &'a ProjectedState<'a>,
    servers: &'a Servers,
    host: HostId,
}

impl Services<'_> {
    fn inputs(&self) -> Value {
        let model = &self.wanted.model;
        let registry = &model.registry;
        let addresses = |hosts: &[HostId]| -> Vec<_> {
            hosts.iter().map(|host| self.cluster.node(*host).address).collect()
        };
        let alt_names = match &registry.kind {
            RegistryKind::Caulk { alt_names } => Some(alt_names),
            _ => None,
        };
        let mut inputs = json!({
            "self": self.cluster.node(self.host).address,
            "api": [addresses(&self.servers.masters), model.api_port],
            "registries": addresses(&self.servers.registries),
            "registry": [registry.domain, registry.port, registry.insecure, alt_names],
            "login": registry.login.as_ref().map(|login| (&login.username, &login.password)),
        });
        if !registry.path.is_empty() {
            inputs["prefix"] = registry.path.as_str().into();
        }
        inputs
    }

    fn fill(&self, task: &mut Task) {
        let Wanted { inputs, model, paths, .. } = self.wanted;
        let registry = &model.registry;
        let own_name = (registry.kind != RegistryKind::External)
            .then(|| (registry.domain.as_str(), self.registry_address()));
        task.node.delivery =
            Some(Delivery { folder: paths.caulk_delivery(), payload: Payload::Caulk });
        task.node.files = balancer_files(paths, &inputs.record.id, &self.listeners(), own_name);
        task.node.diagnosis = Some(Diagnosis::Services.program(paths));

        let is_caulks = matches!(registry.kind, RegistryKind::Caulk { .. });
        let mut access = RegistryAccess {
            login: registry.login.clone(),
            authority: is_caulks && !registry.insecure,
            ..RegistryAccess::default()
        };
        let mut acts = vec![NodeOp::StartBalancer];
        match &registry.kind {
            RegistryKind::Caulk { alt_names } if self.servers.registries.contains(&self.host) => {
                let address = self.cluster.node(self.host).address.to_string();
                let names = [&[registry.domain.clone(), address][..], alt_names].concat();
                let server = RegistryServer {
                    port: registry.port,
                    has_tls: !registry.insecure,
                    username: registry.login.as_ref().map(|login| login.username.as_str()),
                    names: &names,
                };
                task.node.files.push(registry_file(paths, &server));
                access.serves_as = if registry.insecure { Vec::new() } else { names };
                acts.push(NodeOp::StartRegistry { port: registry.port });
            }
            _ if inputs.progress().was_begun(StepKind::Services, self.host) => {
                acts.push(NodeOp::StopRegistry);
            }
            _ => {}
        }
        acts.extend(self.mirrors());
        if matches!(registry.kind, RegistryKind::Rootfs { .. }) {
            let rootfs_dir = workdir(&inputs.layout.image(&model.rootfs), &RelPath::root());
            acts.push(NodeOp::LinkRootfs { cluster: inputs.record.name.to_string(), rootfs_dir });
        }
        if registry.kind == RegistryKind::External {
            task.node.files.push(login_file(paths));
            let mut hosts = vec![registry.authority(&registry.domain)];
            hosts.extend((registry.port == 443).then(|| registry.domain.clone()));
            acts.push(NodeOp::LogInToRegistry { hosts });
        }
        task.lines = acts.iter().map(|act| self.wanted.line(act)).collect();
        task.node.registry = Some(access);
    }

    /// sealos' scripts run on a master, and hand the address in its /etc/hosts on to Pods. There it
    /// is a registry's own address. Elsewhere it is the balancer's.
    fn registry_address(&self) -> IpAddr {
        let Servers { masters, registries } = self.servers;
        let is_sealos = matches!(self.wanted.model.registry.kind, RegistryKind::Rootfs { .. });
        let server = registries.iter().find(|host| **host == self.host).or(registries.first());
        match server.filter(|_| is_sealos && masters.contains(&self.host)) {
            Some(server) => self.cluster.node(*server).address,
            None => Ipv4Addr::LOCALHOST.into(),
        }
    }

    /// A host that is a server itself has the port already, and needs no listener on it.
    fn listeners(&self) -> Vec<Listener> {
        let Servers { masters, registries } = self.servers;
        let model = &self.wanted.model;
        let to_api =
            |port| Listener { port, backends: self.in_turn(masters, model.api_port), is_api: true };
        let mut listeners = vec![to_api(ports::BALANCER)];
        if !masters.contains(&self.host) {
            listeners.push(to_api(model.api_port));
        }
        if !(registries.is_empty() || registries.contains(&self.host)) {
            let port = model.registry.port;
            listeners.push(Listener {
                port,
                backends: self.in_turn(registries, port),
                is_api: false,
            });
        }
        listeners
    }

    /// To spread the load, each host starts at another server, and a server starts at itself.
    fn in_turn(&self, servers: &[HostId], port: u16) -> Vec<SocketAddr> {
        let own = servers.iter().position(|other| *other == self.host);
        let start = own.unwrap_or(self.host.0 as usize % servers.len().max(1));
        let in_turn = servers.iter().cycle().skip(start).take(servers.len());
        in_turn.map(|host| SocketAddr::new(self.cluster.node(*host).address, port)).collect()
    }

    /// After the balancer come the servers themselves, since one that was down may lack an image.
    fn mirrors(&self) -> Vec<NodeOp> {
        let registry = &self.wanted.model.registry;
        let skip_verify = registry.insecure && registry.kind == RegistryKind::External;
        let schemes: &[&str] = match registry.insecure {
            _ if skip_verify => &["https", "http"],
            true => &["http"],
            false => &["https"],
        };
        let direct = self.servers.registries.iter().filter(|_| self.servers.registries.len() > 1);
        let direct = direct.map(|host| self.cluster.node(*host).address.to_string());
        let mut urls = Vec::new();
        for host in [registry.domain.clone()].into_iter().chain(direct) {
            urls.extend(schemes.iter().map(|it| format!("{it}://{}", registry.authority(&host))));
        }
        let certs_dirs: &[&str] = match self.wanted.model.convention {
            Convention::Sealos => &[paths::CONTAINERD_CERTS],
            Convention::Sealer => &[paths::CONTAINERD_CERTS, paths::DOCKER_CERTS],
        };
        let mirror = |&certs_dir| NodeOp::UseRegistry {
            certs_dir,
            authority: registry.authority(&registry.domain),
            prefix: registry.path.clone(),
            skip_verify,
            urls: urls.clone(),
        };
        certs_dirs.iter().map(mirror).collect()
    }
}
