//! `caulk bundle verify`.

use std::path::PathBuf;

use caulk_base::Diagnostic;
use clap::Args;

use super::medium;
use super::open::{Key, with_bundle};
use crate::images::open_store;
use crate::settings::Settings;
use crate::terminal;

/// Check every byte of a bundle, and who signed it
#[derive(Args)]
#[command(after_help = "Example:\n  caulk bundle verify --key release.pub site.tar")]
pub(crate) struct Verify {
    /// The bundle, its first part, or - for standard input
    file: PathBuf,

    #[command(flatten)]
    key: Key,
}

impl Verify {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostic> {
        let (id, signer, missing_blobs) = with_bundle(&self.file, settings, |bundle, bar| {
            bar.suspend(|| self.key.check(&bundle, settings))?;
            let store = bundle.table.since.as_ref().map(|_| open_store(settings)).transpose()?;
            let missing_blobs = store.and_then(|store| bundle.table.require_omitted(&store).err());
            let id = bundle.id.short();
            let signer = bundle.signer.clone();
            bundle.verify().map(|()| (id, signer, missing_blobs))
        })?;
        // Missing blobs are only a warning, since the bundle may be meant for another machine's
        // store.
        if let Some(it) = missing_blobs {
            terminal::report(&it.into_warning());
        }
        let signature = match signer {
            Some(signer) if self.key.trusted().is_some() => format!("signed by {signer}"),
            Some(_) => "its signer was not checked".to_owned(),
            None => "not signed".to_owned(),
        };
        let name = medium::input_name(&self.file);
        terminal::say(&format!("{name} ({id}) is intact, and {signature}"));
        Ok(())
    }
}
