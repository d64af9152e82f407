//! Commands that make, list, move and remove images.

mod build;
mod list;
mod load;

use caulk_base::Diagnostic;
use caulk_oci::Store;
use clap::Subcommand;

#[allow(unused_imports, reason = "`run` takes folders and archives")]
pub(crate) use {build::build_folder, load::load_archive};

use crate::Outcome;
use crate::settings::Settings;

#[derive(Subcommand)]
pub(crate) enum Command {
    Build(Box<build::Build>),
    Images(list::List),
    Load(load::Load),
}

impl Command {
    pub(crate) fn run(self, settings: &Settings) -> Outcome {
        match self {
            Self::Build(command) => command.run(settings),
            Self::Images(command) => command.run(settings),
            Self::Load(command) => command.run(settings),
        }?;
        Ok(std::process::ExitCode::SUCCESS)
    }
}

pub(crate) fn open_store(settings: &Settings) -> Result<Store, Diagnostic> {
    Store::open_with_limits(&settings.images()?, settings.limits)
}
