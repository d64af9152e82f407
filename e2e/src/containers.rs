//! Hosts that are containers, made for one test and removed after it.

use std::net::IpAddr;
use std::process::Command;
use std::sync::LazyLock;

use testcontainers::core::{AccessMode, Mount};
use testcontainers::runners::SyncRunner;
use testcontainers::{Container, GenericImage, ImageExt};

use crate::host::{Console, TOOLS};
use crate::host_spec::{HostSpec, System};
use crate::hosts::Machines;
use crate::locate::{repo_file, tools};
use crate::network::{Network, SUITE, SUITE_LABEL, gateway};
use crate::outcome::{Outcome, stdout_of};

static DEBIAN: LazyLock<Result<GenericImage, String>> = LazyLock::new(|| find_image("debian"));
static BUSYBOX: LazyLock<Result<GenericImage, String>> = LazyLock::new(|| find_image("busybox"));

pub(crate) struct Containers {
    // Dropped in this order, since a network in use cannot be removed.
    containers: Vec<Container<GenericImage>>,
    network: Network,
}

impl Containers {
    pub(crate) fn start(specs: &[HostSpec]) -> Self {
        let network = Network::create(specs.iter().any(|spec| spec.ipv6));
        let containers =
            specs.iter().zip(1..).map(|(spec, number)| start(spec, number, &network)).collect();
        network.wait_until_usable();
        Self { containers, network }
    }
}

impl Machines for Containers {
    fn consoles(&self) -> Vec<Console> {
        self.containers.iter().map(|it| Console::Container { id: it.id().to_owned() }).collect()
    }

    fn gateway(&self) -> IpAddr {
        gateway(&self.network.name)
    }
}

fn start(spec: &HostSpec, number: usize, network: &Network) -> Container<GenericImage> {
    let image = match spec.system {
        System::Debian => &*DEBIAN,
        System::Busybox => &*BUSYBOX,
        System::Systemd | System::Debian13 => {
            panic!("a test's hosts must all boot systemd, or none of them")
        }
    };
    let tools = Mount::bind_mount(tools().to_string_lossy(), TOOLS);
    let can_mount = spec.can_mount || spec.has_small_disk;
    image
        .clone()
        .unwrap_or_else(|problem| panic!("{problem}"))
        .with_network(&network.name)
        .with_hostname(format!("host{number}"))
        .with_cap_add("NET_ADMIN")
        .with_label(SUITE_LABEL, &*SUITE)
        .with_mount(tools.with_access_mode(AccessMode::ReadOnly))
        .with_host_config_modifier(move |config| {
            // Docker's resolver would pass questions on to this machine's.
            config.dns = Some(vec!["127.0.0.1".to_owned()]);
            if can_mount {
                config.cap_add.get_or_insert_default().push("SYS_ADMIN".to_owned());
                config.security_opt = Some(vec!["apparmor=unconfined".to_owned()]);
                // These are the loop devices.
                config.device_cgroup_rules =
                    Some(["b 7:* rwm", "c 10:237 rwm"].map(str::to_owned).into());
            }
        })
        .start()
        .expect("a started container")
}

/// Checks that the image is here, as testcontainers would otherwise ask a registry for it.
pub(crate) fn find_image(system: &str) -> Result<GenericImage, String> {
    let image = stdout_of(Command::new("sh").arg(repo_file("e2e/hosts/image")).arg(system));
    let found = Outcome::of(Command::new("docker").args(["image", "inspect", &image]));
    match image.split_once(':') {
        Some((name, tag)) if found.code == Some(0) => Ok(GenericImage::new(name, tag)),
        _ => {
            let is_usual = ["debian", "busybox"].contains(&system);
            let option = if is_usual { String::new() } else { format!(" --{system}") };
            Err(format!("the image {image} is missing: run e2e/setup{option}\n{}", found.stderr))
        }
    }
}
