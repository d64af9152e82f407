//! Which cluster a command is for.
//!
//! Where only one is recorded, it need not be named. But a script that was written for the cluster
//! `default` may find that gone and another in its place, so a `--yes` counts only for a named one.

use std::io::{self, IsTerminal};

use caulk_base::{Code, Diagnostic};
use caulk_engine::{Cluster, Context};
use caulk_spec::ClusterName;
use clap::Args;

use crate::cluster::{self, change::ask};
use crate::terminal;

#[derive(Args)]
pub(crate) struct Which {
    /// The cluster's name [default: the Clusterfile's, the only recorded one, or else `default`]
    #[arg(short, long, value_name = "NAME")]
    pub(crate) cluster: Option<ClusterName>,
}

impl Which {
    /// The name for a command that may make a cluster, and so takes no other in its place.
    pub(crate) fn name(&self) -> ClusterName {
        self.cluster.clone().unwrap_or_default()
    }

    /// The cluster to look at, which must have a record.
    pub(crate) fn look_at<'a>(&self, context: &'a Context) -> Result<Cluster<'a>, Diagnostic> {
        match (&self.cluster, Cluster::names(context)?.as_slice()) {
            (None, [only]) => cluster::open(context, only),
            _ => cluster::open(context, &self.name())?.recorded(),
        }
    }

    /// The same, for a command that acts on its hosts and records nothing.
    pub(crate) fn open<'a>(&self, context: &'a Context) -> Result<Cluster<'a>, Diagnostic> {
        cluster::open(context, &self.to_change(context, false)?)?.recorded()
    }

    /// The name for a command that changes a cluster which exists. `has_yes` says whether it would
    /// go on without a question.
    pub(crate) fn to_change(
        &self,
        context: &Context,
        has_yes: bool,
    ) -> Result<ClusterName, Diagnostic> {
        let Some(only) = self.implied(context)? else { return Ok(self.name()) };
        if has_yes {
            let message = "nothing was changed: --yes and --force count only for a named cluster";
            return Err(Diagnostic::coded(Code::ClusterNotNamed, message)
                .help(format!("the only one is {only}; if you mean it, give --cluster {only}")));
        }
        terminal::say(&format!("Using the cluster {only}, the only one that is recorded."));
        Ok(only)
    }

    /// The name for `run` with no hosts, which may also mean this machine. So only a person's
    /// answer sends it to the hosts of a cluster that was not named.
    pub(crate) fn to_run_on(
        &self,
        context: &Context,
        is_dry_run: bool,
        has_yes: bool,
    ) -> Result<ClusterName, Diagnostic> {
        if self.cluster.is_some() {
            return Ok(self.name());
        }
        let can_ask = io::stdin().is_terminal() && !has_yes;
        if let Some(only) = self.implied(context)?.filter(|_| can_ask || is_dry_run) {
            let cluster = cluster::open(context, &only)?;
            let hosts =
                Vec::from_iter(cluster.spec().hosts.iter().map(|it| it.address.to_string()));
            if !hosts.is_empty() {
                let hosts = terminal::some_of(&hosts, 30);
                terminal::say(&format!("This runs on the cluster {only}, at {hosts}."));
                if !is_dry_run {
                    ask("that").map_err(|it| it.help("--cluster default means this machine"))?;
                }
                return Ok(only);
            }
        }
        cluster::open(context, &self.name())?.check_not_mistaken()?;
        Ok(self.name())
    }

    /// The only recorded cluster, if none is named and that one is not `default`.
    fn implied(&self, context: &Context) -> Result<Option<ClusterName>, Diagnostic> {
        if self.cluster.is_some() {
            return Ok(None);
        }
        let only = <[ClusterName; 1]>::try_from(Cluster::names(context)?).ok();
        Ok(only.map(|[only]| only).filter(|only| *only != self.name()))
    }
}
