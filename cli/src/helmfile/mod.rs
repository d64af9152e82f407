//! `caulk helmfile`, with the commands and flags of helmfile.

mod build;
mod frame;
mod globals;
mod list;
mod releases;
mod write_values;

use std::process::ExitCode;

use caulk_base::Diagnostic;
use caulk_helmfile::HELMFILE_VERSION;
use clap::{CommandFactory, Parser, Subcommand};

use self::frame::Frame;
use self::globals::Globals;
use crate::settings::Settings;
use crate::stand_in::Invocation;
use crate::{Outcome, terminal};

/// Deploy sets of Helm releases, as helmfile does
#[derive(Parser)]
#[command(name = "helmfile", arg_required_else_help = true)]
pub(crate) struct Command {
    #[command(subcommand)]
    verb: Option<Verb>,

    /// Print the release of helmfile that caulk behaves as
    #[arg(short = 'v', long = "version")]
    wants_version: bool,

    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Verb {
    Build(build::Build),
    List(list::List),
    WriteValues(write_values::WriteValues),
    #[command(flatten)]
    Releases(Box<releases::Verb>),
    /// Print the release of helmfile that caulk behaves as
    #[command(after_help = "Example:\n  caulk helmfile version -o short")]
    Version {
        /// Print only the number
        #[arg(short, long, value_parser = ["short"])]
        output: Option<String>,
    },
    /// Print a completion script for caulk when it is linked as `helmfile`
    #[command(after_help = "Example:\n  caulk helmfile completion bash")]
    Completion {
        shell: clap_complete::Shell,
    },
    #[command(external_subcommand)]
    Other(Vec<String>),
}

/// helmfile's commands that caulk does not have.
const LACKING: [&str; 6] = ["cache", "create", "init", "print-env", "show-dag", "unittest"];

pub(crate) fn main(mut invocation: Invocation) -> Outcome {
    let command = Command::command();
    invocation.put_subcommand_first(&command);
    invocation.parse::<Command>(command).run(&Settings::from_environment()?)
}

impl Command {
    pub(crate) fn run(self, settings: &Settings) -> Outcome {
        let frame = || Frame::new(self.globals, settings);
        match self.verb {
            Some(Verb::Build(build)) => build.run(&frame()?),
            Some(Verb::List(list)) => list.run(&frame()?),
            Some(Verb::WriteValues(write)) => write.run(&frame()?),
            Some(Verb::Releases(verb)) => verb.run(&frame()?),
            Some(Verb::Version { output: Some(_) }) => print(format!("v{HELMFILE_VERSION}\n")),
            None if !self.wants_version => crate::args::misuse("name a command; --help lists them"),
            None | Some(Verb::Version { .. }) => {
                print(format!("helmfile version v{HELMFILE_VERSION}\n"))
            }
            Some(Verb::Completion { shell }) => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "helmfile", &mut script);
                print(script)
            }
            Some(Verb::Other(words)) => refuse(words.first().map_or("", String::as_str)),
        }
    }
}

fn print(data: impl AsRef<[u8]>) -> Outcome {
    terminal::print(data)?;
    Ok(ExitCode::SUCCESS)
}

fn refuse(name: &str) -> Outcome {
    if LACKING.contains(&name) {
        return Err(Diagnostic::error(format!("caulk does not have helmfile's `{name}`")).into());
    }
    let command = Command::command();
    let help =
        caulk_base::did_you_mean(name, command.get_subcommands().map(clap::Command::get_name));
    crate::args::misuse(format!("unknown command `{name}`: {help}"))
}
