//! What a host's system must offer.

use super::Case;
use crate::kubernetes::check::{Check, Finding};

/// Exists where systemd has booted the host.
pub(super) const SYSTEMD: &str = "/run/systemd/system";

/// A name is also the value of a label.
const LONGEST_NAME: usize = 63;

/// Each with the minor versions that cannot be installed without it.
const TOOLS: [(&str, std::ops::Range<u32>); 7] = [
    ("bash", 0..u32::MAX),
    ("mount", 0..u32::MAX),
    ("conntrack", 0..32),
    ("ip", 0..32),
    ("iptables", 0..32),
    ("nsenter", 0..32),
    ("losetup", 32..u32::MAX),
];
/// Those that caulk's own scripts use, besides coreutils.
const SCRIPT_TOOLS: [&str; 2] = ["grep", "sed"];

pub(super) fn tools() -> Vec<&'static str> {
    TOOLS.iter().map(|(tool, _)| *tool).chain(SCRIPT_TOOLS).collect()
}

pub(super) fn judge(case: &Case<'_>) -> Vec<Finding> {
    let rules = [name, systemd, missing_tools, packet_tool, selinux];
    rules.iter().filter_map(|rule| rule(case)).collect()
}

fn name(case: &Case<'_>) -> Option<Finding> {
    let name = &case.subject.node?.name;
    let is_label = |label: &str| {
        let is_allowed = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        !label.is_empty()
            && label.chars().all(is_allowed)
            && !label.starts_with('-')
            && !label.ends_with('-')
    };
    (name.len() > LONGEST_NAME || !name.split('.').all(is_label)).then(|| {
        Finding::error(Check::Name, format!("its name {name:?} is not one that a node can have"))
            .mend("use up to 63 letters, digits, `-` and `.`: hostnamectl set-hostname NAME")
    })
}

fn systemd(case: &Case<'_>) -> Option<Finding> {
    (!case.survey.paths.contains(SYSTEMD)).then(|| {
        Finding::error(Check::Systemd, "it does not run systemd")
            .mend("use a host that boots with systemd, which runs the kubelet and the balancer")
    })
}

fn lacks(case: &Case<'_>, tool: &str) -> bool {
    !case.survey.tools.contains(tool) && !case.needs.rootfs.brings(tool)
}

fn needed_tools(case: &Case<'_>) -> impl Iterator<Item = &'static str> {
    let version = &case.needs.kubernetes.version;
    let needed = TOOLS.into_iter().filter(|(_, minors)| {
        version.is_at_least(minors.start) && !version.is_at_least(minors.end)
    });
    needed.map(|(tool, _)| tool).chain(SCRIPT_TOOLS)
}

fn missing_tools(case: &Case<'_>) -> Option<Finding> {
    let missing: Vec<&str> = needed_tools(case).filter(|tool| lacks(case, tool)).collect();
    (!missing.is_empty()).then(|| {
        Finding::error(Check::Tools, format!("it lacks programs: {}", missing.join(", ")))
            .mend("install them, or put them in the rootfs' bin/")
    })
}

fn packet_tool(case: &Case<'_>) -> Option<Finding> {
    (lacks(case, "iptables") && !needed_tools(case).any(|tool| tool == "iptables")).then(|| {
        Finding::warning(Check::Tools, "it lacks iptables, which many network plugins call")
            .mend("install it, or put it in the rootfs' bin/")
    })
}

fn selinux(case: &Case<'_>) -> Option<Finding> {
    case.survey.enforces_selinux.then(|| {
        let mend = if case.needs.rootfs.turns_off_selinux {
            "the rootfs turns it off"
        } else {
            "install container-selinux; if Pods are still denied, `setenforce 0`"
        };
        Finding::warning(Check::Selinux, "SELinux is enforcing").mend(mend)
    })
}
