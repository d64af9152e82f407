//! Commands that make, list and check bundles, and the inventory that an update starts from.

mod create;
mod destination;
mod inventory;
mod keygen;
mod list;
mod medium;
mod open;
mod render;
mod sbom;
mod verify;

use std::process::ExitCode;

use clap::Subcommand;

pub(crate) use self::inventory::Inventory;
pub(crate) use self::medium::{Medium, refuse_shared_stdin};
pub(crate) use self::open::{Key, unpack};
use crate::Outcome;
use crate::settings::Settings;

#[derive(Subcommand)]
pub(crate) enum Command {
    Create(Box<create::Create>),
    List(list::List),
    Verify(verify::Verify),
    Sbom(sbom::Sbom),
    Keygen(keygen::Keygen),
}

impl Command {
    pub(crate) fn run(self, settings: &Settings) -> Outcome {
        match self {
            Self::Create(command) => command.run(settings)?,
            Self::List(command) => command.run(settings)?,
            Self::Verify(command) => command.run(settings)?,
            Self::Sbom(command) => command.run(settings)?,
            Self::Keygen(command) => command.run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
