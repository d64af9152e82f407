//! Gives each app that is a helmfile its charts and remote files, so that it launches offline.

use std::io;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use caulk_base::Diagnostic;
use caulk_helmfile::Options;
use caulk_helmfile::run::app::{self, OWN_FOLDER};
use caulk_image::{App, AppKind};
use caulk_oci::SealerApp;
use caulk_oci::files::NodeKind;

use super::builder::Inputs;
use super::containers::{KUBE_VERSION, SearchFiles};
use super::content::{Content, Node, Place};
use super::copy;
use super::stage::Stage;

/// Collects what each helmfile app needs. In `copied`, the app's files are replaced by the
/// manifests that its releases render.
pub(super) fn collect(
    stage: &mut Stage,
    copied: &mut SearchFiles,
    inputs: Inputs<'_>,
) -> Result<(), Diagnostic> {
    let apps = stage.sealer.iter().flat_map(|sealer| &sealer.applications);
    let apps = Vec::from_iter(apps.filter(|app| app.kind == AppKind::Helmfile.name()).cloned());
    for app in apps {
        let collected = of_app(&app, stage, copied, inputs);
        collected.map_err(|error| error.context(format_args!("app {}", app.name)))?;
    }
    Ok(())
}

fn of_app(
    app: &SealerApp,
    stage: &mut Stage,
    copied: &mut SearchFiles,
    inputs: Inputs<'_>,
) -> Result<(), Diagnostic> {
    let folder = App { name: app.name.clone(), ..App::default() }.folder();
    let prefix = format!("{folder}/");
    // An app that comes unchanged from the base image already has all that it needs.
    if copied.extract_if(.., |path, _| path.starts_with(&prefix)).count() == 0 {
        return Ok(());
    }
    let root = inputs.transaction.scratch_path();
    let files = stage.searched(&folder)?;
    let own = files.iter().filter_map(|(path, it)| Some((path.strip_prefix(&prefix)?, it)));
    let own: Vec<_> = own.filter(|(path, _)| !Path::new(path).starts_with(OWN_FOLDER)).collect();
    own.iter()
        .try_for_each(|(path, it)| it.copy_to(&root.join(path)))
        .map_err(Diagnostic::from_io)?;

    let variables = stage.arguments.iter().chain(&stage.env).chain(&app.env);
    let registries = inputs.remote.registries;
    let options = inputs.options;
    let helmfile = Options {
        folder: root.clone(),
        env: variables.map(|(key, value)| (key.clone(), value.clone())).collect(),
        limits: registries.limits,
        http: registries.http.clone(),
        ..Options::default()
    };
    let version = options.kube_version.as_deref().unwrap_or(KUBE_VERSION);
    let collection = app::collect(helmfile, (!options.skips_containers).then_some(version))?;
    for warning in collection.warnings {
        inputs.usage.warn(warning.context(format_args!("app {}", app.name)), None);
    }

    let mut added = Vec::new();
    for file in files_below(&root).map_err(Diagnostic::from_io)? {
        let inner = file.strip_prefix(&root).unwrap_or(&file).to_string_lossy().into_owned();
        // Lock files are left out: helm writes the time into them, and a build must be
        // reproducible.
        let is_lock =
            file.extension().is_some_and(|it| it == "lock") && !inner.starts_with(OWN_FOLDER);
        if !is_lock
            && (inner.starts_with(OWN_FOLDER) || !files.contains_key(&(prefix.clone() + &inner)))
        {
            added.push((folder.join(&inner.parse()?), on_disk(file).map_err(Diagnostic::from_io)?));
        }
    }
    copy::add_layer(stage, added)?;
    for (number, (release, manifests)) in collection.manifests.into_iter().enumerate() {
        let size = manifests.len() as u64;
        let file = inputs.transaction.scratch_path();
        fs_err::write(&file, manifests).map_err(Diagnostic::from_io)?;
        let name = format!("{prefix}release {release} (rendering {}).yaml", number + 1);
        copied.insert(name, Content { size, place: Place::Disk(file) });
    }
    Ok(())
}

pub(super) fn on_disk(file: PathBuf) -> io::Result<Node> {
    let metadata = fs_err::metadata(&file)?;
    let mode = if metadata.permissions().mode() & 0o100 == 0 { 0o644 } else { 0o755 };
    Ok(Node {
        mode,
        kind: NodeKind::File(Content { size: metadata.len(), place: Place::Disk(file) }),
    })
}

pub(super) fn files_below(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs_err::read_dir(folder)? {
        let path = entry?.path();
        files.extend(if path.is_dir() { files_below(&path)? } else { vec![path] });
    }
    Ok(files)
}
