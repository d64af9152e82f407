//! Commands that make, list and check bundles.

mod create;
mod dry_run;
mod keygen;
mod list;
mod open;
mod verify;

use std::process::ExitCode;

use clap::Subcommand;

pub(crate) use self::open::{Key, unpack};
use crate::Outcome;
use crate::settings::Settings;

#[derive(Subcommand)]
pub(crate) enum Command {
    Create(Box<create::Create>),
    List(list::List),
    Verify(verify::Verify),
    Keygen(keygen::Keygen),
}

impl Command {
    pub(crate) fn run(self, settings: &Settings) -> Outcome {
        match self {
            Self::Create(command) => command.run(settings)?,
            Self::List(command) => command.run(settings)?,
            Self::Verify(command) => command.run(settings)?,
            Self::Keygen(command) => command.run()?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
