//! `caulk apply`, and the options that `plan` shares with it.

use std::path::Path;

use caulk_base::Diagnostics;
use caulk_engine::{ApplyRequest, Cluster, Request};
use caulk_spec::ClusterName;
use clap::Args;

use super::change::change;
use super::options::{EnvOptions, Execution, FileOptions, Login, Which};
use crate::settings::Settings;

/// Do what a Clusterfile asks and the hosts lack
///
/// Without -f it takes ./Clusterfile, or else finishes the recorded Spec. What came from `run` or
/// `add` is kept.
#[derive(Args)]
#[command(after_help = "Examples:
  caulk apply -f Clusterfile
  caulk apply -f site.yaml.gotmpl --values north.yaml --only shop")]
pub(crate) struct Apply {
    #[command(flatten)]
    execution: Execution,

    #[command(flatten)]
    wanted: Wanted,
}

#[derive(Args)]
pub(super) struct Wanted {
    #[command(flatten)]
    file: FileOptions,

    #[command(flatten)]
    which: Which,

    /// Only these images and apps
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    only: Vec<String>,

    /// All but these images and apps
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    skip: Vec<String>,

    /// Also remove the keys, images and hosts that came from `run` or `add`
    #[arg(long)]
    prune: bool,

    /// Replace a command that has succeeded; implies --yes
    #[arg(long)]
    force: bool,

    /// Start unfinished steps again from their first line
    #[arg(long)]
    from_start: bool,

    #[command(flatten)]
    env: EnvOptions,

    #[command(flatten)]
    login: Login,
}

impl Apply {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let force = self.wanted.force;
        let (name, request) = self.wanted.request(settings)?;
        let context = super::context(settings)?;
        change(Cluster::lock(&context, &name)?, request, &self.execution, force)
    }
}

impl Wanted {
    pub(super) fn request(
        mut self,
        settings: &Settings,
    ) -> Result<(ClusterName, Request), Diagnostics> {
        let default = Path::new("Clusterfile");
        if self.file.file.is_none() && default.is_file() {
            self.file.file = Some(default.to_owned());
        }
        let mut name = self.which.name();
        let mut file = None;
        if let Some((loaded, path)) = self.file.load(&settings.limits)?.zip(self.file.file) {
            loaded.not_applicable.map_or(Ok(()), Err)?;
            name = self.which.cluster.unwrap_or_else(|| loaded.cluster.name().clone());
            file = Some((path.display().to_string(), loaded.cluster.spec));
        } else if self.prune {
            crate::args::misuse("--prune needs a Clusterfile to compare with");
        }
        let request = ApplyRequest {
            file,
            login: self.login.ssh(),
            env: self.env.request(),
            only: self.only,
            skip: self.skip,
            prune: self.prune,
            force: self.force,
            from_start: self.from_start,
        };
        Ok((name, Request::Apply(Box::new(request))))
    }
}
