//! Reads how an image is installed from sealos' labels and sealer's annotation.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, RelPath, did_you_mean};
use caulk_image::{App, AppKind, ClusterImage, ImageKind};

use super::config::ANY_PLATFORM_LABEL;
use super::{ImageConfig, Manifest, SealerApp, SealerExtension};

/// The labels for sealos' image type, which takes precedence over sealer's.
pub const TYPE_LABELS: [&str; 2] = ["sealos.io.type", "apps.sealos.io/type"];
const SEALOS_KINDS: [ImageKind; 3] = [ImageKind::Application, ImageKind::Patch, ImageKind::Rootfs];

pub(crate) fn describe(
    manifest: &Manifest,
    config: &ImageConfig,
) -> Result<ClusterImage, Diagnostic> {
    let sealer = SealerExtension::of(manifest, config)?.unwrap_or_default();
    let mut labels = sealer.labels;
    labels.extend(config.config.labels.clone());
    labels.retain(|key, _| key != SealerExtension::KEY && key != ANY_PLATFORM_LABEL);
    let kind = match sealos_kind(&labels)? {
        Some(kind) => kind,
        None if sealer.kind == SealerExtension::KUBE_INSTALLER => ImageKind::KubeInstaller,
        None => ImageKind::Application,
    };
    Ok(ClusterImage {
        kind,
        env: env(&config.config.env, sealer.env),
        entrypoint: config.config.entrypoint.clone(),
        cmd: config.config.cmd.clone(),
        labels,
        apps: sealer.applications.into_iter().map(app).collect::<Result<_, _>>()?,
        launch_cmds: sealer.launch.cmds,
        launch_apps: sealer.launch.app_names,
        is_sealers: kind == ImageKind::KubeInstaller || sealer.build_client.is_some(),
    })
}

fn sealos_kind(labels: &BTreeMap<String, String>) -> Result<Option<ImageKind>, Diagnostic> {
    let set = |key| Some((key, labels.get(key).filter(|value| !value.is_empty())?));
    let Some((key, value)) = TYPE_LABELS.into_iter().find_map(set) else {
        return Ok(None);
    };
    match SEALOS_KINDS.into_iter().find(|kind| kind.name() == value) {
        Some(kind) => Ok(Some(kind)),
        None => {
            Err(Diagnostic::error(format!("the label {key} is `{value}`, which is no image type"))
                .help(did_you_mean(value, SEALOS_KINDS.map(ImageKind::name))))
        }
    }
}

/// Lists each key once with its last value, since a repeated key would mean a list.
fn env(assignments: &[String], sealer: BTreeMap<String, String>) -> Vec<(String, String)> {
    let pairs = assignments.iter().filter_map(|assignment| assignment.split_once('='));
    let pairs = pairs.map(|(key, value)| (key.to_owned(), value.to_owned())).chain(sealer);
    let mut seen = BTreeSet::new();
    let mut env: Vec<_> = pairs.rev().filter(|(key, _)| seen.insert(key.clone())).collect();
    env.reverse();
    env
}

fn app(app: SealerApp) -> Result<App, Diagnostic> {
    let SealerApp { name, kind, files, env, cmds, .. } = app;
    if !App::is_valid_name(&name) {
        return Err(Diagnostic::error(format!("`{name}` cannot be the name of an app's folder")));
    }
    for file in &files {
        let outside = |error| Diagnostic::from(error).context(format!("the app `{name}`"));
        file.parse::<RelPath>().map_err(outside)?;
    }
    let kind = AppKind::ALL.into_iter().find(|known| known.name() == kind);
    Ok(App { name, kind, files, env: env.into_iter().collect(), cmds })
}
