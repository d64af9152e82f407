//! The hosts of one test, whichever kind of machine they are.

use std::net::IpAddr;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fs, thread};

use tempfile::TempDir;

use crate::containers::Containers;
use crate::host::{Console, Host};
use crate::host_spec::HostSpec;
use crate::outcome::Outcome;
use crate::systemd::SystemdContainers;
use crate::vagrant::{Lease, Provider};

/// Machines with no sshd running and no trace of another test, held until this is dropped.
pub(crate) trait Machines: Send + Sync {
    fn consoles(&self) -> Vec<Console>;

    /// The address at which the machines reach this one.
    fn gateway(&self) -> IpAddr;

    fn switch(&self, _index: usize, _power: Power) {
        panic!("only containers that boot systemd can be switched off and on");
    }

    /// Plugs the machines, which are off, into a new network.
    fn change_network(&self) {
        panic!("only containers that boot systemd can be shipped");
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Power {
    Off,
    On,
    /// On, with a new disk.
    Reinstalled,
}

/// Hosts on a network with no route out, named `host1`, `host2`…. Derefs to a slice of [`Host`].
pub struct Hosts {
    hosts: Vec<Host>,
    keys: TempDir,
    machines: Box<dyn Machines>,
}

impl Hosts {
    /// This many plain Debian hosts.
    pub fn start(count: usize) -> Self {
        Self::of(&vec![HostSpec::debian(); count])
    }

    pub fn of(specs: &[HostSpec]) -> Self {
        let keys = TempDir::new().expect("a temporary folder");
        let key = keys.path().join("id_ed25519");
        Outcome::of(Command::new("ssh-keygen").args(["-t", "ed25519", "-N", "", "-f"]).arg(&key))
            .succeeds();
        let public_key = &fs::read_to_string(key.with_extension("pub")).expect("the public key");

        let machines = machines(specs);
        let hosts = thread::scope(|scope| {
            let boots = machines.consoles().into_iter().zip(specs);
            let boots =
                boots.map(|(it, spec)| scope.spawn(move || Host::boot(it, spec, public_key)));
            let boots: Vec<_> = boots.collect();
            boots.into_iter().map(|boot| boot.join().expect("a booted host")).collect()
        });
        Self { hosts, keys, machines }
    }

    /// A private key with no passphrase, which every user of every host accepts.
    pub fn key(&self) -> PathBuf {
        self.keys.path().join("id_ed25519")
    }

    /// caulk's flags for logging in as root with [`Self::key`].
    pub fn login(&self) -> String {
        format!("-i {}", self.key().display())
    }

    /// caulk's flags for a cluster of all these hosts, in which the first is the one master.
    pub fn flags(&self) -> String {
        let mut flags = format!("{} --masters {}", self.login(), self[0]);
        if self.len() > 1 {
            let nodes: Vec<_> = self[1..].iter().map(Host::address).collect();
            flags += &format!(" --nodes {}", nodes.join(","));
        }
        flags
    }

    /// Pulls the plug of a systemd host: unlike after [`Host::stop`], nothing at all runs on it.
    pub fn power_off(&self, index: usize) {
        self.machines.switch(index, Power::Off);
    }

    /// Boots the one host that is off, with its disk, address and host keys.
    pub fn power_on(&self, index: usize) {
        self.machines.switch(index, Power::On);
        self[index].start();
    }

    /// Cuts the power of all hosts, and boots them in another subnet, with their disks and host keys.
    pub fn ship(&self) {
        (0..self.len()).for_each(|index| self.power_off(index));
        self.machines.change_network();
        (0..self.len()).for_each(|index| self.power_on(index));
        self.iter().for_each(Host::find_new_address);
    }

    /// Puts a new machine, with new host keys, at the address of the one host that is off.
    pub fn reinstall(&self, index: usize) {
        self.machines.switch(index, Power::Reinstalled);
        let key = fs::read_to_string(self.key().with_extension("pub")).expect("the public key");
        let console = self.machines.consoles().swap_remove(index);
        let host = Host::boot(console, &HostSpec::systemd(), &key);
        assert_eq!(host.address(), self[index].address(), "the new machine's address");
    }

    /// The address at which the hosts reach a server on this machine.
    pub fn gateway(&self) -> IpAddr {
        self.machines.gateway()
    }
}

impl Deref for Hosts {
    type Target = [Host];

    fn deref(&self) -> &[Host] {
        &self.hosts
    }
}

fn machines(specs: &[HostSpec]) -> Box<dyn Machines> {
    match env::var("CAULK_E2E_HOSTS").unwrap_or_default().as_str() {
        "" | "containers" => match specs.iter().map(|it| it.system.booting_image()).collect() {
            Some(images) => Box::new(SystemdContainers::start(images)),
            None => Box::new(Containers::start(specs)),
        },
        "vagrant-docker" => Box::new(Lease::take(Provider::Docker, specs)),
        "vagrant-libvirt" => Box::new(Lease::take(Provider::Libvirt, specs)),
        other => {
            panic!("CAULK_E2E_HOSTS={other}: use containers, vagrant-docker or vagrant-libvirt")
        }
    }
}
