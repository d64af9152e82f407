//! Finds out which architectures an image's programs are for. A wrong one would otherwise be
//! noticed only on a host.

use std::collections::BTreeMap;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{Platform, elf};

/// The first ELF file for each architecture. `None` stands for any that is not known.
#[derive(Default)]
pub(super) struct Binaries(BTreeMap<Option<&'static str>, RelPath>);

impl Binaries {
    /// Records a file's architecture, given its first [`elf::HEADER_BYTES`].
    pub(super) fn notice(&mut self, path: &RelPath, start: &[u8]) {
        if start.starts_with(b"\x7fELF") {
            self.0.entry(elf::architecture(start)).or_insert_with(|| path.clone());
        }
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// A warning, if there are programs and none of them is for `platform`.
    pub(super) fn mismatch(&self, platform: &Platform) -> Option<Diagnostic> {
        let wanted = platform.architecture();
        let (other, path) = self.0.iter().find_map(|(name, path)| Some(((*name)?, path)))?;
        (!self.0.contains_key(&Some(wanted))).then(|| {
            Diagnostic::warning(format!("the image is for {platform}, but `{path}` is a program for {other}"))
                .help("give the hosts' platform with --platform, and copy the programs that were built for it")
        })
    }
}
