//! Each command, with the flags that are its own.

use caulk_helmfile::run::{Command, Flags, TemplateFlags, UninstallFlags};
use clap::{Args, Subcommand};

use super::Request;
use super::flags::{Comparing, Folders, Helm, Releases, Rendering};
use super::upgrading::Upgrading;

#[derive(Subcommand)]
pub(in crate::helmfile) enum Verb {
    /// Print each release's manifests
    #[command(after_help = "Example:\n  caulk helmfile template -e production -l name=web")]
    Template(Template),
    /// Check each release's chart with its values
    #[command(after_help = "Example:\n  caulk helmfile lint")]
    Lint(Releases),
    /// Show what `apply` would change
    #[command(after_help = "Example:\n  caulk helmfile diff --context 3")]
    Diff(Comparing),
    /// Upgrade the releases that differ, and remove those with `installed: false`
    #[command(after_help = "Example:\n  caulk helmfile apply -e production")]
    Apply(Upgrading),
    /// Upgrade every release, whether it differs or not
    #[command(after_help = "Example:\n  caulk helmfile sync --wait")]
    Sync(Upgrading),
    /// Uninstall the releases, each before those that it needs
    #[command(after_help = "Example:\n  caulk helmfile destroy -l tier=front")]
    Destroy(Destroy),
    /// Print helm's status of each release
    #[command(after_help = "Example:\n  caulk helmfile status")]
    Status(Helm),
    /// Run each release's tests in the cluster
    #[command(after_help = "Example:\n  caulk helmfile test --logs")]
    Test(Test),
    /// Update local charts' dependencies, and write the lock file
    #[command(after_help = "Example:\n  caulk helmfile deps")]
    Deps(Deps),
    /// Add the repositories to helm, and log in to the registries
    #[command(after_help = "Example:\n  caulk helmfile repos")]
    Repos(Helm),
    /// Put each release's chart in a folder
    #[command(after_help = "Example:\n  caulk helmfile fetch --output-dir charts")]
    Fetch(Fetch),
}

#[derive(Args)]
pub(in crate::helmfile) struct Template {
    #[command(flatten)]
    rendering: Rendering,

    #[command(flatten)]
    folders: Folders,

    /// Also print the charts' CRDs
    #[arg(long)]
    include_crds: bool,

    /// The Kubernetes version that charts see, whatever `kubeVersion` says
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,

    /// Leave out the charts' hooks
    #[arg(long)]
    no_hooks: bool,

    /// Leave out the charts' tests
    #[arg(long)]
    skip_tests: bool,

    /// Print only what this template gives
    #[arg(long, value_name = "FILE")]
    show_only: Vec<String>,
}

#[derive(Args)]
pub(in crate::helmfile) struct Destroy {
    #[command(flatten)]
    helm: Helm,

    /// How a release's dependents go: background, foreground or orphan
    #[arg(long, value_name = "WAY")]
    cascade: Option<String>,

    /// Wait until each release's objects are gone
    #[arg(long = "deleteWait")]
    delete_wait: bool,

    /// How long helm waits, in place of the `deleteTimeout` of helmDefaults
    #[arg(long = "deleteTimeout", value_name = "SECONDS")]
    delete_timeout: Option<u32>,

    /// Run no `prepare` hook; charts are never fetched
    #[arg(long)]
    skip_charts: bool,
}

#[derive(Args)]
pub(in crate::helmfile) struct Test {
    #[command(flatten)]
    helm: Helm,

    /// Print the logs of the tests' Pods
    #[arg(long)]
    logs: bool,

    /// How long helm waits, whatever `timeout` says
    #[arg(long, value_name = "SECONDS")]
    timeout: Option<u32>,

    /// Accepted, and without effect since helm 3, as in helmfile
    #[arg(long, hide = true)]
    cleanup: bool,
}

#[derive(Args)]
pub(in crate::helmfile) struct Deps {
    #[command(flatten)]
    helm: Helm,

    /// Do not add the repositories first
    #[arg(long)]
    skip_repos: bool,
}

#[derive(Args)]
pub(in crate::helmfile) struct Fetch {
    #[command(flatten)]
    helm: Helm,

    #[command(flatten)]
    folders: Folders,

    /// Print a helmfile that uses the fetched charts
    #[arg(long, requires = "output_dir")]
    write_output: bool,
}

impl Verb {
    pub(super) fn into_request(self) -> Request {
        let tells_changes = match &self {
            Self::Diff(it) => it.detailed_exitcode,
            Self::Apply(it) | Self::Sync(it) => it.comparing.detailed_exitcode,
            _ => false,
        };
        let (command, flags) = match self {
            Self::Template(it) => it.into_parts(),
            Self::Lint(it) => (Command::Lint, it.into_flags()),
            Self::Diff(it) => (Command::Diff, it.into_flags()),
            Self::Apply(it) => (Command::Apply, it.into_flags()),
            Self::Sync(it) => (Command::Sync, it.into_flags()),
            Self::Destroy(it) => {
                let uninstall = UninstallFlags {
                    cascade: it.cascade.unwrap_or_default(),
                    wait: it.delete_wait,
                    timeout: it.delete_timeout.map_or(0, i64::from),
                };
                (
                    Command::Destroy { skip_charts: it.skip_charts },
                    Flags { uninstall, ..it.helm.into_flags() },
                )
            }
            Self::Status(it) => (Command::Status, it.into_flags()),
            Self::Test(it) => (
                Command::Test { timeout: it.timeout.map(i64::from), logs: it.logs },
                it.helm.into_flags(),
            ),
            Self::Deps(it) => (Command::Deps { skip_repos: it.skip_repos }, it.helm.into_flags()),
            Self::Repos(it) => (Command::Repos, it.into_flags()),
            Self::Fetch(Fetch { helm, folders, write_output }) => {
                (Command::Fetch { output: folders.into_output(), write_output }, helm.into_flags())
            }
        };
        Request { command, flags, tells_changes }
    }
}

impl Template {
    fn into_parts(self) -> (Command, Flags) {
        let Self { no_hooks, skip_tests, show_only, .. } = self;
        let own =
            TemplateFlags { output: self.folders.into_output(), no_hooks, skip_tests, show_only };
        let mut flags = self.rendering.into_flags();
        flags.render.skip_crds = !self.include_crds;
        flags.render.kube_version = self.kube_version.unwrap_or_default();
        (Command::Template(own), flags)
    }
}
