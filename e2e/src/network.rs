//! A Docker network with no route out, for one test.

use std::hash::{BuildHasher, RandomState};
use std::net::{IpAddr, Ipv6Addr, TcpListener};
use std::process::Command;
use std::sync::LazyLock;

use crate::outcome::{Outcome, stdout_of};
use crate::{reaper, wait_until};

pub(crate) const SUITE_LABEL: &str = "caulk-e2e.suite";

/// Labels this suite's containers and networks, so that they go even if it is killed.
pub(crate) static SUITE: LazyLock<String> = LazyLock::new(|| {
    let suite = format!("{:016x}", random());
    reaper::at_exit(
        r#"docker ps --all --quiet --filter "$1" | xargs -r docker rm --force --volumes
           docker network ls --quiet --filter "$1" | xargs -r docker network rm"#,
        [format!("label={SUITE_LABEL}={suite}")],
    );
    suite
});

pub(crate) struct Network {
    pub(crate) name: String,
    ipv6_gateway: Option<Ipv6Addr>,
}

impl Network {
    pub(crate) fn create(with_ipv6: bool) -> Self {
        let name = format!("caulk-e2e-{:016x}", random());
        let mut create = Command::new("docker");
        create.args(["network", "create", "--internal", &name]);
        create.arg(format!("--label={SUITE_LABEL}={}", *SUITE));
        let ipv6_gateway = with_ipv6
            .then(|| Ipv6Addr::new(0xfdca, random() as u16, random() as u16, 0, 0, 0, 0, 1));
        if let Some(gateway) = ipv6_gateway {
            let subnet = Ipv6Addr::from_bits(gateway.to_bits() - 1);
            create.args(["--ipv6", &format!("--subnet={subnet}/64")]);
            create.arg(format!("--gateway={gateway}"));
        }
        Outcome::of(&mut create).succeeds();
        Self { name, ipv6_gateway }
    }

    /// After the first container joins, the kernel takes seconds to accept our IPv6 address on the
    /// network. Until then we would call from another address, which no host can answer.
    pub(crate) fn wait_until_usable(&self) {
        if let Some(gateway) = self.ipv6_gateway {
            wait_until("the IPv6 gateway is up", || TcpListener::bind((gateway, 0)).is_ok());
        }
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        // If this fails, the suite's reaper tries again.
        Command::new("docker").args(["network", "rm", &self.name]).output().ok();
    }
}

/// This machine's IPv4 address on a Docker network.
pub(crate) fn gateway(network: &str) -> IpAddr {
    let format = "--format={{range .IPAM.Config}}{{.Gateway}} {{end}}";
    let listed = stdout_of(Command::new("docker").args(["network", "inspect", format, network]));
    let mut gateways = listed.split(' ').filter_map(|gateway| gateway.parse().ok());
    gateways.find(IpAddr::is_ipv4).expect("the network's gateway")
}

pub(crate) fn random() -> u64 {
    RandomState::new().hash_one(())
}
