//! The variables that sealos and sealer give every image of a Kubernetes cluster.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use caulk_base::Diagnostic;
use caulk_spec::Env;

use super::{Keeper, Registry};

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
        let kind = if registry.keeper == Keeper::External { "External" } else { "Local" };
        for prefix in ["", kind] {
            self.set(&format!("{prefix}RegistryDomain"), &registry.domain);
            self.set(&format!("{prefix}RegistryPort"), registry.port);
            self.set(&format!("{prefix}RegistryURL"), registry.authority(&registry.domain));
        }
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
    let parsed = subnet.trim().split_once('/').and_then(|(base, bits)| {
        let bits: u32 = bits.parse().ok()?;
        Some(match base.parse().ok()? {
            IpAddr::V4(base) => {
                let mask = u32::MAX.checked_shl(32_u32.checked_sub(bits)?).unwrap_or(0);
                Ipv4Addr::from_bits(base.to_bits() & mask | offset).into()
            }
            IpAddr::V6(base) => {
                let mask = u128::MAX.checked_shl(128_u32.checked_sub(bits)?).unwrap_or(0);
                Ipv6Addr::from_bits(base.to_bits() & mask | u128::from(offset)).into()
            }
        })
    });
    parsed.ok_or_else(|| {
        Diagnostic::error(format!("the subnet {subnet:?} is malformed"))
            .help("write podSubnet and serviceSubnet as ADDRESS/BITS")
    })
}
