//! `caulk apply`, and the options that `plan` shares with it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use caulk_base::{Diagnostics, Source};
use caulk_engine::{ApplyRequest, Request, RunRequest};
use caulk_oci::Transaction;
use caulk_spec::record::AppliedBundle;
use caulk_spec::{ClusterName, Draws};
use clap::Args;

use super::options::{
    EnvOptions, Execution, FileOptions, HostOptions, IgnoredChecks, Loaded, Login, Which,
};
use super::rollback::OnFailure;
use crate::settings::Settings;
use crate::{bundle, images, terminal};

/// Do what a Clusterfile asks and the hosts lack
///
/// Without -f it takes ./Clusterfile, or else finishes the recorded Spec. What came from `run` or
/// `add` is kept.
#[derive(Args)]
#[command(after_help = "Examples:
  caulk apply -f Clusterfile
  caulk apply -f Clusterfile.gotmpl --environment north --only shop
  caulk apply --bundle site.tar --key release.pub -u ops -i ~/.ssh/site")]
pub(crate) struct Apply {
    #[command(flatten)]
    execution: Execution,

    #[command(flatten)]
    on_failure: OnFailure,

    #[command(flatten)]
    ignored: IgnoredChecks,

    #[command(flatten)]
    wanted: Wanted,
}

#[derive(Args)]
pub(super) struct Wanted {
    #[command(flatten)]
    file: FileOptions,

    /// Take the images from this bundle, and the Clusterfile too unless -f is given; of one in
    /// parts give the first, or - for standard input
    #[arg(long, value_name = "FILE")]
    bundle: Option<PathBuf>,

    #[command(flatten)]
    key: bundle::Key,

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

pub(super) struct Requested {
    pub(super) name: ClusterName,
    pub(super) request: Request,
    /// The images of a bundle, which are not in the store yet.
    pub(super) bundled: Option<Transaction>,
    draws: Option<Arc<Draws>>,
}

impl Apply {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let force = self.wanted.force;
        let Requested { name, request, bundled, draws } = self.wanted.request(settings)?;
        bundled.map(Transaction::commit).transpose()?;
        let context = self.execution.kubeconfig.context(settings)?;
        let cluster = super::lock(&context, &name)?.ignoring(self.ignored.checks());
        self.on_failure.update(
            &context,
            cluster.with_draws(draws.as_deref()),
            request,
            &self.execution,
            force,
        )
    }
}

impl Wanted {
    pub(super) fn for_preview(mut self) -> Self {
        self.file.is_preview = true;
        self
    }

    pub(super) fn request(mut self, settings: &Settings) -> Result<Requested, Diagnostics> {
        let default = Path::new("Clusterfile");
        if self.file.file.is_none() && self.bundle.is_none() && default.is_file() {
            self.file.file = Some(default.to_owned());
        }
        let mut name = self.which.name();
        let (mut file, mut concealed, mut draws) = Default::default();
        let (loaded, bundled, bundle) = match &self.bundle {
            Some(path) => {
                let (file, images, bundle) = self.load_bundle(path, settings)?;
                (Some(file), Some(images), Some(bundle))
            }
            None if self.key.is_typed() => {
                crate::args::misuse("--key is the key of a --bundle; an SSH key is given with -i")
            }
            None => (self.file.load(settings, &self.which)?, None, None),
        };
        if let Some(((loaded, drawn), path)) = loaded.zip(self.file.file.or(self.bundle)) {
            loaded.not_applicable.map_or(Ok(()), Err)?;
            name = self.which.cluster.unwrap_or_else(|| loaded.cluster.name().clone());
            concealed = loaded.concealed;
            draws = drawn;
            file = Some((path.display().to_string(), loaded.cluster.spec));
        } else if self.prune {
            crate::args::misuse("--prune needs a Clusterfile to compare with");
        }
        let request = ApplyRequest {
            file,
            concealed,
            bundle,
            login: self.login.ssh(),
            env: self.env.request(),
            only: self.only,
            skip: self.skip,
            prune: self.prune,
            force: self.force,
            from_start: self.from_start,
        };
        Ok(Requested { name, request: Request::Apply(Box::new(request)), bundled, draws })
    }

    /// The same options, as `run` takes them. The request names no image yet.
    pub(super) fn for_run(
        self,
        hosts: &HostOptions,
        settings: &Settings,
    ) -> Result<(Which, RunRequest), Diagnostics> {
        let request = RunRequest {
            hosts: hosts.hosts(&settings.limits)?,
            login: self.login.ssh(),
            env: self.env.request(),
            configs: self.file.configs.load(&settings.limits)?,
            force: self.force,
            from_start: self.from_start,
            ..RunRequest::default()
        };
        Ok((self.which, request))
    }

    fn load_bundle(
        &self,
        path: &Path,
        settings: &Settings,
    ) -> Result<(Loaded, Transaction, AppliedBundle), Diagnostics> {
        bundle::refuse_shared_stdin(self.file.file.as_deref(), "--bundle", path);
        // A slip in a corrected file is found before the long read.
        let corrected =
            self.file.file.as_ref().map(|_| self.file.load(settings, &self.which)).transpose()?;
        let mut images = images::open_store(settings)?.begin()?;
        let (unpacked, applied) = bundle::unpack(path, &self.key, &mut images, settings)?;
        let (mut loaded, draws) = match corrected.flatten() {
            Some(corrected) => corrected,
            None => {
                let name = format!("{}/Clusterfile", path.display());
                let source = Source::decode(name, &unpacked.clusterfile)?;
                (self.file.load_alone(&source, &settings.limits)?, None)
            }
        };
        if loaded.cluster.spec.reference_to_secret().is_some() {
            let secrets = unpacked.inputs.secrets(&*settings.secrets()?)?;
            secrets.add_to_mask(&terminal::MASK);
            loaded.cluster.spec = secrets.reveal_in(loaded.cluster.spec)?;
            loaded.concealed.extend(&secrets);
        }
        unpacked.inputs.substitute(&mut loaded.cluster.spec)?.iter().for_each(terminal::report);
        Ok(((loaded, draws), images, applied))
    }
}
