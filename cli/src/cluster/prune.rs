//! `caulk registry prune`.

use caulk_base::Diagnostics;
use caulk_engine::Request;
use clap::Args;

use super::change::{ask, execute};
use super::maintenance::Maintenance;
use super::options::Which;
use crate::interrupt;
use crate::settings::Settings;
use crate::terminal::Console;

/// Delete from a cluster's registry the container images that nothing uses
///
/// An image stays if a Pod, a workload, a ConfigMap or a custom resource names it, or if one of the
/// cluster's images carries it, or one that a rollback may return to. Nothing is deleted unless the
/// cluster can be looked at.
#[derive(Args)]
#[command(after_help = "Examples:
  caulk registry prune --dry-run
  caulk registry prune --yes")]
pub(crate) struct PruneRegistry {
    #[command(flatten)]
    which: Which,

    /// Do not ask
    #[arg(short, long)]
    yes: bool,

    #[command(flatten)]
    maintenance: Maintenance,
}

impl PruneRegistry {
    pub(crate) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let context = super::context(settings)?;
        let console = Console::new();
        let name = self.which.to_change(&context, self.yes && !self.maintenance.dry_run)?;
        let proposal =
            self.maintenance.propose(&context, &name, Request::PruneRegistry, &console)?;
        let Some(proposal) = proposal else { return Ok(()) };
        if proposal.plan().is_empty() {
            proposal.plan().shortfalls.clone().into_result()?;
            // A run that was cut off at its very end has yet to give back its leases.
            return proposal.execute(interrupt::watch()?, &console);
        }
        if !self.yes {
            ask("a removal")?;
        }
        execute(proposal, console)
    }
}
