//! What a host is like, learnt by one script that changes nothing.

mod folder;
mod network;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use caulk_spec::Program;
use caulk_spec::record::Firewall;

pub use self::folder::{Folder, Space};
pub use self::network::Network;
use crate::NodePaths;
use crate::script::{SURVEY, Script};
use crate::sections::Sections;

/// What to look for, besides that which every survey holds.
#[derive(Default)]
pub struct Questions {
    pub folders: Vec<String>,
    pub tools: Vec<&'static str>,
    pub modules: Vec<&'static str>,
    /// Shell patterns.
    pub paths: Vec<&'static str>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Survey {
    pub hostname: String,
    /// The kernel's release.
    pub kernel: String,
    pub has_kernel_config: bool,
    /// Without such a list, a module that is built in may not show.
    pub has_module_list: bool,
    pub machine_id: Option<String>,
    pub product_uuid: Option<String>,
    pub clock: Option<Clock>,
    pub cpus: Option<u32>,
    /// This is empty on processors other than x86.
    pub x86_flags: BTreeSet<String>,
    /// In bytes.
    pub memory: Option<u64>,
    pub swaps: Vec<String>,
    pub enforces_selinux: bool,
    /// The firewall that is on, if caulk can open it.
    pub firewall: Option<Firewall>,
    /// Whether the packet filter drops what no rule lets in.
    pub drops_input: bool,
    pub has_cgroup_v2: bool,
    pub controllers: BTreeSet<String>,
    pub network: Network,
    /// The names of running programs.
    pub programs: BTreeSet<String>,
    pub folders: BTreeMap<String, Folder>,
    /// This field and those after it list the [`Questions`] whose answer is yes.
    pub tools: BTreeSet<String>,
    pub modules: BTreeSet<String>,
    pub paths: BTreeSet<String>,
}

/// How many seconds a host's clock is ahead of this machine's. The round trip leaves a range.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Clock {
    pub least: f64,
    pub most: f64,
}

impl Questions {
    pub fn program(&self, node: &NodePaths) -> Program {
        let Self { folders, tools, modules, paths } = self;
        let lists = [folders.join("\n"), tools.join("\n"), modules.join("\n"), paths.join("\n")];
        Script::with(SURVEY).call_with("survey", lists).program(node)
    }
}

impl Survey {
    /// Whether the output so far holds the host's clock. That is the first section, so it has been
    /// read once a second one begins.
    pub fn has_read_clock(output: &[u8]) -> bool {
        output.iter().filter(|&&byte| byte == b'#').count() > 1
    }

    /// `asked` and `answered` are this machine's times, in seconds, before and after the host's
    /// clock was read.
    pub fn parse(output: &str, asked: f64, answered: f64) -> Self {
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
            kernel: text("kernel").unwrap_or_default(),
            has_kernel_config: sections.lines("kernel-files").contains(&"config"),
            has_module_list: sections.lines("kernel-files").contains(&"modules"),
            machine_id: text("machine-id"),
            product_uuid: text("product-uuid"),
            clock: sections.first("clock").and_then(|time| Clock::parse(time, asked, answered)),
            cpus: sections.first("cpus").and_then(|count| count.parse().ok()),
            x86_flags: sections.words("x86-flags").map(str::to_owned).collect(),
            memory: memory.and_then(|kibibytes| kibibytes.parse::<u64>().ok()?.checked_mul(1024)),
            swaps: swaps.map(str::to_owned).collect(),
            enforces_selinux: sections.first("selinux") == Some("1"),
            firewall: firewall(&sections),
            drops_input: sections.lines("filter").iter().any(|line| is_dropping_policy(line)),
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
    pub fn lead_over(&self, other: &Self) -> f64 {
        (self.least - other.most).max(0.0) + (self.most - other.least).min(0.0)
    }
}

fn firewall(sections: &Sections<'_>) -> Option<Firewall> {
    if sections.lines("programs").contains(&"firewalld") {
        Some(Firewall::Firewalld)
    } else {
        sections.words("ufw").any(|word| word == "ENABLED=yes").then_some(Firewall::Ufw)
    }
}

fn is_dropping_policy(line: &str) -> bool {
    line == "-P INPUT DROP" || (line.contains("hook input") && line.contains("policy drop"))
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
