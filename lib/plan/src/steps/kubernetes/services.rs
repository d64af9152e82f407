//! The balancer and the registry.

use std::net::SocketAddr;

use caulk_base::Diagnostic;
use caulk_spec::quote;
use caulk_spec::record::{HostId, StepKey, StepKind};
use serde_json::{Value, json};

use super::Wanted;
use crate::kubernetes::hooks::Hook;
use crate::kubernetes::script::{Script, diagnosis};
use crate::kubernetes::{
    API_NAME, BALANCER_PORT, CAULK_ON_HOSTS, Cargo, Convention, Delivery, Keeper, RegistryAccess,
};
use crate::planner::Planner;
use crate::steps::hosts::hosts_file_script;
use crate::steps::progress::Prints;
use crate::{Line, Reason, Task};

/// The hosts that serve the others.
pub(super) struct Servers {
    pub(super) masters: Vec<HostId>,
    pub(super) registries: Vec<HostId>,
}

pub(super) fn hosts_mark(cluster_id: &str) -> String {
    format!("# caulk {cluster_id} kubernetes")
}

impl<'a> Planner<'a> {
    /// Gives the nodes, and the hosts that become nodes, the way to the API and to their images.
    pub(super) fn supply(
        &mut self,
        wanted: &Wanted<'a>,
        newcomers: &[HostId],
    ) -> Result<(), Diagnostic> {
        let servers = self.servers(wanted);
        let mut stocks = Vec::new();
        for entry in &self.record().spec.image {
            stocks.push((entry, self.stock(wanted, entry, &servers)?));
        }
        let concerns_all =
            !newcomers.is_empty() || stocks.iter().any(|(_, tasks)| !tasks.is_empty());
        self.serve(wanted, concerns_all);
        for (entry, tasks) in stocks {
            self.add(
                StepKind::Stock,
                format!("put the containers of {} in the registry", entry.name),
                tasks,
            );
        }

        let mut tasks = Vec::new();
        let is_rootfs = matches!(wanted.model.registry.keeper, Keeper::Rootfs { .. });
        for &host in servers.registries.iter().filter(|_| is_rootfs) {
            if !self.is_done(StepKind::Registry, host) && self.covers(wanted, host) {
                let mut task =
                    self.rootfs_task(wanted, StepKind::Registry, host, Hook::InitRegistry)?;
                task.lines.insert(
                    0,
                    Script::Services.line("write etc/registry_htpasswd", "write_htpasswd", &[]),
                );
                let login = wanted.model.registry.login.clone();
                task.node.registry =
                    Some(RegistryAccess { login, htpasswd: true, ..Default::default() });
                task.node.diagnosis = diagnosis(&["registry"]);
                tasks.push(task);
            }
        }
        self.add(StepKind::Registry, format!("start the registry of {}", wanted.entry.name), tasks);
        Ok(())
    }

    fn is_or_becomes_node(&self, host: HostId) -> bool {
        self.course.members.contains_key(&host) || self.plan.newcomers.contains(&host)
    }

    /// A master that is leaving serves until it is evicted.
    fn servers(&self, wanted: &Wanted<'a>) -> Servers {
        let nodes =
            || self.record().hosts.keys().copied().filter(|it| self.is_or_becomes_node(*it));
        let keeps_registry = |host: &HostId| wanted.model.registry.hosts.contains(host);
        Servers {
            masters: nodes().filter(|host| self.node(*host).is_master).collect(),
            registries: nodes().filter(keeps_registry).collect(),
        }
    }

