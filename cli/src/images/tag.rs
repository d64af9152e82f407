//! `caulk tag`.

use caulk_base::Diagnostics;
use caulk_image::Reference;
use clap::Args;

use super::find::find;
use super::{open_store, parse_new_name};
use crate::settings::Settings;

/// Give an image more names
#[derive(Args)]
#[command(after_help = "Example:\n  caulk tag shop:2.1 registry.example/team/shop:2.1")]
pub(crate) struct Tag {
    /// A name, or the start of a digest
    image: String,

    /// The new names; one that is in use moves to this image
    #[arg(required = true, value_name = "NAME", value_parser = parse_new_name)]
    names: Vec<Reference>,
}

impl Tag {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let store = open_store(settings)?;
        let digest = find(&store, &self.image)?.digest;
        let mut transaction = store.begin()?;
        self.names.iter().for_each(|name| transaction.set_name(name, &digest));
        Ok(transaction.commit()?)
    }
}
