//! What `rebuild` and `readdress` share: each brings back a cluster that is down, and then applies
//! the recorded Spec.

use caulk_base::Diagnostics;
use caulk_engine::{Context, Request, RunOptions, Share};
use caulk_spec::ClusterName;
use clap::Args;

use super::change::{ask, execute};
use super::maintenance::Maintenance;
use super::options::{IgnoredChecks, Wait};
use crate::terminal::{self, Console};

#[derive(Args)]
pub(super) struct Recovery {
    /// Do not ask
    #[arg(short, long)]
    pub(super) yes: bool,

    #[command(flatten)]
    wait: Wait,

    #[command(flatten)]
    ignored: IgnoredChecks,

    #[command(flatten)]
    pub(super) maintenance: Maintenance,

    /// Go on without the hosts that fail, up to this many, such as 2 or 5% [default: 0]
    #[arg(long, value_name = "N", help_heading = "Rollout")]
    max_failures: Option<Share>,
}

impl Recovery {
    /// Shows the plan and `consequence`, and asks. Returns false after a dry run.
    pub(super) fn run(
        self,
        context: &Context,
        name: &ClusterName,
        request: Request,
        consequence: &str,
    ) -> Result<bool, Diagnostics> {
        let usual = self.maintenance.supervision.options();
        let options = RunOptions {
            max_failures: self.max_failures.unwrap_or(usual.max_failures),
            skips_wait: self.wait.no_wait,
            ..usual
        };
        let cluster = self.maintenance.open(context, name)?;
        let cluster = cluster.with_options(options).ignoring(self.ignored.checks());
        let console = Console::new();
        let Some(proposal) = self.maintenance.propose_for(cluster, request, &console)? else {
            return Ok(false);
        };
        if !proposal.plan().is_empty() {
            terminal::say(consequence);
            if !self.yes {
                ask("this plan")?;
            }
        }
        execute(proposal, console).map(|()| true)
    }
}
