//! What `restore`, `cert --renew`, `maintain` and their like share: each shows its plan before it runs.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_engine::{Cluster, Context, Mode, Proposal, Request, RunOptions};
use caulk_spec::ClusterName;
use clap::Args;

use super::options::Supervision;
use crate::terminal::{self, Console};

#[derive(Args)]
pub(super) struct Maintenance {
    /// Print the plan, and change nothing
    #[arg(long)]
    pub(super) dry_run: bool,

    #[command(flatten)]
    pub(super) supervision: Supervision,
}

impl Maintenance {
    /// Returns `None` after a dry run. Only there is the plan the command's result, on stdout.
    pub(super) fn propose<'a>(
        &self,
        context: &'a Context,
        name: &ClusterName,
        request: Request,
        console: &Console,
    ) -> Result<Option<Proposal<'a>>, Diagnostics> {
        self.propose_with(self.supervision.options(), context, name, request, console)
    }

    pub(super) fn propose_with<'a>(
        &self,
        options: RunOptions,
        context: &'a Context,
        name: &ClusterName,
        request: Request,
        console: &Console,
    ) -> Result<Option<Proposal<'a>>, Diagnostics> {
        self.propose_for(self.open(context, name)?.with_options(options), request, console)
    }

    pub(super) fn open<'a>(
        &self,
        context: &'a Context,
        name: &ClusterName,
    ) -> Result<Cluster<'a>, Diagnostic> {
        if self.dry_run { super::open(context, name) } else { super::lock(context, name) }
    }

    pub(super) fn propose_for<'a>(
        &self,
        cluster: Cluster<'a>,
        request: Request,
        console: &Console,
    ) -> Result<Option<Proposal<'a>>, Diagnostics> {
        let proposal = Proposal::new(cluster, request, Mode::Online, console)?;
        let text = super::plan::text(&proposal.report()?);
        if self.dry_run {
            terminal::print(terminal::printable(&text).as_bytes())?;
            return Ok(None);
        }
        text.lines().for_each(terminal::say);
        Ok(Some(proposal))
    }
}
