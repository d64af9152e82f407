//! Which registry a cluster has, by its Spec and its rootfs.

use std::net::Ipv6Addr;

use caulk_base::Diagnostic;
use caulk_spec::record::HostId;
use caulk_spec::{self as spec, ExternalRegistry, LocalRegistry, Runtime, Secret};
use caulk_yaml::Node;

use super::{Convention, Login, Registry, RegistryKind};

const PORT: u16 = 5000;

/// The hosts that could run it.
pub(crate) struct Candidates<'a> {
    /// Those with the role `registry`.
    pub(crate) named: Vec<HostId>,
    pub(crate) masters: &'a [HostId],
}

impl Candidates<'_> {
    fn choose(self, all_masters: bool) -> Vec<HostId> {
        if !self.named.is_empty() {
            return self.named;
        }
        self.masters.iter().copied().take(if all_masters { usize::MAX } else { 1 }).collect()
    }
}

impl Login {
    pub(crate) fn of_external(external: &ExternalRegistry) -> Result<Option<Self>, Diagnostic> {
        if external.username.is_some() != external.password.is_some() {
            return Err(Diagnostic::error("externalRegistry needs both a username and a password")
                .at(external.domain.span.as_ref())
                .help(format!(
                    "a bundle leaves the password out: give `caulk login {}`, or a file with -f",
                    external.host()
                )));
        }
        let login = |username| Self { username, password: external.password.clone() };
        Ok(external.username.clone().map(login))
    }
}

impl Registry {
    /// The one that a sealos image starts, as its `etc/registry.yml` describes it.
    pub(crate) fn of_rootfs(
        file: &Node,
        wanted: &spec::Registry,
        candidates: Candidates<'_>,
    ) -> Result<Self, Diagnostic> {
        if *wanted != spec::Registry::default() {
            return Err(Diagnostic::error(
                "spec.registry is set, but the rootfs runs its own registry",
            )
            .help("remove it, and set the image's env, such as registryDomain and registryPort"));
        }
        let field =
            |name| file.get(name).filter(|it| !it.is_null())?.text().filter(|it| !it.is_empty());
        let port = field("port").map_or(Ok(PORT), str::parse).map_err(|_| {
            Diagnostic::error("the registry's port is not a port")
                .at(file.get("port").and_then(Node::span))
        })?;
        let login = field("username").zip(field("password")).map(|(username, password)| Login {
            username: username.to_owned(),
            password: Some(Secret::Typed(password.to_owned())),
        });
        Ok(Self {
            kind: RegistryKind::Rootfs {
                data: field("data").unwrap_or("/var/lib/registry").to_owned(),
            },
            domain: field("domain").unwrap_or("sealos.hub").to_owned(),
            port,
            path: String::new(),
            login,
            insecure: true,
            hosts: candidates.choose(true),
        })
    }

    pub(crate) fn of_spec(
        wanted: &spec::Registry,
        convention: Convention,
        runtime: Runtime,
        candidates: Candidates<'_>,
    ) -> Result<Self, Diagnostic> {
        let external = wanted.external_registry.as_ref();
        let for_other_clusters = [
            ("direct", wanted.direct),
            ("externalRegistry.pullSecret", external.is_some_and(|it| it.pull_secret.is_some())),
            ("externalRegistry.nodeLogin", external.is_some_and(|it| it.node_login)),
        ];
        if let Some((field, _)) = for_other_clusters.into_iter().find(|(_, is_set)| *is_set) {
            let message = format!("spec.registry.{field} is for a cluster that caulk did not make");
            return Err(Diagnostic::error(message).help("remove it; caulk sets its own nodes up"));
        }
        let local = wanted.local_registry.clone().unwrap_or_default();
        let mut registry = match &wanted.external_registry {
            Some(external) => Self::external(external)?,
            None => Self::local(&local, convention, candidates),
        };
        // docker takes no login from the files that caulk writes for containerd.
        if runtime == Runtime::Docker
            && registry.login.take().is_some_and(|login| login.password.is_some())
        {
            return Err(Diagnostic::error(
                "a registry with a password is not supported with docker",
            )
            .help("remove the password, or set containerRuntime.type to containerd"));
        }
        Ok(registry)
    }

    fn local(local: &LocalRegistry, convention: Convention, candidates: Candidates<'_>) -> Self {
        let default = match convention {
            Convention::Sealos => "registry.cluster.local",
            Convention::Sealer => "sea.hub",
        };
        let names = &local.cert.subject_alt_name;
        let alt_names = names.dns_names.iter().map(|name| name.value.clone());
        Self {
            kind: RegistryKind::Caulk {
                alt_names: alt_names.chain(names.ips.iter().map(ToString::to_string)).collect(),
            },
            domain: local.domain.as_ref().map_or(default, |domain| domain.as_str()).to_owned(),
            port: local.port.map_or(PORT, u16::from),
            path: String::new(),
            login: Some(Login {
                username: local.username.clone().unwrap_or_else(|| "caulk".to_owned()),
                password: local.password.clone(),
            }),
            insecure: local.insecure,
            hosts: candidates.choose(local.ha.unwrap_or(true)),
        }
    }

    fn external(external: &ExternalRegistry) -> Result<Self, Diagnostic> {
        Ok(Self {
            kind: RegistryKind::External,
            domain: external.domain.value.clone(),
            port: external.port.map_or(443, u16::from),
            path: external.path(),
            login: Login::of_external(external)?,
            insecure: external.insecure,
            hosts: Vec::new(),
        })
    }

    /// `host` and the registry's port, as they stand in a URL.
    pub(crate) fn authority(&self, host: &str) -> String {
        match host.parse::<Ipv6Addr>() {
            Ok(_) => format!("[{host}]:{}", self.port),
            Err(_) => format!("{host}:{}", self.port),
        }
    }
}
