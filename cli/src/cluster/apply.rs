//! `caulk apply` and `upgrade`, and the options that `plan` shares with them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use caulk_base::{Diagnostic, Diagnostics, Source, Span};
use caulk_engine::{ApplyRequest, Cluster, Context, Request, RunRequest};
use caulk_oci::Transaction;
use caulk_registry::client::RemoteName;
use caulk_spec::record::AppliedBundle;
use caulk_spec::{ClusterName, Draws};
use clap::Args;

use super::missing::{as_typed, offer_to_pull};
use super::options::{
    DryRun, EnvOptions, Execution, FileOptions, HostOptions, IgnoredChecks, Loaded, Login, Which,
};
use super::rollback::OnFailure;
use super::run::{add_images, add_images_to_run};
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
    dry_run: DryRun,

    #[command(flatten)]
    execution: Execution,

    #[command(flatten)]
    on_failure: OnFailure,

    #[command(flatten)]
    ignored: IgnoredChecks,

    #[command(flatten)]
    wanted: Wanted,
}

/// Do as `run` or `apply` does, but only for a cluster that exists
#[derive(Args)]
#[command(after_help = "Examples:
  caulk upgrade kubernetes:1.34.3
  caulk upgrade -f Clusterfile")]
pub(crate) struct Upgrade {
    /// The new version of one of the cluster's images
    #[arg(value_name = "IMAGE|DIR|TAR", required_unless_present_any = ["file", "bundle"])]
    #[arg(conflicts_with_all = OF_A_FILE)]
    image: Option<String>,

    /// Launch only these apps; those already installed stay
    #[arg(long, value_delimiter = ',', value_name = "NAMES", conflicts_with_all = OF_A_FILE)]
    apps: Option<Vec<String>>,

    #[command(flatten)]
    apply: Apply,
}

/// The options that only a Clusterfile gives a meaning to.
pub(super) const OF_A_FILE: [&str; 10] = [
    "file",
    "environment",
    "values",
    "set",
    "state_values_set",
    "state_values_set_string",
    "bundle",
    "only",
    "skip",
    "prune",
];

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

    /// Replace a command that has succeeded, and say yes to removals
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
        self.run_if(settings, |cluster| Ok(cluster))
    }

    /// `admit` may refuse the cluster that the file turns out to be for.
    fn run_if(
        self,
        settings: &Settings,
        admit: fn(Cluster<'_>) -> Result<Cluster<'_>, Diagnostic>,
    ) -> Result<(), Diagnostics> {
        let force = self.wanted.force;
        let mut context = self.execution.kubeconfig.context(settings)?;
        let wanted = if self.dry_run.is_on() { self.wanted.for_preview() } else { self.wanted };
        let has_yes = (self.execution.yes || force) && !self.dry_run.is_on();
        let Requested { name, request, bundled, draws } =
            wanted.request(&context, has_yes, settings)?;
        if self.dry_run.is_on() {
            if let Some(images) = &bundled {
                context.store = images.preview()?;
            }
            let cluster = admit(super::open(&context, &name)?)?.ignoring(self.ignored.checks());
            return self.dry_run.change(cluster, request, &self.execution, force);
        }
        // A bundle is all that may be installed, since only its content was checked.
        let names = if bundled.is_some() { Vec::new() } else { names_in(&request) };
        bundled.map(Transaction::commit).transpose()?;
        let cluster = admit(super::lock(&context, &name)?)?.ignoring(self.ignored.checks());
        offer_to_pull(&names, &cluster, self.execution.yes, settings)?;
        self.on_failure.update(
            &context,
            cluster.with_draws(draws.as_deref()),
            request,
            &self.execution,
            force,
        )
    }
}

impl Upgrade {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let Some(image) = self.image else {
            return self.apply.run_if(settings, |cluster| cluster.recorded());
        };
        let Apply { dry_run, execution, on_failure, ignored, wanted } = self.apply;
        let (which, mut request) = wanted.for_run(&HostOptions::default(), settings)?;
        request.apps = self.apps;
        let force = request.force;
        let context = execution.kubeconfig.context(settings)?;
        let cluster = dry_run.open(&context, which.look_at(&context)?.name())?;
        let cluster = cluster.ignoring(ignored.checks());
        if dry_run.is_on() {
            add_images(&mut request, &[image], &cluster, execution.yes, settings)?;
            return dry_run.change(cluster, Request::Run(Box::new(request)), &execution, force);
        }
        add_images_to_run(&mut request, &[image], &cluster, execution.yes, settings)?;
        on_failure.update(&context, cluster, Request::Run(Box::new(request)), &execution, force)
    }
}

/// The images that a request's Clusterfile names.
fn names_in(request: &Request) -> Vec<RemoteName> {
    let Request::Apply(request) = request else { return Vec::new() };
    let names = request.file.iter().flat_map(|(_, spec)| &spec.image).map(|entry| &entry.name);
    names.map(|name| as_typed(name, name.span.as_ref().map_or("", Span::text))).collect()
}

impl Wanted {
    pub(super) fn for_preview(mut self) -> Self {
        self.file.is_preview = true;
        self
    }

    /// `has_yes` says whether the request will be carried out with no question.
    pub(super) fn request(
        mut self,
        context: &Context,
        has_yes: bool,
        settings: &Settings,
    ) -> Result<Requested, Diagnostics> {
        let default = Path::new("Clusterfile");
        if self.file.file.is_none() && self.bundle.is_none() && default.is_file() {
            self.file.file = Some(default.to_owned());
        }
        let name;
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
        } else {
            name = self.which.to_change(context, has_yes)?;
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
