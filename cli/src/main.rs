//! The `caulk` binary: arguments, terminal output and exit codes.

mod args;
mod bundle;
mod cluster;
mod duration;
mod forbidden;
mod helmfile;
mod images;
mod init;
mod interrupt;
mod kustomize;
mod node;
mod registry;
mod sealos_and_sealer;
mod settings;
mod stand_in;
mod terminal;
mod tools;

use std::process::ExitCode;

use caulk_base::{Diagnostic, Diagnostics, input};

/// A YAML tree is many small allocations, and with glibc's allocator a build takes a fifth longer.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// How a command ends. An error is printed, and exits with 1.
type Outcome = Result<ExitCode, Diagnostics>;

fn main() -> ExitCode {
    let outcome = stand_in::run().unwrap_or_else(|| {
        settings::avoid_huge_pages();
        dispatch(args::Arguments::of_process())
    });
    let code = outcome.unwrap_or_else(|errors| {
        errors.iter().for_each(terminal::report);
        if let Some(log) = terminal::log::path().filter(|_| terminal::is_watched()) {
            terminal::report(&Diagnostic::note(format!("the run's log is {}", log.display())));
        }
        ExitCode::FAILURE
    });
    terminal::loss().map_or(code, |loss| {
        terminal::report(loss);
        ExitCode::FAILURE
    })
}

fn dispatch(arguments: args::Arguments) -> Outcome {
    let args::Arguments { command, debug, error_format, verbosity } = arguments;
    verbosity.choose();
    terminal::report_as(error_format.unwrap_or_default());
    let settings = settings::Settings::from_environment()?;
    terminal::log::set_up(settings.logs().ok(), debug);
    terminal::log::write(concat!("caulk ", env!("CARGO_PKG_VERSION")));
    settings.own_folders().iter().flatten().for_each(|folder| input::note_folder(folder));
    if debug {
        tools::describe_setup(&settings)?;
    }
    match command {
        args::Command::Init(command) => command.run(&settings),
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
