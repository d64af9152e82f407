//! What a check finds. The names of checks are public: flags and JSON hold them.

use std::fmt;
use std::str::FromStr;

use caulk_base::{Code, Diagnostic, did_you_mean};
use serde::{Serialize, Serializer};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Check {
    Login,
    Architecture,
    Name,
    Address,
    MachineId,
    Clock,
    Systemd,
    Kernel,
    Cgroups,
    Modules,
    Tools,
    Instructions,
    Cpus,
    Memory,
    Swap,
    Disk,
    Noexec,
    ReadOnly,
    Selinux,
    Firewall,
    Ports,
    Connectivity,
    Subnets,
    Leftovers,
    Runtime,
    Etcd,
    Vip,
}

const NAMES: [(Check, &str); 27] = [
    (Check::Login, "login"),
    (Check::Architecture, "architecture"),
    (Check::Name, "name"),
    (Check::Address, "address"),
    (Check::MachineId, "machine-id"),
    (Check::Clock, "clock"),
    (Check::Systemd, "systemd"),
    (Check::Kernel, "kernel"),
    (Check::Cgroups, "cgroups"),
    (Check::Modules, "modules"),
    (Check::Tools, "tools"),
    (Check::Instructions, "instructions"),
    (Check::Cpus, "cpus"),
    (Check::Memory, "memory"),
    (Check::Swap, "swap"),
    (Check::Disk, "disk"),
    (Check::Noexec, "noexec"),
    (Check::ReadOnly, "read-only"),
    (Check::Selinux, "selinux"),
    (Check::Firewall, "firewall"),
    (Check::Ports, "ports"),
    (Check::Connectivity, "connectivity"),
    (Check::Subnets, "subnets"),
    (Check::Leftovers, "leftovers"),
    (Check::Runtime, "runtime"),
    (Check::Etcd, "etcd"),
    (Check::Vip, "vip"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Level {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    pub host: String,
    pub check: Check,
    pub level: Level,
    pub problem: String,
    pub mend: String,
    /// It would be an error, had its check not been named to be ignored.
    pub ignored: bool,
    /// There is no way on, even for one who accepts the risk.
    #[serde(skip)]
    pub(super) is_final: bool,
}

impl Finding {
    pub(super) fn error(check: Check, problem: impl Into<String>) -> Self {
        Self {
            host: String::new(),
            check,
            level: Level::Error,
            problem: problem.into(),
            mend: String::new(),
            ignored: false,
            is_final: false,
        }
    }

    pub(super) fn warning(check: Check, problem: impl Into<String>) -> Self {
        Self { level: Level::Warning, ..Self::error(check, problem) }
    }

    /// A failure of caulk's own work, which cannot be ignored.
    pub(super) fn obstacle(check: Check, error: Diagnostic) -> Self {
        let mend = error.help.unwrap_or_default();
        Self { is_final: true, mend, ..Self::error(check, error.message) }
    }

    pub(super) fn mend(self, mend: impl Into<String>) -> Self {
        Self { mend: mend.into(), ..self }
    }

    pub(super) fn on(self, host: &str) -> Self {
        Self { host: host.to_owned(), ..self }
    }

    pub(super) fn ignore(&mut self, checks: &[Check]) {
        if self.is_error() && !self.is_final && checks.contains(&self.check) {
            self.level = Level::Warning;
            self.ignored = true;
        }
    }

    pub fn is_error(&self) -> bool {
        self.level == Level::Error
    }
}

impl From<&Finding> for Diagnostic {
    fn from(finding: &Finding) -> Self {
        let Finding { host, check, problem, mend, .. } = finding;
        let message = format!("{host}: {problem} [{check}]");
        let plain = if finding.is_error() {
            Self::coded(Code::PreflightFailed, message)
        } else {
            Self::warning(message)
        };
        if finding.is_error() && !finding.is_final {
            return plain.help(format!("{mend}; or give --ignore-check {check}"));
        }
        Self { help: Some(mend.clone()).filter(|mend| !mend.is_empty()), ..plain }
    }
}

impl Check {
    pub fn all() -> impl Iterator<Item = Self> {
        NAMES.into_iter().map(|(check, _)| check)
    }
}

impl FromStr for Check {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let found = NAMES.iter().find(|(_, name)| name.eq_ignore_ascii_case(text.trim()));
        found.map(|(check, _)| *check).ok_or_else(|| {
            format!("there is no such check; {}", did_you_mean(text, NAMES.map(|(_, name)| name)))
        })
    }
}

impl fmt::Display for Check {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(NAMES.iter().find(|(check, _)| check == self).map_or("", |(_, name)| name))
    }
}

impl Serialize for Check {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl fmt::Display for Level {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Error => "error",
            Self::Warning => "warning",
        })
    }
}
