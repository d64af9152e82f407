//! The `caulk` binary: arguments, terminal output and exit codes.

mod args;
mod bundle;
mod cluster;
mod duration;
mod forbidden;
mod helmfile;
mod images;
mod interrupt;
mod kustomize;
mod node;
mod registry;
mod settings;
mod stand_in;
mod terminal;
mod tools;

use std::process::ExitCode;

use caulk_base::{Diagnostics, input};
use clap::Parser;

/// How a command ends. An error is printed, and exits with 1.
type Outcome = Result<ExitCode, Diagnostics>;

fn main() -> ExitCode {
    let arguments = || args::Arguments::try_parse().unwrap_or_else(|stop| args::exit(&stop));
    let outcome = stand_in::run().unwrap_or_else(|| dispatch(arguments().command));
    let code = outcome.unwrap_or_else(|errors| {
        errors.iter().for_each(terminal::report);
        ExitCode::FAILURE
    });
    terminal::loss().map_or(code, |loss| {
        terminal::report(loss);
        ExitCode::FAILURE
    })
}

fn dispatch(command: args::Command) -> Outcome {
    let settings = settings::Settings::from_environment()?;
    settings.own_folders().iter().flatten().for_each(|folder| input::note_folder(folder));
    match command {
        args::Command::Cluster(command) => command.run(&settings),
        args::Command::Images(command) => command.run(&settings),
        args::Command::Registry(command) => command.run(&settings),
        args::Command::Bundle(command) => command.run(&settings),
        args::Command::Inventory(command) => command.run(&settings),
        args::Command::Kustomize(command) => command.run(&settings),
        args::Command::Helmfile(command) => command.run(&settings),
        args::Command::Node(command) => command.run(&settings),
        args::Command::Tools(command) => command.run(&settings),
    }
}
