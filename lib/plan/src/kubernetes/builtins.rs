//! The variables that sealos and sealer give every image of a Kubernetes cluster.

use std::net::IpAddr;

use caulk_base::Diagnostic;
use caulk_spec::{Env, ExternalRegistry};
use ipnet::{IpAdd, IpNet};

use super::{Registry, RegistryKind};

/// Users cannot set these.
pub(crate) const RESERVED: &str = "SEALOS_SYS_";

/// The sealos whose conventions caulk follows. Images compare it with versions they need.
const SEALOS_VERSION: &str = "v5.0.1";

/// They are in no app's fingerprint, so an upgrade of Kubernetes launches no app again.
#[derive(Clone, Debug, Default)]
pub(crate) struct Builtins(Env);

impl Builtins {
    pub(crate) fn new() -> Self {
        let mut builtins = Self::default();
        builtins.set("SEALOS_SYS_SEALOS_VERSION", SEALOS_VERSION);
        builtins
    }

    pub(crate) fn env(&self) -> &Env {
        &self.0
    }

    pub(crate) fn set(&mut self, key: &str, value: impl ToString) {
        self.0.set(key, &[value.to_string()]);
    }

    pub(crate) fn add_registry(&mut self, registry: &Registry) {
        let kind = if registry.kind == RegistryKind::External { "External" } else { "Local" };
        for prefix in ["", kind] {
            self.set(&format!("{prefix}RegistryDomain"), &registry.domain);
            self.set(&format!("{prefix}RegistryPort"), registry.port);
            self.set(&format!("{prefix}RegistryURL"), registry.authority(&registry.domain));
        }
    }

    pub(crate) fn add_site(&mut self, registry: &ExternalRegistry) {
        self.set("RegistryDomain", &registry.domain.value);
        self.set("RegistryPort", registry.port.map_or(443, u16::from));
        self.set("RegistryURL", registry.host() + &registry.path());
    }

    pub(crate) fn add_subnets(&mut self, pods: &str, services: &str) -> Result<(), Diagnostic> {
        for subnet in pods.split(',').chain(services.split(',')).filter(|it| !it.is_empty()) {
            address_in(subnet, 0)?;
        }
        self.set("PodCIDR", pods);
        self.set("SvcCIDR", services);
        let first = services.split(',').next().unwrap_or(services);
        self.set("KubeSvcIP", address_in(first, 1)?);
        self.set("DNSSvcIP", address_in(first, 10)?);
        Ok(())
    }

    pub(crate) fn add_host(&mut self, address: IpAddr, roles: &[String]) {
        self.set("SEALOS_SYS_RUN_MODE", roles.join(","));
        self.set("HostIP", address);
        self.set("HostIPFamily", if address.is_ipv4() { 4 } else { 6 });
    }

    /// Lays them over `env`, but for those that the user has `given`.
    pub(crate) fn lay_over(&self, env: &mut Env, given: &Env) {
        let stays = |key: &str| key.starts_with(RESERVED) || !given.contains(key);
        self.0.iter().filter(|(key, _)| stays(key)).for_each(|(key, items)| env.set(key, items));
    }
}

fn address_in(subnet: &str, offset: u32) -> Result<IpAddr, Diagnostic> {
    let network: IpNet = subnet.trim().parse().map_err(|_| {
        Diagnostic::error(format!("the subnet {subnet:?} is malformed"))
            .help("write podSubnet and serviceSubnet as ADDRESS/BITS")
    })?;
    Ok(match network {
        IpNet::V4(network) => network.network().saturating_add(offset).into(),
        IpNet::V6(network) => network.network().saturating_add(u128::from(offset)).into(),
    })
}
