//! `caulk exec`, `scp` and `logs`.

use std::path::PathBuf;

use caulk_base::{Code, Diagnostic, Diagnostics};
use caulk_engine::{confirm_own_kubeconfig, exec, logs, upload};
use caulk_spec::Program;
use clap::Args;

use super::options::{ChosenHosts, KubeconfigChoice, Which};
use crate::settings::Settings;
use crate::terminal::Console;

/// Run a command on a cluster's hosts, and record nothing
///
/// One argument is a shell line. Several are a program and its arguments. It gets `spec.env` and
/// the host's env.
#[derive(Args)]
#[command(
    after_help = "Examples:\n  caulk exec 'df -h | grep /var'\n  caulk exec --roles master -- cat /etc/hosts"
)]
pub(crate) struct Exec {
    #[command(flatten)]
    which: Which,

    #[command(flatten)]
    hosts: ChosenHosts,

    #[arg(required = true)]
    command: Vec<String>,

    #[command(flatten)]
    kubeconfig: KubeconfigChoice,
}

/// Copy a file or a folder to a cluster's hosts, with its modes
#[derive(Args)]
#[command(after_help = "Example:\n  caulk scp ./chrony.conf /etc/chrony/chrony.conf --roles node")]
pub(crate) struct Scp {
    #[command(flatten)]
    which: Which,

    #[command(flatten)]
    hosts: ChosenHosts,

    source: PathBuf,

    /// The path on each host; a folder that exists gets the source inside it
    destination: String,
}

/// Print the output of a run, which its hosts keep
#[derive(Args)]
#[command(after_help = "Examples:\n  caulk logs\n  caulk logs 7 --ips 192.0.2.2")]
pub(crate) struct Logs {
    /// The run's number in `caulk history` [default: the latest]
    run: Option<u64>,

    #[command(flatten)]
    which: Which,

    #[command(flatten)]
    hosts: ChosenHosts,
}

impl Exec {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let program = program_of(self.command);
        let choice = self.hosts.choice(&settings.limits)?;
        let context = self.kubeconfig.context(settings)?;
        let console = Console::new();
        let cluster = self.which.open(&context)?;
        confirm_own_kubeconfig(&cluster, &console)?;
        exec(&cluster, &choice, &program, &console)
            .map_err(|errors| errors.into_iter().map(not_to_be_repeated).collect())
    }
}

/// Nothing records how far a command of `exec` got, so giving it again may do its work twice.
fn not_to_be_repeated(error: Diagnostic) -> Diagnostic {
    match error.code {
        Code::ConnectionLost => error.help("the command may have run; look before you repeat it"),
        _ => error,
    }
}

/// One word is a shell line, and several are a program and its arguments.
pub(super) fn program_of(words: Vec<String>) -> Program {
    match <[String; 1]>::try_from(words) {
        Ok([line]) => Program::Shell(line),
        Err(words) => Program::Argv(words),
    }
}

impl Scp {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let choice = self.hosts.choice(&settings.limits)?;
        let context = super::context(settings)?;
        upload(
            &self.which.open(&context)?,
            &choice,
            &self.source,
            &self.destination,
            &Console::new(),
        )
    }
}

impl Logs {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let choice = self.hosts.choice(&settings.limits)?;
        let context = super::context(settings)?;
        logs(&self.which.look_at(&context)?, self.run, &choice, &Console::new())
    }
}