    /// Brings the services up to date on the goal's hosts, or on all.
    pub(super) fn serve(&mut self, wanted: &Wanted<'a>, on_all: bool) {
        let (servers, mut tasks) = (self.servers(wanted), Vec::new());
        for host in self.staying() {
            if !self.is_or_becomes_node(host) || !(on_all || self.covers(wanted, host)) {
                continue;
            }
            let inputs = self.service_inputs(wanted, host, &servers);
            let (key, prints) = (StepKey::of_host(StepKind::Services, host), Prints::of(&inputs));
            let need = match self.course.served.get(&host) {
                Some(planned) => (*planned != prints.lasting).then_some(Reason::Changed),
                None => self.need(&key, |done| done.fingerprint == prints.lasting),
            };
            if let Some(reason) = need.filter(|_| !self.passes_over(host)) {
                self.course.served.insert(host, prints.lasting.clone());
                let mut task = self.task(key, host, reason, prints);
                self.fill_services(wanted, &servers, &mut task);
                tasks.push(task);
            }
        }
        self.add(StepKind::Services, "set up the balancer and the registry".to_owned(), tasks);
    }

    /// A node that is down must not hold up the rest. The next `apply` sees to it.
    pub(super) fn passes_over(&self, host: HostId) -> bool {
        !self.answers(host) && self.course.members.contains_key(&host)
    }

    fn service_inputs(&self, wanted: &Wanted<'a>, host: HostId, servers: &Servers) -> Value {
        let (model, registry) = (&wanted.model, &wanted.model.registry);
        let addresses = |hosts: &[HostId]| -> Vec<_> {
            hosts.iter().map(|it| self.node(*it).address).collect()
        };
        let alt_names = match &registry.keeper {
            Keeper::Caulk { alt_names } => Some(alt_names),
            _ => None,
        };
        json!({
            "self": self.node(host).address,
            "api": [addresses(&servers.masters), model.api_port],
            "registries": addresses(&servers.registries),
            "registry": [registry.domain, registry.port, registry.insecure, alt_names],
            "login": registry.login.as_ref().map(|login| (&login.username, &login.password)),
        })
    }

    fn fill_services(&self, wanted: &Wanted<'a>, servers: &Servers, task: &mut Task) {
        let (host, registry) = (task.host(), &wanted.model.registry);
        let folder = self.inputs.layout.kubernetes();
        let mut names = format!("127.0.0.1 {API_NAME}");
        if registry.keeper != Keeper::External {
            names = format!("{names} {}", registry.domain);
        }
        let (state, mark) = (quote(&folder), hosts_mark(&self.record().id));
        // Some hosts write /etc/hosts anew when they start.
        let balance = format!(
            "sh {state}/write-hosts\nexec {CAULK_ON_HOSTS} node balance {state}/balancer.json\n"
        );
        task.node.delivery =
            Some(Delivery { folder: format!("{folder}/caulk"), cargo: Cargo::Caulk });
        task.node.files = vec![
            self.host_file(
                "balancer.json",
                format!("{:#}\n", self.listeners(wanted, host, servers)),
            ),
            self.host_file("write-hosts", hosts_file_script(&[names], &mark) + "\n"),
            self.host_file("start-balancer", balance),
        ];
        task.node.diagnosis = diagnosis(&["caulk-balancer", "caulk-registry"]);

        let is_caulks = matches!(registry.keeper, Keeper::Caulk { .. });
        let mut access = RegistryAccess {
            login: registry.login.clone(),
            authority: is_caulks && !registry.insecure,
            ..RegistryAccess::default()
        };
        let line =
            |text: &str, name, arguments: &[&str]| Script::Services.line(text, name, arguments);
        task.lines = vec![line(
            "start the balancer",
            "start_balancer",
            &[&folder, &BALANCER_PORT.to_string()],
        )];
        match &registry.keeper {
            Keeper::Caulk { alt_names } if servers.registries.contains(&host) => {
                let own = [registry.domain.clone(), self.node(host).address.to_string()];
                let names: Vec<String> = own.into_iter().chain(alt_names.iter().cloned()).collect();
                task.node
                    .files
                    .push(self.host_file("start-registry", self.registry_start(wanted, &names)));
                access.serves_as = if registry.insecure { Vec::new() } else { names };
                task.lines.push(line(
                    "start the registry",
                    "start_registry",
                    &[&folder, &registry.port.to_string()],
                ));
            }
            _ if self.was_begun(StepKind::Services, host) => {
                task.lines.push(line("stop the registry, if it ran here", "stop_registry", &[]));
            }
            _ => {}
        }
        task.lines.extend(self.mirror_lines(wanted, servers));
        task.node.registry = Some(access);
    }

