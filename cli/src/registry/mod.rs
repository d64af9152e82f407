//! The commands that talk to registries, and `registry serve`, `add` and `prune`.

mod access;
mod copy;
mod login;
mod manifest;
mod pull;
mod push;
mod save;
mod secret;
mod serve;
mod transfer;

use std::process::ExitCode;

use clap::Subcommand;

pub(crate) use self::access::Access;
pub(crate) use self::secret::{ask_secretly, without_excerpt};
pub(crate) use self::transfer::Transfer;
use crate::Outcome;
use crate::cluster::{AddContainers, PruneRegistry};
use crate::settings::Settings;

#[derive(Subcommand)]
pub(crate) enum Command {
    Pull(pull::Pull),
    Push(push::Push),
    Login(login::Login),
    Logout(login::Logout),
    /// Give the images of several platforms one name
    #[command(subcommand)]
    Manifest(manifest::Command),
    /// Be a registry, or fill or prune one
    #[command(subcommand, after_help = "Example:\n  caulk registry serve --port 5000")]
    Registry(Registry),
}

#[derive(Subcommand)]
pub(crate) enum Registry {
    Serve(serve::Serve),
    Add(Box<AddContainers>),
    Prune(Box<PruneRegistry>),
    Copy(copy::CopyImage),
    Sync(copy::SyncRegistry),
    Save(save::Save),
}

impl Command {
    pub(crate) fn run(self, settings: &Settings) -> Outcome {
        match self {
            Self::Pull(command) => command.run(settings),
            Self::Push(command) => command.run(settings),
            Self::Login(command) => command.run(settings),
            Self::Logout(command) => command.run(settings),
            Self::Manifest(command) => return command.run(settings),
            Self::Registry(Registry::Serve(command)) => command.run(settings),
            Self::Registry(Registry::Add(command)) => command.run(settings),
            Self::Registry(Registry::Prune(command)) => command.run(settings),
            Self::Registry(Registry::Copy(command)) => command.run(settings),
            Self::Registry(Registry::Sync(command)) => command.run(settings),
            Self::Registry(Registry::Save(command)) => command.run(settings),
        }?;
        Ok(ExitCode::SUCCESS)
    }
}
