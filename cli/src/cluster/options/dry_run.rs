//! `--dry-run`, for the commands that change a cluster.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_engine::{Cluster, Context, Mode, Proposal, Request};
use caulk_spec::ClusterName;
use clap::Args;

use super::{Execution, Which};
use crate::cluster::{self, change, plan};
use crate::terminal::Console;

#[derive(Args, Clone, Copy)]
pub(crate) struct DryRun {
    /// Print the plan, and change nothing
    #[arg(long)]
    dry_run: bool,
}

impl DryRun {
    pub(crate) fn is_on(self) -> bool {
        self.dry_run
    }

    /// A dry run takes no lock, and without one no plan can be executed.
    pub(crate) fn open<'a>(
        self,
        context: &'a Context,
        name: &ClusterName,
    ) -> Result<Cluster<'a>, Diagnostic> {
        if self.dry_run { cluster::open(context, name) } else { cluster::lock(context, name) }
    }

    /// The same, for the cluster that [`Which::to_change`] chooses.
    pub(crate) fn open_chosen<'a>(
        self,
        context: &'a Context,
        which: &Which,
        has_yes: bool,
    ) -> Result<Cluster<'a>, Diagnostic> {
        self.open(context, &which.to_change(context, has_yes && !self.dry_run)?)
    }

    /// Carries out the request, or prints its plan.
    pub(crate) fn change(
        self,
        cluster: Cluster<'_>,
        request: Request,
        execution: &Execution,
        force: bool,
    ) -> Result<(), Diagnostics> {
        if !self.dry_run {
            return change::change(cluster, request, execution, force);
        }
        let cluster = cluster.with_options(execution.options());
        let proposal = Proposal::new(cluster, request, Mode::Online, &Console::new())?;
        change::report_retained(&proposal);
        Ok(plan::print(&proposal.report()?)?)
    }
}
