//! `caulk add`, `delete` and `reset`.

use caulk_base::{Diagnostic, Diagnostics};
use caulk_engine::Request;
use clap::Args;

use super::options::{DryRun, Execution, HostOptions, IgnoredChecks, Login, Which};
use crate::args::misuse;
use crate::settings::Settings;

/// Add hosts, and give them the rootfs and patch images with their remembered env
///
/// SSH options are for the new hosts alone. Without them, the cluster's are used.
#[derive(Args)]
#[command(after_help = "Example:\n  caulk add --nodes 192.0.2.10-192.0.2.12")]
pub(crate) struct Add {
    #[command(flatten)]
    which: Which,

    #[command(flatten)]
    dry_run: DryRun,

    #[command(flatten)]
    execution: Execution,

    #[command(flatten)]
    ignored: IgnoredChecks,

    #[command(flatten)]
    hosts: HostOptions,

    #[command(flatten)]
    login: Login,
}

/// Take hosts out of the cluster, and caulk's files off them
///
/// A host that no longer answers is forgotten, with a warning.
#[derive(Args)]
#[command(after_help = "Example:\n  caulk delete --nodes 192.0.2.10 --yes")]
pub(crate) struct Delete {
    #[command(flatten)]
    which: Which,

    /// The same as `caulk reset`
    #[arg(short, long, conflicts_with_all = ["masters", "nodes"])]
    all: bool,

    /// Also forget a host that refuses the login; implies --yes
    #[arg(short, long)]
    force: bool,

    #[command(flatten)]
    dry_run: DryRun,

    #[command(flatten)]
    execution: Execution,

    #[command(flatten)]
    hosts: HostOptions,

    #[command(flatten)]
    login: Login,
}

/// Delete every app, take caulk's files off every host, and forget the cluster
#[derive(Args)]
#[command(after_help = "Example:\n  caulk reset --cluster edge")]
pub(crate) struct Reset {
    #[command(flatten)]
    which: Which,

    /// Also forget hosts that cannot be reached; implies --yes
    #[arg(short, long)]
    force: bool,

    #[command(flatten)]
    dry_run: DryRun,

    #[command(flatten)]
    execution: Execution,

    /// Taken only to be refused: sealos accepted them, and wiped every host.
    #[arg(long = "nodes", alias = "masters", hide = true)]
    hosts: Vec<String>,

    #[command(flatten)]
    login: Login,
}

impl Add {
    /// sealer has one cluster, whatever its Clusterfile calls it.
    pub(super) fn join(mut self, settings: &Settings) -> Result<(), Diagnostics> {
        self.which.cluster = Some(self.which.look_at(&super::context(settings)?)?.name().clone());
        self.run(settings)
    }

    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        if self.hosts.is_empty() {
            misuse("name the hosts to add with --masters or --nodes");
        }
        let request =
            Request::Add { hosts: self.hosts.hosts(&settings.limits)?, login: self.login.ssh() };
        let context = self.execution.kubeconfig.context(settings)?;
        let cluster = self.dry_run.open_chosen(&context, &self.which, self.execution.yes)?;
        let cluster = cluster.ignoring(self.ignored.checks());
        self.dry_run.change(cluster, request, &self.execution, false)
    }
}

impl Delete {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        if self.all {
            let Self { which, force, dry_run, execution, login, .. } = self;
            return Reset { which, force, dry_run, execution, hosts: Vec::new(), login }
                .run(settings);
        }
        if self.hosts.is_empty() {
            misuse(
                "name the hosts to delete with --masters or --nodes; `caulk uninstall` removes an image",
            );
        }
        let addresses =
            self.hosts.hosts(&settings.limits)?.into_iter().map(|host| host.address).collect();
        let request = Request::Delete { addresses, login: self.login.ssh(), force: self.force };
        let context = self.execution.kubeconfig.context(settings)?;
        let has_yes = self.execution.yes || self.force;
        let cluster = self.dry_run.open_chosen(&context, &self.which, has_yes)?;
        self.dry_run.change(cluster, request, &self.execution, self.force)
    }
}

impl Reset {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        if !self.hosts.is_empty() {
            let refusal =
                Diagnostic::error("reset takes no hosts: it always removes the whole cluster");
            return Err(refusal
                .help(format!(
                    "to remove some, use `caulk delete --nodes {}`",
                    self.hosts.join(",")
                ))
                .into());
        }
        let request = Request::Reset { login: self.login.ssh(), force: self.force };
        let context = self.execution.kubeconfig.context(settings)?;
        let has_yes = self.execution.yes || self.force;
        let cluster = self.dry_run.open_chosen(&context, &self.which, has_yes)?;
        self.dry_run.change(cluster, request, &self.execution, self.force)
    }
}
