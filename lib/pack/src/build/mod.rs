//! Turns a build folder into an image. The same files and options give the same digest.

mod apps;
mod binaries;
mod builder;
mod commands;
mod containers;
mod content;
mod context;
mod copy;
mod downloads;
mod helmfiles;
mod layer;
mod patterns;
mod sources;
mod stage;
mod variables;

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use caulk_base::{Diagnostic, Diagnostics, Source};
use caulk_image::{Digest, Platform, Reference};
use caulk_oci::{Index, Store, Transaction, media_type};

use self::builder::{Builder, PlatformImage};
use self::containers::{Containers, Exclusions};
pub use self::containers::{FoundImage, carrier, launches};
use self::context::Context;
use self::downloads::Downloads;
use self::variables::VariableUsage;
use crate::credentials::{Findings, Search};
use crate::kubefile::Kubefile;
use crate::{Forbidden, Remote};

/// The names are in the order in which sealos looks for them.
const KUBEFILE_NAMES: [&str; 4] = ["Sealfile", "Kubefile", "Dockerfile", "Containerfile"];

#[derive(Clone, Default)]
pub struct BuildOptions {
    pub folder: PathBuf,
    /// With `None`, the Kubefile is looked for in the folder.
    pub kubefile: Option<PathBuf>,
    pub ignore_file: Option<PathBuf>,
    /// Folders that are never copied, even if they lie in the build folder.
    pub private_folders: Vec<PathBuf>,
    pub forbidden: Forbidden,
    /// With none, the image is for this machine, or for any if nothing ties it to one.
    pub platforms: Vec<Platform>,
    pub build_args: BTreeMap<String, String>,
    pub labels: Vec<(String, String)>,
    pub env: Vec<(String, String)>,
    /// The stage to build, instead of the last.
    pub target: Option<String>,
    /// sealer's image type.
    pub installer: Option<String>,
    /// The names that the image is to get.
    pub names: Vec<Reference>,
    /// Whether to skip the search for container images.
    pub skips_containers: bool,
    /// The version of Kubernetes that charts are rendered for, to find their container images.
    pub kube_version: Option<String>,
}

#[derive(Debug)]
pub struct Built {
    pub digest: Digest,
    /// The container images that this build found, without those of its base.
    pub containers: Vec<FoundImage>,
    pub warnings: Vec<Diagnostic>,
}

/// Stages the image in `transaction`, taking bases from `store`. The caller names it and commits.
pub fn build(
    store: &Store,
    transaction: &Transaction,
    remote: Remote<'_>,
    options: &BuildOptions,
) -> Result<Built, Diagnostics> {
    let limits = store.blobs().limits();
    let path = find_kubefile(options)?;
    let kubefile = Kubefile::parse(&Source::read(&path, limits.file_bytes)?)?;
    let context = Context::open(options, &path, limits)?;
    let usage = VariableUsage::new(limits.file_bytes);
    let downloads = Downloads::new(remote, transaction);
    let exclusions = Exclusions::read(&context.ignoring_nothing(), limits)?;
    let mut needed = Containers::new(store, transaction, remote, options, exclusions.clone());

    let mut platforms: Vec<Option<&Platform>> = options.platforms.iter().map(Some).collect();
    platforms.sort();
    platforms.dedup();
    platforms.extend(platforms.is_empty().then_some(None));
    let mut manifests = Vec::new();
    let mut containers = Vec::new();
    let mut skipped_layers = BTreeSet::new();
    for platform in platforms {
        let inputs = builder::Inputs {
            store,
            transaction,
            options,
            kubefile: &kubefile,
            context: &context,
            usage: &usage,
            remote,
            downloads: &downloads,
            exclusions: &exclusions,
        };
        let PlatformImage { manifest, inherited, base_layers, copied } =
            Builder::new(inputs, platform)?.build()?;
        if let Some(fields) = manifest.platform.as_ref().filter(|_| !options.skips_containers) {
            needed.search(&context, copied, &fields.platform())?;
        }
        skipped_layers.extend(base_layers);
        manifests.push(manifest);
        containers.extend(inherited);
    }
    let image = match &manifests[..] {
        [only] => only.digest.clone(),
        _ => transaction.put_json(media_type::INDEX, &Index::new(manifests))?.digest,
    };
    // Reading the image back finds a wrong label now, and not when the image is run.
    let built =
        transaction.blobs().images(&image).map_err(|error| error.context(path.display()))?;
    let search = Search::new(&options.forbidden)?;
    let mut findings = Findings::default();
    for own in &built {
        findings.extend(search.image(
            transaction.blobs(),
            own,
            |it| !skipped_layers.contains(it),
            "",
        )?);
        skipped_layers.extend(own.document.layers.iter().map(|layer| layer.digest.clone()));
    }
    let mut exposed = Diagnostics::default();
    exposed.extend(findings.into_diagnostics("image"));
    let exposed = exposed.into_result()?;
    let (found, remarks) = needed.gather()?;
    containers.retain(|inherited| found.iter().all(|own| own.image.name != inherited.name));
    containers.extend(found.iter().map(|own| own.image.clone()));
    let digest = transaction.attach(&image, &containers)?;
    let warnings = usage.into_warnings(&options.build_args).into_iter().chain(remarks);
    Ok(Built { digest, containers: found, warnings: warnings.chain(exposed).collect() })
}

fn find_kubefile(options: &BuildOptions) -> Result<PathBuf, Diagnostic> {
    let folder = &options.folder;
    if !folder.is_dir() {
        return Err(Diagnostic::error(format!("{} is not a folder", folder.display()))
            .help("name the folder that holds the Kubefile and its files"));
    }
    let in_folder = |name: &Path| Some(folder.join(name)).filter(|path| path.is_file());
    match &options.kubefile {
        Some(path) if path.exists() => Ok(path.clone()),
        Some(path) => Ok(in_folder(path).unwrap_or_else(|| path.clone())),
        None => KUBEFILE_NAMES.iter().find_map(|name| in_folder(name.as_ref())).ok_or_else(|| {
            Diagnostic::error(format!("{} holds no Kubefile", folder.display()))
                .help(format!("name it one of {}, or give it with -f", KUBEFILE_NAMES.join(", ")))
        }),
    }
}
