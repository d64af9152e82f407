//! Commands that describe caulk itself to shells, editors and packagers.

mod version;

use std::path::PathBuf;
use std::process::ExitCode;

use caulk_base::Diagnostic;
use clap::{CommandFactory, Subcommand};
use clap_complete::Shell;

pub(crate) use self::version::describe_setup;
use crate::args::Arguments;
use crate::settings::Settings;
use crate::{Outcome, terminal};

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print a completion script for a shell
    #[command(after_help = "Example:\n  caulk completion bash > /etc/bash_completion.d/caulk")]
    Completion {
        shell: Shell,
    },

    /// Print the JSON Schema of a caulk/v1 Clusterfile, for editors
    #[command(after_help = "Example:\n  caulk schema > clusterfile.schema.json")]
    Schema,

    Version(version::Version),

    /// Write the manual pages into a folder
    #[command(hide = true, after_help = "Example:\n  caulk man /usr/local/share/man/man1")]
    Man {
        folder: PathBuf,
    },
}

impl Command {
    pub(crate) fn run(self, _settings: &Settings) -> Outcome {
        match self {
            Self::Completion { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "caulk", &mut script);
                terminal::print(script)?;
            }
            Self::Schema => terminal::print_json(&caulk_spec::Cluster::schema())?,
            Self::Version(command) => command.run()?,
            Self::Man { folder } => clap_mangen::generate_to(Arguments::command(), &folder)
                .map_err(|error| {
                    Diagnostic::error(format!("cannot write to {}: {error}", folder.display()))
                })?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
