//! `caulk run`.

use caulk_base::Diagnostics;
use caulk_engine::{Cluster, ImageArgument, Request, RunImage, RunRequest};
use caulk_registry::client::RemoteName;
use caulk_spec::Ssh;
use clap::Args;

use super::missing::{as_typed, offer_to_pull};
use super::options::{
    CommandOptions, ConfigFiles, DryRun, EnvOptions, Execution, HostOptions, IgnoredChecks, Login,
    Which,
};
use super::rollback::OnFailure;
use crate::images::{build_folder, load_archive};
use crate::settings::Settings;

/// Run images, each with the env and command that it remembers
///
/// With no hosts named or recorded, the cluster is this machine. A run that was left unfinished
/// resumes at the line where it stopped. An image that the store lacks is pulled after a yes.
#[derive(Args)]
#[command(after_help = "Examples:
  caulk run shop:2.1 --masters 192.0.2.2 -u ops -e REGION=eu
  caulk run shop:2.2                       # an upgrade, which keeps REGION
  caulk run ./shop --once DEBUG=1 -- ./install --region '$(REGION)'")]
pub(crate) struct Run {
    /// Images, folders that hold a Kubefile, or archives
    #[arg(required = true, value_name = "IMAGE|DIR|TAR")]
    images: Vec<String>,

    #[command(flatten)]
    which: Which,

    /// Give the entry an id of its own, to install one image twice
    #[arg(long)]
    id: Option<String>,

    #[command(flatten)]
    command: CommandOptions,

    /// Launch only these apps; those already installed stay
    #[arg(long, value_delimiter = ',', value_name = "NAMES")]
    apps: Option<Vec<String>>,

    #[command(flatten)]
    configs: ConfigFiles,

    /// Replace a command that has succeeded, and say yes to removals
    #[arg(short, long)]
    force: bool,

    /// Serve no container images to an existing cluster, which reaches them by their own names
    #[arg(long)]
    direct_pulls: bool,

    /// Start an unfinished run again from its first line
    #[arg(long)]
    from_start: bool,

    /// With no hosts the cluster is this machine anyway, so sealos' flag changes nothing
    #[arg(long, hide = true)]
    single: bool,

    #[command(flatten)]
    dry_run: DryRun,

    #[command(flatten)]
    execution: Execution,

    #[command(flatten)]
    on_failure: OnFailure,

    #[command(flatten)]
    ignored: IgnoredChecks,

    #[command(flatten)]
    env: EnvOptions,

    #[command(flatten)]
    hosts: HostOptions,

    #[command(flatten)]
    login: Login,
}

impl Run {
    pub(super) fn run(self, settings: &Settings) -> Result<(), Diagnostics> {
        let mut request = RunRequest {
            images: Vec::new(),
            hosts: self.hosts.hosts(&settings.limits)?,
            login: self.login.ssh(),
            env: self.env.request(),
            command: self.command.command(),
            apps: self
                .apps
                .map(|names| names.into_iter().filter(|name| !name.is_empty()).collect()),
            configs: self.configs.load(&settings.limits)?,
            force: self.force,
            pulls_directly: self.direct_pulls,
            from_start: self.from_start,
        };
        let context = self.execution.kubeconfig.context(settings)?;
        let Self { dry_run, execution, force, .. } = self;
        let name = match request.hosts.is_empty() {
            true => self.which.to_run_on(&context, dry_run.is_on(), execution.yes || force)?,
            false => self.which.name(),
        };
        let cluster = dry_run.open(&context, &name)?.ignoring(self.ignored.checks());
        if dry_run.is_on() {
            add_images(&mut request, &self.images, &cluster, execution.yes, settings)?;
        } else {
            add_images_to_run(&mut request, &self.images, &cluster, execution.yes, settings)?;
        }
        match (self.id, request.images.as_mut_slice()) {
            (None, _) => {}
            (id, [only]) => only.id = id,
            _ => crate::args::misuse("--id goes with one image"),
        }
        let request = Request::Run(Box::new(request));
        if dry_run.is_on() {
            return dry_run.change(cluster, request, &execution, force);
        }
        self.on_failure.update(&context, cluster, request, &execution, force)
    }
}

/// As [`add_images`], with the offer to pull those that are missing.
pub(super) fn add_images_to_run(
    request: &mut RunRequest,
    words: &[String],
    cluster: &Cluster<'_>,
    has_yes: bool,
    settings: &Settings,
) -> Result<(), Diagnostics> {
    let names = add_images(request, words, cluster, has_yes, settings)?;
    Ok(offer_to_pull(&names, cluster, has_yes, settings)?)
}

/// Adds the images that `words` stand for, and returns their names.
pub(super) fn add_images(
    request: &mut RunRequest,
    words: &[String],
    cluster: &Cluster<'_>,
    has_yes: bool,
    settings: &Settings,
) -> Result<Vec<RemoteName>, Diagnostics> {
    let mut names = Vec::new();
    for word in words {
        let argument = ImageArgument::classify(word, cluster)?;
        let images = bring(argument, &request.login, has_yes, settings)?;
        names.extend(images.iter().map(|image| as_typed(&image.name, word)));
        // `--image-env` may name an image by the very word that `run` was given.
        if let [only] = images.as_slice() {
            let named = request.env.of_images.iter_mut().filter(|(name, _)| name == word);
            named.for_each(|(name, _)| {
                *name = only.id.clone().unwrap_or_else(|| only.name.to_string())
            });
        }
        request.images.extend(images);
    }
    Ok(names)
}

/// Puts a folder or an archive into the store.
fn bring(
    argument: ImageArgument,
    login: &Ssh,
    has_yes: bool,
    settings: &Settings,
) -> Result<Vec<RunImage>, Diagnostics> {
    let names = match argument {
        ImageArgument::Stored(image) => return Ok(vec![image]),
        ImageArgument::Folder(folder, name) => {
            build_folder(settings, &folder, &name, login, has_yes).map(|_| vec![name])?
        }
        ImageArgument::Archive(file) => load_archive(settings, &file)?,
    };
    Ok(names.into_iter().map(|name| RunImage { name, id: None }).collect())
}
