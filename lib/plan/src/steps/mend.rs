//! Putting back files of an image that were changed on a host.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::App;
use caulk_spec::record::{InstalledApp, PlacedFile, StepKey, StepKind};
use serde_json::json;

use super::Target;
use super::progress::Fingerprints;
use crate::{Damage, Drift, Placement, Reason, RenderedFile, Task};

/// Puts back the changed files that `copy`, if one is planned, would leave as they are. No command
/// runs again for that.
pub(super) fn task(
    target: &Target<'_>,
    copy: Option<&mut Task>,
    drift: &mut Vec<Drift>,
) -> Result<Option<Task>, Diagnostic> {
    let id = target.entry.id();
    let Some(damage) = own_damage(target) else { return Ok(None) };
    let mut resend_pristine_files = damage.pristine;
    let parts = match copy.and_then(|task| task.placement.as_mut()) {
        Some(placement) => {
            placement.resend_pristine_files = std::mem::take(&mut resend_pristine_files);
            let is_hit = |folder: &&RelPath| {
                damage.work.iter().any(|path| is_in(path, folder) || is_in(folder, path))
            };
            placement.keep.iter().filter(is_hit).cloned().collect()
        }
        None if target.has_files() => damage.work.clone(),
        None => return Ok(None),
    };
    drift.push(Drift { host: target.host, image: id.to_owned(), damage });
    if parts.is_empty() && !resend_pristine_files {
        return Ok(None);
    }

    let mut files = Vec::new();
    for file in rendered_on(target) {
        if parts.iter().any(|part| is_in(&file.path, part)) {
            let bytes = target.inputs().catalog.placed(&file.digest)?;
            files.push(RenderedFile {
                path: file.path.clone(),
                mode: file.mode,
                bytes,
                is_secret: true,
            });
        }
    }
    let key = StepKey::of_image(StepKind::Mend, id, Some(target.host));
    let mut task = target.inputs().progress().task(
        key,
        target.host,
        Reason::Drifted,
        Fingerprints::of(&json!(null)),
    );
    task.placement = Some(Placement { resend_pristine_files, ..target.placement(parts, files) });
    Ok(Some(task))
}

/// Leaves out what commands have made in the folder, which is theirs to change.
fn own_damage(target: &Target<'_>) -> Option<Damage> {
    let found =
        target.inputs().observed.damage.get(&(target.host, target.entry.id().to_owned()))?;
    let rendered = rendered_on(target).map(|file| file.path.clone());
    let rendered: BTreeSet<RelPath> =
        rendered.flat_map(|path| std::iter::successors(Some(path), RelPath::parent)).collect();
    let is_own = |path: &&RelPath| {
        path.is_root() || target.image.entry(path).is_some() || rendered.contains(*path)
    };
    let unused = folders_of_idle_apps(target);
    let work = found.work.iter().filter(is_own).filter(|path| !unused.contains(path));
    Some(Damage { work: work.cloned().collect(), ..*found })
        .filter(|damage| *damage != Damage::default())
}

/// Deleting an app takes its folder, and launching it brings that back.
fn folders_of_idle_apps(target: &Target<'_>) -> Vec<RelPath> {
    let is_idle = |app: &&App| apps_on(target).all(|it| it.name != app.name);
    target.image.description.apps.iter().filter(is_idle).map(App::folder).collect()
}

fn apps_on<'a>(target: &Target<'a>) -> impl Iterator<Item = &'a InstalledApp> + use<'a> {
    let id = target.entry.id();
    let host = target.host;
    target.inputs().record.apps.iter().filter(move |app| app.image == id && app.host == host)
}

/// The files that were written over the image's own on that host.
fn rendered_on<'a>(target: &Target<'a>) -> impl Iterator<Item = &'a PlacedFile> + use<'a> {
    let copy = target.copy_key();
    let copied = target.inputs().record.success(&copy).into_iter().flat_map(|copy| &copy.files);
    copied.chain(apps_on(target).flat_map(|app| &app.files))
}

fn is_in(path: &RelPath, folder: &RelPath) -> bool {
    path.strip_prefix(folder).is_some()
}
