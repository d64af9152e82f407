//! `caulk backup` and `restore`.

use std::path::PathBuf;

use caulk_base::Diagnostics;
use caulk_engine::kubernetes::back_up;
use caulk_engine::{Request, RestoreRequest};
use caulk_secrets::Recipients;
use caulk_spec::record::StepKind;
use clap::Args;

use super::change::{ask, execute};
use super::maintenance::Maintenance;
use super::options::{Which, addresses, private_file};
use crate::settings::Settings;
use crate::terminal::{self, Console};

/// Save etcd, the cluster's certificates and keys, and caulk's record to a file
///
/// The file holds every Secret, and all that it takes to be the cluster's administrator. With the
/// cluster's images, it is all that `caulk rebuild` needs.
#[derive(Args)]
#[command(after_help = "Examples:
  caulk backup -o edge.tar
  caulk backup -o edge.tar.age --encrypt-to age1…")]
pub(crate) struct Backup {
    #[command(flatten)]
    which: Which,

    /// The file to write; a new one gets mode 0600
    #[arg(short, long, value_name = "FILE", value_parser = private_file)]
    output: PathBuf,

    /// Encrypt the file for this age public key; any one of several can decrypt it
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    encrypt_to: Vec<String>,
}

/// Bring every Kubernetes object back to how a backup has it
///
/// The API is down meanwhile, and Pods go on running. If it is cut off, give it again:
/// it goes on where it stopped.
#[derive(Args)]
#[command(after_help = "Examples:
  caulk restore edge.tar --dry-run
  caulk restore edge.tar
  caulk restore snapshot.db --yes --without 192.0.2.3,192.0.2.4")]
pub(crate) struct Restore {
    /// A file of `caulk backup`, or a bare snapshot of etcd
    file: PathBuf,

    #[command(flatten)]
    which: Which,

    /// Masters that are gone for good, to be left out of etcd
    #[arg(long, value_name = "HOSTS")]
    without: Vec<String>,

    /// Do not ask
    #[arg(short, long)]
    yes: bool,

    /// Also take a bare snapshot that cannot be told to be this cluster's; implies --yes
    #[arg(long)]
    force: bool,

    /// Begin anew, and do not resume an unfinished restore
    #[arg(long)]
    from_start: bool,

    #[command(flatten)]
    maintenance: Maintenance,
}

impl Backup {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let context = super::context(settings)?;
        let recipients =
            Recipients::parse(&self.encrypt_to).map_err(|it| it.context("--encrypt-to"))?;
        let recipients = Some(&recipients).filter(|_| !self.encrypt_to.is_empty());
        let origin =
            back_up(&self.which.look_at(&context)?, &self.output, recipients, &Console::new())?;
        let file = self.output.display();
        terminal::say(&format!(
            "Saved the cluster {} from {} to {file}.",
            origin.cluster, origin.host
        ));
        Ok(())
    }
}

impl Restore {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let without =
            addresses(&self.without, &settings.limits).map_err(|it| it.context("--without"))?;
        let Self { file, force, from_start, .. } = self;
        let keys = settings.secrets()?;
        let request = Request::Restore(RestoreRequest { file, keys, without, force, from_start });
        let context = super::context(settings)?;
        let console = Console::new();
        let name = self.which.to_change(&context, self.yes || force)?;
        let Some(proposal) = self.maintenance.propose(&context, &name, request, &console)? else {
            return Ok(());
        };
        let origin = proposal.backup_origin();
        let moment = origin.map_or("the snapshot".to_owned(), |it| it.taken.to_string());
        let steps = &proposal.plan().steps;
        terminal::say(&if steps.iter().any(|step| step.kind == StepKind::StopControlPlane) {
            format!(
                "This stops the API of the cluster {name}, and undoes every change since {moment}."
            )
        } else {
            format!("This finishes taking the cluster {name} back to {moment}.")
        });
        if !(self.yes || force) {
            ask("a restore")?;
        }
        execute(proposal, console)
    }
}
