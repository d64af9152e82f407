//! A Docker network with no route out, for one test.

use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::process::Command;
use std::sync::LazyLock;

use crate::outcome::{Outcome, stdout_of};
use crate::reaper;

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
}

impl Network {
    pub(crate) fn create(with_ipv6: bool) -> Self {
        let name = format!("caulk-e2e-{:016x}", random());
        let mut create = Command::new("docker");
        create.args(["network", "create", "--internal", &name]);
        create.arg(format!("--label={SUITE_LABEL}={}", *SUITE));
        if with_ipv6 {
            let prefix = format!("fdca:{:x}:{:x}", random() as u16, random() as u16);
            create.args(["--ipv6", &format!("--subnet={prefix}::/64")]);
            create.arg(format!("--gateway={prefix}::1"));
        }
        Outcome::of(&mut create).succeeds();
        Self { name }
    }

    /// This machine's IPv4 address on the network.
    pub(crate) fn gateway(&self) -> IpAddr {
        let format = "--format={{range .IPAM.Config}}{{.Gateway}} {{end}}";
        let listed =
            stdout_of(Command::new("docker").args(["network", "inspect", format, &self.name]));
        let mut gateways = listed.split(' ').filter_map(|gateway| gateway.parse().ok());
        gateways.find(IpAddr::is_ipv4).expect("the network's gateway")
    }
}

impl Drop for Network {
    fn drop(&mut self) {
        // If this fails, the suite's reaper tries again.
        Command::new("docker").args(["network", "rm", &self.name]).output().ok();
    }
}

pub(crate) fn random() -> u64 {
    RandomState::new().hash_one(())
}