    /// A host that is a server itself has the port already, and needs no listener on it.
    fn listeners(&self, wanted: &Wanted<'a>, host: HostId, servers: &Servers) -> Value {
        let listener = |port: u16, hosts: &[HostId], their_port: u16, check: &str| {
            // Each host starts at another server, and a server at itself.
            let own = hosts.iter().position(|other| *other == host);
            let start = own.unwrap_or(host.0 as usize % hosts.len().max(1));
            let in_turn = hosts.iter().cycle().skip(start).take(hosts.len());
            let backends: Vec<_> =
                in_turn.map(|it| SocketAddr::new(self.node(*it).address, their_port)).collect();
            json!({"listen": format!("127.0.0.1:{port}"), "backends": backends, "check": check})
        };
        let (api_port, registry_port) = (wanted.model.api_port, wanted.model.registry.port);
        let mut listeners = vec![listener(BALANCER_PORT, &servers.masters, api_port, "readyz")];
        if !servers.masters.contains(&host) {
            listeners.push(listener(api_port, &servers.masters, api_port, "readyz"));
        }
        if !(servers.registries.is_empty() || servers.registries.contains(&host)) {
            listeners.push(listener(registry_port, &servers.registries, registry_port, "tcp"));
        }
        json!({"version": 1, "listeners": listeners})
    }

    /// `names` are in it so that the registry restarts when its certificate must change.
    fn registry_start(&self, wanted: &Wanted<'a>, names: &[String]) -> String {
        let registry = &wanted.model.registry;
        let mut flags = format!("--quiet --read-only --address \"$any\" --port {}", registry.port);
        if !registry.insecure {
            flags += " --tls-cert registry.crt --tls-key registry.key";
        }
        if let Some(login) = &registry.login {
            flags += &format!(
                " --username={} --password-file registry.password",
                quote(&login.username)
            );
        }
        format!(
            "# Serves {}\ncd {} && mkdir -p registry/pristine || exit\n\
             if [ -e /proc/net/if_inet6 ]; then any=::; else any=0.0.0.0; fi\n\
             exec {CAULK_ON_HOSTS} registry serve {flags} registry/pristine\n",
            names.join(" "),
            quote(&self.inputs.layout.kubernetes()),
        )
    }

    /// After the balancer come the servers themselves, since one that was down may lack an image.
    fn mirror_lines(&self, wanted: &Wanted<'a>, servers: &Servers) -> Vec<Line> {
        let registry = &wanted.model.registry;
        let is_lax = registry.insecure && registry.keeper == Keeper::External;
        let schemes: &[&str] = match registry.insecure {
            _ if is_lax => &["https", "http"],
            true => &["http"],
            false => &["https"],
        };
        let direct = servers.registries.iter().filter(|_| servers.registries.len() > 1);
        let hosts = [registry.domain.clone()]
            .into_iter()
            .chain(direct.map(|it| self.node(*it).address.to_string()));
        let urls: Vec<String> = hosts
            .flat_map(|host| {
                schemes.iter().map(move |it| format!("{it}://{}", registry.authority(&host)))
            })
            .collect();
        let roots: &[&str] = match wanted.model.convention {
            Convention::Sealos => &["/etc/containerd/certs.d"],
            Convention::Sealer => &["/etc/containerd/certs.d", "/etc/docker/certs.d"],
        };
        let authority = registry.authority(&registry.domain);
        let line = |root: &&str| {
            let fixed = [*root, &authority, if is_lax { "lax" } else { "" }];
            let arguments: Vec<&str> =
                fixed.into_iter().chain(urls.iter().map(String::as_str)).collect();
            Script::Services.line(
                format!("point {root} to {authority}"),
                "use_registry",
                &arguments,
            )
        };
        roots.iter().map(line).collect()
    }
}
