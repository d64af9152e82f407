//! What a host is like, learnt by one script that changes nothing.

mod folder;
mod network;
mod subnet;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::Diagnostic;
use caulk_host::Host;
use jiff::Timestamp;

pub(crate) use self::folder::{Folder, Space};
pub(crate) use self::network::Network;
pub(crate) use self::subnet::Subnet;
use super::remote::Call;
use super::sections::Sections;

const FUNCTIONS: &str = include_str!("../scripts/survey.sh");

/// What to look for, besides that which every survey holds.
#[derive(Default)]
pub(crate) struct Questions {
    pub(crate) folders: Vec<String>,
    pub(crate) tools: Vec<&'static str>,
    pub(crate) modules: Vec<&'static str>,
    /// Shell patterns.
    pub(crate) paths: Vec<&'static str>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Survey {
    pub(crate) hostname: String,
    pub(crate) machine_id: Option<String>,
    pub(crate) product_uuid: Option<String>,
    pub(crate) clock: Option<Clock>,
    pub(crate) cpus: Option<u32>,
    /// Empty on other processors.
    pub(crate) x86_flags: BTreeSet<String>,
    /// In bytes.
    pub(crate) memory: Option<u64>,
    pub(crate) swaps: Vec<String>,
    pub(crate) enforces_selinux: bool,
    /// The name of an active one.
    pub(crate) firewall: Option<&'static str>,
    pub(crate) has_cgroup_v2: bool,
    pub(crate) controllers: BTreeSet<String>,
    pub(crate) network: Network,
    /// The names of running programs.
    pub(crate) programs: BTreeSet<String>,
    pub(crate) folders: BTreeMap<String, Folder>,
    /// This and the rest hold those of the [`Questions`] that were found.
    pub(crate) tools: BTreeSet<String>,
    pub(crate) modules: BTreeSet<String>,
    pub(crate) paths: BTreeSet<String>,
}

/// How many seconds a host's clock is ahead of this machine's. The round trip leaves a range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Clock {
    pub(crate) least: f64,
    pub(crate) most: f64,
}

impl Survey {
    pub(crate) fn take(host: &mut Host, questions: &Questions) -> Result<Self, Diagnostic> {
        let Questions { folders, tools, modules, paths } = questions;
        let lists = [folders.join("\n"), tools.join("\n"), modules.join("\n"), paths.join("\n")];
        let (asked, mut answered, mut output) = (now(), None, Vec::new());
        Call::new("survey the host", FUNCTIONS, "survey", lists).stream(host, &mut |bytes| {
            output.extend_from_slice(bytes);
            // The clock is the first section, so it has been read once a second one begins.
            if answered.is_none() && output.iter().filter(|&&byte| byte == b'#').count() > 1 {
                answered = Some(now());
            }
        })?;
        Ok(Self::parse(&String::from_utf8_lossy(&output), asked, answered.unwrap_or_else(now)))
    }

    fn parse(output: &str, asked: f64, answered: f64) -> Self {
        let sections = Sections::new(output);
        let text = |name| sections.first(name).map(str::to_owned);
        let set = |name| -> BTreeSet<String> {
            sections.lines(name).iter().map(|line| (*line).to_owned()).collect()
        };
        let memory = sections.words("meminfo").skip_while(|word| *word != "MemTotal:").nth(1);
        let swaps = sections.rows("swaps").skip(1).filter_map(|row| row.first().copied());
        let has_cgroup_v2 = sections
            .rows("mounts")
            .any(|row| matches!(row.as_slice(), [_, "/sys/fs/cgroup", "cgroup2", ..]));
        let folders = sections.lines("folders").iter();
        Self {
            hostname: text("hostname").unwrap_or_default(),
            machine_id: text("machine-id"),
            product_uuid: text("product-uuid"),
            clock: sections.first("clock").and_then(|time| Clock::parse(time, asked, answered)),
            cpus: sections.first("cpus").and_then(|count| count.parse().ok()),
            x86_flags: sections.words("x86-flags").map(str::to_owned).collect(),
            memory: memory.and_then(|kibibytes| kibibytes.parse::<u64>().ok()?.checked_mul(1024)),
            swaps: swaps.map(str::to_owned).collect(),
            enforces_selinux: sections.first("selinux") == Some("1"),
            firewall: firewall(&sections),
            has_cgroup_v2,
            controllers: controllers(&sections, has_cgroup_v2),
            network: Network::parse(&sections),
            programs: set("programs"),
            folders: folders.filter_map(|line| Folder::parse(line, &sections)).collect(),
            tools: set("tools"),
            // A filesystem that is built into the kernel has no module to find.
            modules: (sections.words("filesystems").map(str::to_owned))
                .chain(set("modules"))
                .collect(),
            paths: set("paths"),
        }
    }
}

impl Clock {
    /// busybox prints no fraction of a second.
    fn parse(time: &str, asked: f64, answered: f64) -> Option<Self> {
        let (whole, fraction) = time.split_once('.')?;
        let is_exact = !fraction.is_empty() && fraction.bytes().all(|byte| byte.is_ascii_digit());
        let (time, unknown) = if is_exact { (time, 0.0) } else { (whole, 1.0) };
        let time: f64 = time.parse().ok()?;
        Some(Self { least: time - answered, most: time + unknown - asked })
    }

    /// How far it is surely ahead of the other, or if negative, behind.
    pub(crate) fn lead_over(&self, other: &Self) -> f64 {
        (self.least - other.most).max(0.0) + (self.most - other.least).min(0.0)
    }
}

fn now() -> f64 {
    Timestamp::now().as_duration().as_secs_f64()
}

fn firewall(sections: &Sections<'_>) -> Option<&'static str> {
    let drops_input = |line: &&str| {
        *line == "-P INPUT DROP" || (line.contains("hook input") && line.contains("policy drop"))
    };
    if sections.lines("programs").contains(&"firewalld") {
        Some("firewalld")
    } else if sections.words("ufw").any(|word| word == "ENABLED=yes") {
        Some("ufw")
    } else {
        sections.lines("filter").iter().any(drops_input).then_some("the packet filter")
    }
}

fn controllers(sections: &Sections<'_>, has_cgroup_v2: bool) -> BTreeSet<String> {
    if has_cgroup_v2 {
        return sections.words("controllers").map(str::to_owned).collect();
    }
    let mounted = |row: Vec<&str>| match row.as_slice() {
        [name, hierarchy, _, "1"] if *hierarchy != "0" => Some((*name).to_owned()),
        _ => None,
    };
    sections.rows("cgroups").filter_map(mounted).collect()
}
