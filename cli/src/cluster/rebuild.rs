//! `caulk rebuild`.

use std::path::PathBuf;

use caulk_base::{Diagnostic, Diagnostics};
use caulk_engine::kubernetes::SnapshotFile;
use caulk_engine::{Context, RebuildRequest, Request};
use caulk_spec::ClusterName;
use clap::Args;
use tempfile::TempDir;

use super::options::{Login, addresses};
use super::recovery::Recovery;
use crate::settings::Settings;
use crate::terminal::Console;
use crate::{bundle, images};

/// Bring back a cluster whose masters are all gone, from a backup
///
/// The masters must be hosts that have been installed anew. Workers that still run are kept, with
/// their Pods and volumes. If it is cut off, give it again: it goes on where it stopped.
#[derive(Args)]
#[command(after_help = "Examples:
  caulk rebuild edge.tar --bundle site.tar -u ops -i ~/.ssh/site
  caulk rebuild edge.tar --masters 192.0.2.2,192.0.2.7-8 --dry-run")]
pub(crate) struct Rebuild {
    /// A file of `caulk backup`
    file: PathBuf,

    /// Take the images from this bundle; repeat it for the updates that followed, in order
    #[arg(long, value_name = "FILE")]
    bundle: Vec<PathBuf>,

    #[command(flatten)]
    key: bundle::Key,

    /// The hosts that become the masters [default: those at the old masters' addresses]
    #[arg(short, long, value_name = "HOSTS")]
    masters: Vec<String>,

    #[command(flatten)]
    recovery: Recovery,

    #[command(flatten)]
    login: Login,
}

impl Rebuild {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let masters =
            addresses(&self.masters, &settings.limits).map_err(|it| it.context("--masters"))?;
        // A variable that a script forgot to set must not mean the old masters.
        if masters.is_empty() && !self.masters.is_empty() {
            crate::args::misuse("--masters names no host; leave it out to mean the recorded ones");
        }
        let mut context = super::context(settings)?;
        let backup = SnapshotFile::open(&self.file, &context, &*settings.secrets()?)?;
        let origin = backup.require_backup()?;
        let name: ClusterName = origin.cluster.parse().map_err(Diagnostic::error)?;
        let consequence = format!(
            "This gives the cluster {name} new masters, as it was at {}. No old master may be started again.",
            origin.taken
        );

        let mut images = images::open_store(settings)?.begin()?;
        for path in &self.bundle {
            bundle::unpack(path, &self.key, &mut images, settings)?;
        }
        let _kept_to_the_end = if self.recovery.maintenance.dry_run {
            context.store = images.preview()?;
            Some((images, copy_records(&mut context, &name, settings)?))
        } else {
            images.commit().map(|_| None)?
        };
        super::lock(&context, &name)?.take_record_from(&backup, &Console::new())?;
        let request = RebuildRequest { backup, masters, login: self.login.ssh() };
        self.recovery
            .run(&context, &name, Request::Rebuild(Box::new(request)), &consequence)
            .map(drop)
    }
}

/// Points `context` to a temporary copy of the cluster's folder, so that a dry run stores nothing.
fn copy_records(
    context: &mut Context,
    name: &ClusterName,
    settings: &Settings,
) -> Result<TempDir, Diagnostic> {
    let scratch = TempDir::new().map_err(Diagnostic::from_io)?;
    context.clusters = scratch.path().to_owned();
    super::open(&super::context(settings)?, name)?.copy_to(&mut super::lock(context, name)?)?;
    Ok(scratch)
}
