//! What kind of host a test wants.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum System {
    Debian,
    Busybox,
    Systemd,
    Debian13,
}

impl System {
    /// The name of its image in `e2e/hosts`, if it boots systemd.
    pub(crate) fn booting_image(self) -> Option<&'static str> {
        match self {
            Self::Systemd => Some("systemd"),
            Self::Debian13 => Some("debian13"),
            Self::Debian | Self::Busybox => None,
        }
    }
}

/// The best shell that a Debian host has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shell {
    Bash,
    Dash,
    Busybox,
}

#[derive(Clone, Debug)]
pub struct HostSpec {
    pub(crate) system: System,
    pub(crate) port: u16,
    pub(crate) ipv6: bool,
    pub(crate) has_small_disk: bool,
    pub(crate) can_mount: bool,
    shell: Shell,
    sshd_lines: Vec<String>,
}

impl HostSpec {
    /// Debian with bash, dash, busybox and sudo, and every one of [`crate::user`].
    pub fn debian() -> Self {
        Self {
            system: System::Debian,
            port: 22,
            ipv6: false,
            has_small_disk: false,
            can_mount: false,
            shell: Shell::Bash,
            sshd_lines: Vec::new(),
        }
    }

    /// busybox and sshd alone, with root as the only user.
    pub fn busybox() -> Self {
        Self { system: System::Busybox, ..Self::debian() }
    }

    /// Debian that boots systemd and can be a Kubernetes node. It has no iptables and no iproute2.
    pub fn systemd() -> Self {
        Self { system: System::Systemd, ..Self::debian() }
    }

    /// The same as Debian 13, with a firewall, cloud-init and more. Only for containers.
    pub fn debian13() -> Self {
        Self { system: System::Debian13, ..Self::debian() }
    }

    /// sshd listens on this port and no other.
    pub fn port(self, port: u16) -> Self {
        Self { port, ..self }
    }

    /// The host is known by an IPv6 address.
    pub fn ipv6(self) -> Self {
        Self { ipv6: true, ..self }
    }

    /// `/var/lib/caulk` is an ext4 of 48 MB, which a test can fill or put back. Only for containers.
    pub fn small_disk(self) -> Self {
        Self { has_small_disk: true, ..self }
    }

    /// Root may mount and unmount there, as it may on a real machine.
    pub fn mounting(self) -> Self {
        Self { can_mount: true, ..self }
    }

    /// Any shell but bash becomes `sh` and everyone's login shell, and bash is taken away.
    pub fn shell(self, shell: Shell) -> Self {
        Self { shell, ..self }
    }

    /// A line of `sshd_config`, which beats the defaults in `e2e/hosts/testhost`.
    pub fn sshd(mut self, line: &str) -> Self {
        self.sshd_lines.push(line.to_owned());
        self
    }

    /// Lines that give a machine its shells, whichever an earlier test left it.
    pub(crate) fn shell_setup(&self) -> String {
        let (sh, bash, login) = match (self.system, self.shell) {
            (System::Busybox, _) => return String::new(),
            (_, Shell::Bash) => ("dash", "bash", "bash"),
            (_, Shell::Dash) => ("dash", "bash.hidden", "sh"),
            (_, Shell::Busybox) => ("busybox", "bash.hidden", "sh"),
        };
        format!(
            "cd /usr/bin; ln -sf {sh} sh; [ -e {bash} ] || mv $(ls bash bash.hidden 2>/dev/null) {bash}
             sed -Ei 's|:/bin/(ba)?sh$|:/bin/{login}|' /etc/passwd"
        )
    }

    pub(crate) fn sshd_config(&self) -> String {
        format!("Port {}\n{}", self.port, self.sshd_lines.join("\n"))
    }
}
