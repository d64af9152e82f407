//! What a rootfs brings and does by itself, which hosts are then not blamed for.

use std::collections::BTreeSet;
use std::io::Read;

use caulk_image::FileKind;
use caulk_oci::Tree;

/// A longer file is no script.
const LONGEST_SCRIPT: u64 = 1 << 20;

#[derive(Clone, Debug, Default)]
pub(super) struct Rootfs {
    /// The last part of each file's path.
    pub(super) files: BTreeSet<String>,
    /// The size of what every host gets.
    pub(super) bytes: u64,
    pub(super) turns_off_swap: bool,
    pub(super) turns_off_selinux: bool,
    pub(super) turns_off_firewall: bool,
}

impl Rootfs {
    pub(super) fn read(tree: &Tree) -> Self {
        let mut rootfs = Self::default();
        let mut scripts = Vec::new();
        for entry in tree.entries().iter().filter(|entry| entry.kind != FileKind::Folder) {
            let path = entry.path.as_str();
            if path.starts_with("registry/") {
                continue;
            }
            rootfs.files.extend(path.rsplit('/').next().map(str::to_owned));
            let FileKind::File { size, .. } = entry.kind else { continue };
            rootfs.bytes += size;
            if size <= LONGEST_SCRIPT && (path.starts_with("scripts/") || path.starts_with("etc/"))
            {
                // A file that cannot be read fails the copy, with a better message.
                _ = tree.open(&entry.path).and_then(|mut file| file.read_to_end(&mut scripts));
                scripts.push(b'\n');
            }
        }
        let scripts = String::from_utf8_lossy(&scripts);
        let runs = |words: &[&str]| {
            let mut lines = scripts.lines().filter(|line| !line.trim_start().starts_with('#'));
            lines.any(|line| words.iter().any(|word| line.contains(word)))
        };
        Self {
            turns_off_swap: runs(&["swapoff"]),
            turns_off_selinux: runs(&["setenforce 0"]),
            turns_off_firewall: runs(&["stop firewalld", "ufw disable"]),
            ..rootfs
        }
    }

    /// As a program, or in a package or an archive that is named after it.
    pub(super) fn brings(&self, tool: &str) -> bool {
        let rest = |name: &str| Some(name.strip_prefix(tool)?.chars().next());
        self.files.iter().any(|name| matches!(rest(name), Some(None | Some('-' | '_' | '.'))))
    }

    pub(super) fn has_runtime(&self) -> bool {
        ["containerd", "cri-containerd", "docker", "crio", "cri-o"].iter().any(|it| self.brings(it))
    }
}
