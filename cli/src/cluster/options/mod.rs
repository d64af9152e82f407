//! Groups of options that several commands share.

mod checks;
mod dry_run;
mod env;
mod execution;
mod file;
mod hosts;
mod kubeconfig;
mod which;

use std::path::PathBuf;

use caulk_spec::Command;
use clap::Args;

pub(super) use checks::IgnoredChecks;
pub(super) use dry_run::DryRun;
pub(super) use env::{EnvOptions, SetEnv};
pub(super) use execution::{Execution, Supervision, Wait, batch};
pub(crate) use file::FileOptions;
pub(super) use file::{ConfigFiles, Loaded};
pub(super) use hosts::{ChosenHosts, HostOptions, Login, addresses};
pub(super) use kubeconfig::KubeconfigChoice;
pub(super) use which::Which;

/// The value of an `-o` that names a file for keys.
pub(super) fn private_file(text: &str) -> Result<PathBuf, String> {
    if ["", "-", "json", "text", "yaml"].contains(&text) {
        return Err("here -o takes the path of a file, such as ./edge".to_owned());
    }
    match std::fs::metadata(text) {
        Ok(metadata) if metadata.is_dir() => Err("it is a folder, not a plain file".to_owned()),
        _ => Ok(text.into()),
    }
}

#[derive(Args)]
pub(super) struct CommandOptions {
    /// A shell line to run in place of the first image's command; repeat it for more
    #[arg(
        long,
        visible_alias = "cmds",
        value_name = "LINE",
        conflicts_with = "argv",
        allow_hyphen_values = true
    )]
    cmd: Vec<String>,

    /// A program and its arguments to run in place of it, with no shell
    #[arg(last = true, value_name = "ARG")]
    argv: Vec<String>,
}

impl CommandOptions {
    /// `--cmd ''` gives an empty command, which stands for the image's own.
    pub(super) fn command(mut self) -> Option<Command> {
        if self.cmd.is_empty() {
            return Some(Command::Argv(self.argv)).filter(|command| !command.is_empty());
        }
        self.cmd.retain(|line| !line.trim().is_empty());
        Some(Command::Lines(self.cmd))
    }
}
