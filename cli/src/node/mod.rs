//! Commands that caulk runs on a cluster's nodes.

mod balance;
mod publish;
mod wrap;

use std::process::ExitCode;

use clap::Subcommand;

use crate::Outcome;
use crate::settings::Settings;

#[derive(Subcommand)]
pub(crate) enum Command {
    Balance(balance::Balance),
    Publish(publish::Publish),
    #[command(subcommand)]
    Wrap(wrap::Wrap),
}

impl Command {
    pub(crate) fn run(self, settings: &Settings) -> Outcome {
        match self {
            Self::Balance(command) => command.run(settings),
            Self::Publish(command) => command.run(settings),
            Self::Wrap(command) => return Ok(command.run(settings)?),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
