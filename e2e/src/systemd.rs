//! Hosts that are containers which boot systemd, made for one test and removed after it.

use std::net::IpAddr;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::containers::find_image;
use crate::host::{Console, TOOLS};
use crate::hosts::{Machines, Power};
use crate::locate::{repo_file, tools};
use crate::network::{Network, SUITE, SUITE_LABEL, gateway};
use crate::outcome::Outcome;

pub(crate) struct SystemdContainers {
    images: Vec<&'static str>,
    /// The containers are named after the first, and are in the last. None is removed early, since
    /// Docker would give its subnet to the next.
    networks: Mutex<Vec<Network>>,
}

impl SystemdContainers {
    pub(crate) fn start(images: Vec<&'static str>) -> Self {
        if let Some(problem) = images.iter().find_map(|image| find_image(image).err()) {
            panic!("{problem}");
        }
        let containers = Self { images, networks: Mutex::new(vec![Network::create(false)]) };
        (0..containers.images.len()).for_each(|index| containers.boot(index));
        containers
    }

    /// A console knows its container by name, and so outlives a reinstallation.
    fn name(&self, index: usize) -> String {
        format!("{}-host{}", self.networks()[0].name, index + 1)
    }

    fn networks(&self) -> MutexGuard<'_, Vec<Network>> {
        self.networks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn network(&self) -> String {
        self.networks().last().expect("a network").name.clone()
    }

    fn boot(&self, index: usize) {
        let mut boot = Command::new(repo_file("e2e/hosts/boot"));
        boot.env("SYSTEM", self.images[index]);
        boot.args([&self.network(), &format!("host{}", index + 1)]);
        boot.arg(format!("--name={}", self.name(index)));
        boot.arg(format!("--label={SUITE_LABEL}={}", *SUITE));
        boot.arg(format!("--volume={}:{TOOLS}:ro", tools().display()));
        Outcome::of(&mut boot).succeeds();
    }
}

impl Machines for SystemdContainers {
    fn consoles(&self) -> Vec<Console> {
        (0..self.images.len()).map(|index| Console::Container { id: self.name(index) }).collect()
    }

    fn gateway(&self) -> IpAddr {
        gateway(&self.network())
    }

    fn change_network(&self) {
        let (old, new) = (self.network(), Network::create(false));
        for name in (0..self.images.len()).map(|index| self.name(index)) {
            docker(&["network", "disconnect", &old, &name]);
            docker(&["network", "connect", &new.name, &name]);
        }
        self.networks().push(new);
    }

    /// Docker gives a container the lowest address that is free, which is the one that it had.
    fn switch(&self, index: usize, power: Power) {
        let name = self.name(index);
        match power {
            Power::Off => docker(&["kill", &name]),
            Power::On => {
                docker(&["start", &name]);
                let booted = "until [ -S /run/dbus/system_bus_socket ]; do sleep 0.1; done";
                docker(&["exec", &name, "sh", "-c", booted]);
            }
            Power::Reinstalled => {
                docker(&["rm", "--force", "--volumes", &name]);
                self.boot(index);
            }
        }
    }
}

fn docker(words: &[&str]) {
    Outcome::of(Command::new("docker").args(words)).succeeds();
}

impl Drop for SystemdContainers {
    fn drop(&mut self) {
        // If this fails, the suite's reaper tries again.
        let names = (0..self.images.len()).map(|index| self.name(index));
        Command::new("docker").args(["rm", "--force", "--volumes"]).args(names).output().ok();
    }
}
