//! Processors, memory, swap and filesystems.

use std::collections::BTreeSet;

use caulk_kubeadm::paths::{DATA_DIRS, KUBERNETES, PROGRAM_DIRS};

use super::{Case, Stage, some_of};
use crate::kubernetes::check::{Check, Finding};
use caulk_kubeadm::survey::{Folder, Space};

const MIB: u64 = 1 << 20;
/// kubeadm's own limits.
const MASTER_CPUS: u32 = 2;
const MASTER_MEMORY: u64 = 1700 * MIB;
/// With less free, the kubelet by default removes images and evicts Pods.
const FREE_PERCENT: u64 = 15;
const AMPLE_SPACE: u64 = 4096 * MIB;
/// What x86-64-v2 adds. The glibc in the released binary is compiled for that level.
const X86_64_V2: [&str; 6] = ["cx16", "lahf_lm", "popcnt", "sse4_1", "sse4_2", "ssse3"];

pub(super) fn folders(data_root: &str) -> Vec<String> {
    let all = [data_root, KUBERNETES].into_iter().chain(PROGRAM_DIRS).chain(DATA_DIRS);
    all.map(str::to_owned).collect()
}

pub(super) fn judge(case: &Case<'_>) -> Vec<Finding> {
    let mut findings: Vec<Finding> =
        [instructions, cpus, memory, swap].iter().filter_map(|rule| rule(case)).collect();
    let data_root = case.needs.data_root;
    let elsewhere = |path: &str| if path == data_root { ", or move spec.dataRoot" } else { "" };
    for (path, folder) in filesystems(case, [data_root].into_iter().chain(PROGRAM_DIRS)) {
        let point = &folder.mount_point;
        findings.extend(folder.is_noexec.then(|| {
            Finding::error(
                Check::Noexec,
                format!("no program can run from {path}: {point} is noexec"),
            )
            .mend(format!("mount -o remount,exec {point}, and mend /etc/fstab{}", elsewhere(path)))
        }));
    }
    let all = folders(data_root);
    for (path, folder) in filesystems(case, all.iter().map(String::as_str)) {
        let point = &folder.mount_point;
        findings.extend(folder.is_read_only.then(|| {
            Finding::error(
                Check::ReadOnly,
                format!("{path} cannot be written: {point} is read-only"),
            )
            .mend(format!("mount -o remount,rw {point}{}", elsewhere(path)))
        }));
    }
    let data = filesystems(case, [data_root].into_iter().chain(DATA_DIRS));
    findings.extend(data.into_iter().filter_map(|(path, folder)| disk(case, path, folder)));
    findings
}

/// The first of these folders on each filesystem.
fn filesystems<'a>(
    case: &Case<'a>,
    paths: impl Iterator<Item = &'a str>,
) -> Vec<(&'a str, &'a Folder)> {
    let mut seen = BTreeSet::new();
    let known = paths.filter_map(|path| Some((path, case.survey.folders.get(path)?)));
    known.filter(|(_, folder)| seen.insert(&folder.mount_point)).collect()
}

fn instructions(case: &Case<'_>) -> Option<Finding> {
    let flags = &case.survey.x86_flags;
    let missing: Vec<&str> = X86_64_V2.into_iter().filter(|flag| !flags.contains(*flag)).collect();
    (!flags.is_empty() && !missing.is_empty()).then(|| {
        let problem =
            format!("its CPU lacks {}, which caulk's released binary needs", missing.join(", "));
        Finding::error(Check::Instructions, problem)
            .mend("give a virtual machine the CPU type `host` or x86-64-v2, not qemu64 or kvm64")
    })
}

fn cpus(case: &Case<'_>) -> Option<Finding> {
    let cpus = case.survey.cpus.filter(|cpus| case.subject.is_master && *cpus < MASTER_CPUS)?;
    let problem = format!("it has {cpus} CPU, and a master needs {MASTER_CPUS}");
    Some(Finding::error(Check::Cpus, problem).mend("give it another"))
}

fn memory(case: &Case<'_>) -> Option<Finding> {
    let has = case.survey.memory.filter(|has| case.subject.is_master && *has < MASTER_MEMORY)?;
    let problem =
        format!("it has {} of memory, and a master needs {}", size(has), size(MASTER_MEMORY));
    Some(Finding::error(Check::Memory, problem).mend("give it more"))
}

fn swap(case: &Case<'_>) -> Option<Finding> {
    if case.survey.swaps.is_empty() || case.needs.kubernetes.allows_swap {
        return None;
    }
    let problem = format!("swap is on: {}", some_of(&case.survey.swaps));
    Some(if case.needs.rootfs.turns_off_swap {
        Finding::warning(Check::Swap, problem).mend("the rootfs turns it off")
    } else {
        Finding::error(Check::Swap, problem).mend(
            "run `swapoff -a` and take it out of /etc/fstab, or set the kubelet's failSwapOn: false",
        )
    })
}

fn disk(case: &Case<'_>, path: &str, folder: &Folder) -> Option<Finding> {
    let Space { size: total, free } = folder.space.filter(|space| space.size > 0)?;
    let has = format!("{} has {} free of {}", folder.mount_point, size(free), size(total));
    let needed = case.needs.rootfs.bytes;
    if path == case.needs.data_root && case.subject.stage == Stage::Untouched && free < needed {
        let problem = format!("{has}, and the rootfs takes {} in {path}", size(needed));
        return Some(Finding::error(Check::Disk, problem).mend("make room, or move spec.dataRoot"));
    }
    let mend = if free < total / 100 * FREE_PERCENT {
        format!("make room: below {FREE_PERCENT}% the kubelet removes images and evicts Pods")
    } else if free < AMPLE_SPACE {
        "make room for container images, logs and etcd".to_owned()
    } else {
        return None;
    };
    Some(Finding::warning(Check::Disk, has).mend(mend))
}

fn size(bytes: u64) -> String {
    match bytes / MIB {
        small @ ..4096 => format!("{small} MiB"),
        large => format!("{} GiB", large / 1024),
    }
}
