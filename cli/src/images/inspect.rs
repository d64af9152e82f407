//! `caulk inspect`.

use caulk_base::Diagnostics;
use caulk_image::Platform;
use clap::Args;

use super::details::Details;
use super::find::find;
use super::open_store;
use crate::settings::Settings;
use crate::terminal::{self, Format};

/// Show what an image holds and what it runs
#[derive(Args)]
#[command(
    after_help = "Examples:\n  caulk inspect shop:2.1\n  caulk inspect shop:2.1 --files -o json"
)]
pub(crate) struct Inspect {
    /// A name, or the start of a digest
    image: String,

    /// The platform to show [default: this machine's, or else the first]
    #[arg(long, value_name = "OS/ARCH")]
    platform: Option<Platform>,

    /// List its files too
    #[arg(long)]
    files: bool,

    /// How to print it
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT")]
    output: Format,
}

impl Inspect {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let store = open_store(settings)?;
        let found = find(&store, &self.image)?;
        let image = match &self.platform {
            Some(platform) => store.image(&found.digest, platform),
            None => store.image(&found.digest, &Platform::native()).or_else(|error| {
                store.blobs().images(&found.digest)?.into_iter().next().ok_or(error)
            }),
        };
        let image = image.map_err(|error| error.context(&self.image))?;
        let tree = self.files.then(|| store.tree(&image)).transpose()?;
        let details = Details::of(store.blobs(), found, image, tree.as_ref())?;
        match self.output {
            Format::Json => terminal::print_json(&details)?,
            Format::Text => terminal::print(details.to_text())?,
        }
        Ok(())
    }
}
