//! `caulk backup` and `restore`.

use std::path::PathBuf;
use std::time::Instant;

use caulk_base::Diagnostics;
use caulk_engine::kubernetes::RestoreRequest;
use clap::Args;

use super::change::{ask, say_done};
use super::options::{Which, addresses, private_file};
use crate::settings::Settings;
use crate::terminal::{self, Console};

/// Save etcd and the cluster's certificates and keys to a file
///
/// The file holds every Secret, and all that it takes to be the cluster's administrator.
#[derive(Args)]
#[command(after_help = "Example:\n  caulk backup -o edge.tar")]
pub(crate) struct Backup {
    #[command(flatten)]
    which: Which,

    /// The file to write; a new one gets mode 0600
    #[arg(short, long, value_name = "FILE", value_parser = private_file)]
    output: PathBuf,
}

/// Bring every Kubernetes object back to how a backup has it
///
/// The API is down meanwhile, and Pods go on running. If it is cut off, give it again.
#[derive(Args)]
#[command(after_help = "Examples:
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
}

impl Backup {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let context = super::context(settings)?;
        let origin = self.which.look_at(&context)?.back_up(&self.output, &Console::new())?;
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
        let request = RestoreRequest { file: self.file, without, force: self.force };
        let (context, console, name) =
            (super::context(settings)?, Console::new(), self.which.name());
        let restore = super::lock(&context, &name)?.prepare_restore(&request, &console)?;
        let moment = restore.origin().map_or("the snapshot".to_owned(), |it| it.taken.to_string());
        terminal::say(&format!(
            "This stops the API of the cluster {name} on {}, and undoes every change since {moment}.",
            restore.masters().join(", ")
        ));
        if !(self.yes || self.force) {
            ask("a restore")?;
        }
        let start = Instant::now();
        restore.execute()?;
        drop(console);
        say_done(start);
        Ok(())
    }
}
