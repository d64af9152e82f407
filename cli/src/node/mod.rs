//! Commands that caulk runs on a cluster's nodes.

mod balance;
mod publish;
mod seed;
mod wrap;

use std::process::ExitCode;

use clap::Subcommand;

use crate::Outcome;
use crate::settings::Settings;

#[derive(Subcommand)]
pub(crate) enum Command {
    Balance(balance::Balance),
    Publish(publish::Publish),
    /// Serve files through the cluster's registry, for as long as stdin is not silent
    Seed,
    /// Fetch from a seed the files that the archive on stdin refers to, and print it with them
    Fetch,
    #[command(subcommand)]
    Wrap(wrap::Wrap),
}

impl Command {
    pub(crate) fn run(self, settings: &Settings) -> Outcome {
        match self {
            Self::Balance(command) => command.run(settings),
            Self::Publish(command) => command.run(settings),
            Self::Seed => Ok(seed::seed()?),
            Self::Fetch => Ok(seed::fetch()?),
            Self::Wrap(command) => return Ok(command.run(settings)?),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
