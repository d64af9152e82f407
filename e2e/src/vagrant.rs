//! Hosts that are Vagrant machines: brought up once a suite, and leased to one test at a time.

use std::fs::{self, File};
use std::net::IpAddr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Mutex, OnceLock, PoisonError};

use crate::host::Console;
use crate::host_spec::{HostSpec, System};
use crate::hosts::Machines;
use crate::locate::{cache, repo_file};
use crate::outcome::{Outcome, stdout_of};
use crate::queue::{Queue, Ticket};
use crate::{network, reaper};

/// The network that `vagrant/setup` makes.
const DOCKER_NETWORK: &str = "caulk-vagrant";

#[derive(Clone, Copy)]
pub(crate) enum Provider {
    Docker,
    Libvirt,
}

pub(crate) struct Lease {
    provider: Provider,
    consoles: Vec<Console>,
    _turn: Ticket,
}

impl Lease {
    /// Waits for the test before to end, and wipes what it left.
    pub(crate) fn take(provider: Provider, specs: &[HostSpec]) -> Self {
        static POOL: OnceLock<Mutex<Pool>> = OnceLock::new();
        static QUEUE: Queue = Queue::new();
        let suits = |spec: &HostSpec| match spec.system {
            System::Debian => true,
            System::Systemd => matches!(provider, Provider::Libvirt),
            System::Busybox | System::Debian13 => false,
        };
        assert!(
            specs.iter().all(|spec| suits(spec) && !spec.ipv6 && !spec.has_small_disk),
            "Vagrant machines run Debian on IPv4, with systemd only under libvirt: this test needs \
             CAULK_E2E_HOSTS=containers"
        );
        let turn = QUEUE.join().wait_for_turn();
        let pool = POOL.get_or_init(|| Mutex::new(Pool::open(provider)));
        // A failed test poisons the lock, and leaves nothing that a wipe does not mend.
        let mut pool = pool.lock().unwrap_or_else(PoisonError::into_inner);
        pool.grow_to(specs.len());
        let consoles = pool.consoles[..specs.len()].to_vec();
        for console in &consoles {
            Outcome::of(&mut console.command("exec testhost wipe")).succeeds();
        }
        Self { provider, consoles, _turn: turn }
    }
}

impl Machines for Lease {
    fn consoles(&self) -> Vec<Console> {
        self.consoles.clone()
    }

    fn gateway(&self) -> IpAddr {
        match self.provider {
            Provider::Docker => network::gateway(DOCKER_NETWORK),
            Provider::Libvirt => {
                let mut client = self.consoles[0].command("echo ${SSH_CLIENT%% *}");
                stdout_of(&mut client).parse().expect("this machine's address")
            }
        }
    }
}

struct Pool {
    provider: Provider,
    /// Vagrant's state, which is kept out of the checkout.
    state: PathBuf,
    consoles: Vec<Console>,
    /// Suites take turns, since they use the same machines.
    _turn: File,
}

impl Pool {
    fn open(provider: Provider) -> Self {
        let state = cache().join("vagrant").join(provider.name());
        let lock = state.with_extension("lock");
        let Ok(turn) = File::create(&lock) else {
            panic!("cannot create {}: run e2e/setup", lock.display());
        };
        turn.lock().expect("a turn with the Vagrant machines");
        let pool = Self { provider, state, consoles: Vec::new(), _turn: turn };

        // A suite that was killed with its reaper leaves machines, perhaps of an older box.
        if pool.state.exists() {
            Outcome::of(&mut pool.vagrant(&["destroy", "--force"])).succeeds();
        }
        let settings = pool.settings().map(|(name, value)| format!("{name}={}", value.display()));
        reaper::at_exit(
            r#"lock=$1; shift
               flock "$lock" env "$@" sh -c 'vagrant destroy --force && rm -r "$VAGRANT_DOTFILE_PATH"'"#,
            [lock.display().to_string()].into_iter().chain(settings),
        );
        pool
    }

    /// Machines are slow to start, so a suite gets only as many as its largest test uses.
    fn grow_to(&mut self, count: usize) {
        let names: Vec<_> =
            (self.consoles.len() + 1..=count).map(|it| format!("host{it}")).collect();
        if !names.is_empty() {
            Outcome::of(self.vagrant(&["up"]).args(&names)).succeeds();
        }
        for name in names {
            let console = self.console(name);
            self.consoles.push(console);
        }
    }

    fn console(&self, name: String) -> Console {
        let machine = self.state.join("machines").join(&name);
        match self.provider {
            Provider::Docker => {
                let id = fs::read_to_string(machine.join("docker/id")).expect("the container's id");
                Console::Container { id }
            }
            Provider::Libvirt => {
                // One connection serves every command: a handshake is slow under emulation.
                let text = format!(
                    "{}\nControlMaster auto\nControlPersist 600\nControlPath \"{}\"\n",
                    stdout_of(&mut self.vagrant(&["ssh-config", &name])),
                    self.state.join("%n-%h").display(),
                );
                let ssh_config = machine.join("ssh_config");
                fs::write(&ssh_config, text).expect("the machine's ssh config");
                Console::Ssh { ssh_config, name }
            }
        }
    }

    fn vagrant(&self, arguments: &[&str]) -> Command {
        let mut vagrant = Command::new("vagrant");
        vagrant.args(arguments).envs(self.settings());
        vagrant
    }

    fn settings(&self) -> [(&'static str, PathBuf); 6] {
        // Bazel's runfiles are links, and the scripts need the files that stand beside them.
        let vagrantfile = repo_file("vagrant/Vagrantfile").canonicalize().expect("the Vagrantfile");
        [
            ("CAULK_E2E_CACHE", cache()),
            ("VAGRANT_CHECKPOINT_DISABLE", "1".into()),
            ("VAGRANT_CWD", vagrantfile.with_file_name("")),
            ("VAGRANT_DEFAULT_PROVIDER", self.provider.name().into()),
            ("VAGRANT_DOTFILE_PATH", self.state.clone()),
            ("VAGRANT_HOME", cache().join("vagrant/home")),
        ]
    }
}

impl Provider {
    fn name(self) -> &'static str {
        match self {
            Self::Docker => "docker",
            Self::Libvirt => "libvirt",
        }
    }
}
