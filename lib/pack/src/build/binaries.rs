//! Which processors an image's programs are for. A wrong one would otherwise show only on a host.

use std::collections::BTreeMap;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::Platform;

/// How much of a file's start [`Binaries::notice`] needs.
pub(super) const HEADER_BYTES: u64 = 20;

/// ELF's numbers for machines, with OCI's names for them.
const MACHINES: [(u16, &str); 8] = [
    (3, "386"),
    (21, "ppc64"),
    (22, "s390x"),
    (40, "arm"),
    (62, "amd64"),
    (183, "arm64"),
    (243, "riscv64"),
    (258, "loong64"),
];

/// The first ELF file for each architecture. `None` stands for any that is not known.
#[derive(Default)]
pub(super) struct Binaries(BTreeMap<Option<&'static str>, RelPath>);

impl Binaries {
    pub(super) fn notice(&mut self, path: &RelPath, start: &[u8]) {
        const BIG_ENDIAN: u8 = 2;
        if !start.starts_with(b"\x7fELF") {
            return;
        }
        let machine = match *start {
            [_, _, _, _, _, BIG_ENDIAN, .., high, low] | [.., low, high] => {
                u16::from_le_bytes([low, high])
            }
            _ => 0,
        };
        let known = MACHINES.iter().find(|(number, _)| *number == machine);
        self.0.entry(known.map(|(_, name)| *name)).or_insert_with(|| path.clone());
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A warning, if there are programs and none of them is for `platform`.
    pub(super) fn mismatch(&self, platform: &Platform) -> Option<Diagnostic> {
        // ELF has one number for both byte orders.
        let wanted = platform.architecture().trim_end_matches("le");
        let (other, path) = self.0.iter().find_map(|(name, path)| Some(((*name)?, path)))?;
        (!self.0.contains_key(&Some(wanted))).then(|| {
            Diagnostic::warning(format!("the image is for {platform}, but `{path}` is a program for {other}"))
                .help("give the hosts' platform with --platform, and copy the programs that were built for it")
        })
    }
}
