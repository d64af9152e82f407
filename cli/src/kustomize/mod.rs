//! `caulk kustomize`, with the commands and flags of kustomize.

mod build;
mod create;
mod edit;
mod localize;
mod options;
mod version;

use std::process::ExitCode;

use caulk_base::Diagnostic;
use clap::{Args, CommandFactory, Parser, Subcommand};

use crate::Outcome;
use crate::settings::Settings;
use crate::stand_in::Invocation;

/// Build and edit kustomizations, as kustomize does
#[derive(Parser)]
#[command(name = "kustomize")]
pub(crate) struct Command {
    #[command(subcommand)]
    verb: Verb,

    #[command(flatten)]
    _common: Common,
}

#[derive(Args)]
struct Common {
    /// Accepted, and without effect: an error names its file and line
    #[arg(long, global = true, hide = true)]
    stack_trace: bool,
}

#[derive(Subcommand)]
enum Verb {
    Build(Box<build::Build>),
    Create(Box<create::Create>),
    /// Change the kustomization in this folder, and only the lines that need it
    #[command(subcommand)]
    Edit(edit::Edit),
    Localize(localize::Localize),
    Version(version::Version),
    /// Print a completion script for caulk when it is linked as `kustomize`
    #[command(after_help = "Example:\n  caulk kustomize completion bash")]
    Completion {
        shell: clap_complete::Shell,
    },
    #[command(hide = true)]
    Cfg(Lacking),
    #[command(hide = true)]
    Fn(Lacking),
}

#[derive(Args)]
struct Lacking {
    #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
    _words: Vec<String>,
}

pub(crate) fn main(mut invocation: Invocation) -> Outcome {
    let settings = Settings::from_environment()?;
    // Defining the commands and their flags would take longer than a small build does.
    if invocation.enter("build") {
        if let Some(folder) = invocation.lone_operand() {
            return build::Build::with_no_flags(folder.into()).run(&settings);
        }
        let command = Common::augment_args(clap::Command::new("build"));
        return invocation
            .parse::<build::Build>(build::Build::augment_args(command))
            .run(&settings);
    }
    let command = Command::command();
    invocation.put_subcommands_first(&command);
    invocation.parse::<Command>(command).run(&settings)
}

impl Command {
    pub(crate) fn run(self, settings: &Settings) -> Outcome {
        match self.verb {
            Verb::Build(build) => build.run(settings),
            Verb::Create(create) => create.run(settings),
            Verb::Edit(edit) => edit.run(settings),
            Verb::Localize(localize) => localize.run(settings),
            Verb::Version(version) => version.run(),
            Verb::Completion { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "kustomize", &mut script);
                crate::terminal::print(script)?;
                Ok(ExitCode::SUCCESS)
            }
            Verb::Cfg(_) => Err(lacking("cfg", "read the files with a YAML tool").into()),
            Verb::Fn(_) => {
                Err(lacking("fn", "name the function in `transformers`, and build").into())
            }
        }
    }
}

fn lacking(command: &str, instead: &str) -> Diagnostic {
    Diagnostic::error(format!("caulk does not have kustomize's alpha command `{command}`"))
        .help(instead)
}
