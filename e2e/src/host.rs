//! One test host, reached out of band: nothing here goes through the sshd that caulk uses.

use std::fmt;
use std::net::IpAddr;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Mutex;

use crate::host_spec::HostSpec;
use crate::outcome::Outcome;

/// The password of every user who has one.
pub const PASSWORD: &str = "ab$cd";

/// The users of a Debian host. [`crate::Hosts::key`] logs in as any of them.
pub mod user {
    pub const ROOT: &str = "root";
    /// Has no password, and sudo asks for none.
    pub const NOPASSWD_SUDOER: &str = "admin";
    /// sudo asks for the password.
    pub const PASSWORD_SUDOER: &str = "ops";
    /// Has the password, and may not use sudo.
    pub const NO_SUDO: &str = "guest";
}

/// Where a host sees the programs that `e2e/setup` installed.
pub(crate) const TOOLS: &str = "/opt/tools";

/// Older Docker engines give a container a default route even on an internal network.
const DROP_DEFAULT_ROUTES: &str =
    "for family in -4 -6; do busybox ip $family route del default 2>/dev/null || :; done";

/// How the harness gets a root shell on a machine.
#[derive(Clone)]
pub(crate) enum Console {
    Container {
        id: String,
    },
    /// A second sshd, which `ssh_config` knows by this name.
    Ssh {
        ssh_config: PathBuf,
        name: String,
    },
}

impl Console {
    pub(crate) fn command(&self, line: &str) -> Command {
        match self {
            Self::Container { id } => {
                let mut docker = Command::new("docker");
                docker.args(["exec", "--interactive", id, "sh", "-ec", line]);
                docker
            }
            Self::Ssh { ssh_config, name } => {
                let mut ssh = Command::new("ssh");
                ssh.arg("-F").arg(ssh_config).args([name, "exec sh -ec", &quote(line)]);
                ssh
            }
        }
    }
}

/// Displays as its address.
pub struct Host {
    console: Console,
    /// It changes when the host is shipped to another network.
    address: Mutex<IpAddr>,
    port: u16,
}

impl Host {
    /// Gives a machine new host keys, and starts its sshd.
    pub(crate) fn boot(console: Console, spec: &HostSpec, public_key: &str) -> Self {
        let family = if spec.ipv6 { 6 } else { 4 };
        let script = format!(
            "{}
             {}
             {DROP_DEFAULT_ROUTES}
             testhost configure {} {}; testhost new-keys; testhost start
             {}",
            spec.shell_setup(),
            if spec.has_small_disk { crate::disk::setup() } else { String::new() },
            quote(public_key),
            quote(&spec.sshd_config()),
            show_address(family),
        );
        let booted = Outcome::of(&mut console.command(&script)).succeeds();
        Self { console, address: Mutex::new(address_in(&booted.stdout)), port: spec.port }
    }

    pub fn address(&self) -> String {
        self.ip().to_string()
    }

    fn ip(&self) -> IpAddr {
        *self.address.lock().expect("the host's address")
    }

    /// Learns the IPv4 address that the host has been given in another network.
    pub(crate) fn find_new_address(&self) {
        *self.address.lock().expect("the host's address") = address_in(&self.sh(&show_address(4)));
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// Runs shell lines as root, which must succeed, and returns their stdout.
    #[track_caller]
    pub fn sh(&self, lines: &str) -> String {
        self.try_sh(lines).succeeds().stdout
    }

    #[track_caller]
    pub fn try_sh(&self, lines: &str) -> Outcome {
        Outcome::of(&mut self.console.command(lines))
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        self.sh(&format!("cat {}", quote(path)))
    }

    /// Writes a file as root, with any missing folders.
    #[track_caller]
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let line = format!(r#"file={}; mkdir -p "${{file%/*}}/"; cat >"$file""#, quote(path));
        Outcome::with_input(&mut self.console.command(&line), content.as_ref()).succeeds();
    }

    #[track_caller]
    pub fn exists(&self, path: &str) -> bool {
        !self.sh(&format!("if [ -e {} ]; then echo yes; fi", quote(path))).is_empty()
    }

    /// How many bytes its network card has received since it was made.
    pub fn bytes_received(&self) -> u64 {
        self.count("rx_bytes")
    }

    pub fn bytes_sent(&self) -> u64 {
        self.count("tx_bytes")
    }

    fn count(&self, name: &str) -> u64 {
        self.read(&format!("/sys/class/net/eth0/statistics/{name}"))
            .trim()
            .parse()
            .expect("a count")
    }

    /// As a power cut: sshd, its sessions and their jobs die, and the disk stays.
    pub fn stop(&self) {
        // Without `exec`, this shell would be among the dead.
        self.sh("exec testhost stop");
    }

    /// Starts a stopped host, at the same address and with the same host keys.
    pub fn start(&self) {
        self.sh("testhost start");
    }

    /// Restarts the host with other host keys, as if it had been installed again.
    pub fn replace_host_keys(&self) {
        self.stop();
        self.sh("testhost new-keys; testhost start");
    }

    /// The public host key of a type (`ed25519` or `ecdsa`), as `known_hosts` has it after the name.
    pub fn host_key(&self, key_type: &str) -> String {
        self.read(&format!("/etc/ssh/ssh_host_{key_type}_key.pub")).trim().to_owned()
    }

    /// From now on, a connection from anywhere but the bastion is dropped before SSH begins.
    pub fn hide_behind(&self, bastion: &Host) {
        let source = match bastion.ip() {
            IpAddr::V4(address) => address.to_string(),
            IpAddr::V6(address) => format!("[{address}]"),
        };
        self.write("/etc/hosts.deny", format!("{}: ALL EXCEPT {source}\n", self.port));
    }

    /// Ends every SSH session and refuses new ones. Jobs go on, and so does all other traffic.
    pub(crate) fn cut_link(&self) {
        let port = self.port;
        // A plain denial would hold each new connection for five seconds.
        self.sh(&format!(
            "echo '{port}: ALL: twist true' >/etc/hosts.deny
             pkill -KILL -P $(cat /run/sshd.pid) || [ $? = 1 ]"
        ));
    }

    pub(crate) fn restore_link(&self) {
        self.sh("rm /etc/hosts.deny");
    }

    /// Puts a [`crate::tool`] on the host's PATH.
    pub fn install_tool(&self, name: &str) {
        let (program, on_host) = (crate::tool(name), format!("{TOOLS}/{name}"));
        // A container has the tools mounted.
        if !self.exists(&on_host) {
            self.write(&on_host, std::fs::read(program).expect("the tool's bytes"));
            self.sh(&format!("chmod 755 {on_host}"));
        }
        self.sh(&format!("ln -sf {on_host} /usr/local/bin/"));
    }
}

fn show_address(family: u8) -> String {
    format!("busybox ip -{family} -o address show dev eth0 | grep global")
}

fn address_in(shown: &str) -> IpAddr {
    shown.split([' ', '/']).find_map(|word| word.parse().ok()).expect("the host's address")
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.ip().fmt(f)
    }
}

pub(crate) fn quote(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}
