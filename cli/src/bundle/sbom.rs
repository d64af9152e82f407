//! `caulk bundle sbom`.

use std::path::PathBuf;

use caulk_base::Diagnostic;
use clap::Args;

use super::open::{Key, with_bundle};
use crate::images::open_store;
use crate::settings::Settings;
use crate::terminal;

/// Check a bundle, and print its bill of materials in CycloneDX: images, charts and programs
///
/// That of a bundle which was made with --sbom also has each image's packages.
#[derive(Args)]
#[command(after_help = "Example:\n  caulk bundle sbom --key release.pub site.tar > site.cdx.json")]
pub(crate) struct Sbom {
    /// The bundle, its first part, or - for standard input
    file: PathBuf,

    #[command(flatten)]
    key: Key,
}

impl Sbom {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostic> {
        terminal::print_json(&with_bundle(&self.file, settings, |bundle, bar| {
            bar.suspend(|| self.key.check(&bundle, settings))?;
            bundle.sbom(|| open_store(settings))
        })?)
    }
}
