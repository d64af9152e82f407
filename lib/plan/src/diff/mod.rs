//! Diffs of the files that a step changes, with secrets masked.

mod derived;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use caulk_base::{Diagnostic, Limit, RelPath};
use caulk_image::FileKind;
use caulk_secrets::Mask;
use caulk_spec::Env;
use caulk_spec::mask::{HIDDEN, is_sensitive};
use caulk_spec::record::{PlacedFile, StepKind};
use similar::{ChangeTag, DiffTag, TextDiff};

use crate::files::arguments_of;
use crate::{Image, Inputs, Task};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileDiff {
    /// The path is relative to the app's folder, or else to the image's root.
    pub path: RelPath,
    /// Hunks in the unified format, with secrets masked.
    pub diff: String,
}

/// Compares a task's files with those last sent to the host or, the first time, with the image's
/// own. The sensitive variables that the files may have been rendered with are added to `mask`.
pub fn file_diffs(
    inputs: &Inputs<'_>,
    task: &Task,
    mask: &Mask,
) -> Result<Vec<FileDiff>, Diagnostic> {
    let record = inputs.record;
    let catalog = inputs.catalog;
    let is_new = !matches!(task.key.kind, StepKind::Delete | StepKind::Mend);
    let placement = task.placement.as_ref().filter(|_| is_new);
    let Some((placement, part)) = placement.and_then(|it| Some((it, it.parts.first()?))) else {
        return Ok(Vec::new());
    };
    let platform = record.hosts.get(&task.host()).and_then(|host| host.platform.as_ref());
    let image = catalog.image(&placement.image, platform)?;
    let installed = task.app.as_ref().and_then(|app| record.installed(&app.image, &app.name));
    let (old_image, old_files): (Arc<Image>, &[PlacedFile]) = match installed {
        Some(app) => {
            (catalog.image(&app.digest, platform).unwrap_or_else(|_| image.clone()), &app.files)
        }
        None => (image.clone(), record.success(&task.key).map_or(&[], |success| &success.files)),
    };
    let old_files: BTreeMap<&RelPath, &PlacedFile> =
        old_files.iter().map(|file| (&file.path, file)).collect();
    let new_files: BTreeMap<&RelPath, _> =
        placement.files.iter().map(|file| (&file.path, file)).collect();

    let mut paths: BTreeSet<&RelPath> = old_files.keys().chain(new_files.keys()).copied().collect();
    if installed.is_some() {
        let entries = old_image.below(part).chain(image.below(part));
        let files = entries
            .filter(|entry| matches!(entry.kind, FileKind::File { .. }))
            .map(|entry| &entry.path);
        paths.extend(files.filter(|path| old_image.entry(path) != image.entry(path)));
    }
    // caulk's own files for undoing a rootfs are left out, since every line would be masked.
    paths.retain(|path| !path.as_str().starts_with(".caulk/"));

    let mut envs = envs_in_play(inputs, task, &image);
    envs.extend(installed.map(|app| app.env.clone()));
    for (key, items) in envs.iter().flat_map(Env::iter) {
        for item in items {
            if is_sensitive(key) { mask.add(item) } else { mask.add_variable(key, item) }
        }
    }
    for file in placement.files.iter().filter(|file| !file.is_secret) {
        let env = env_of_file(inputs, task, &image, file.path.strip_prefix(part).as_ref());
        let text = String::from_utf8_lossy(&file.bytes);
        derived::add_to_mask(mask, (&file.path, &text), &image, &env, inputs.limits);
    }
    let limit = inputs.limits.file_bytes;
    let mut diffs = Vec::new();
    for path in paths {
        let old = old_files.get(path).map_or_else(
            || original(&old_image, path, limit),
            |file| catalog.placed(&file.digest).ok(),
        );
        let new = new_files
            .get(path)
            .map_or_else(|| original(&image, path, limit), |file| Some(file.bytes.clone()));
        let is_secret = new_files.get(path).is_some_and(|file| file.is_secret);
        // A file that is no longer rendered is masked whole, since its inputs are no longer known.
        let was_secret =
            is_secret || (old_files.contains_key(path) && !new_files.contains_key(path));
        let secret_lines = old_files.get(path).map_or(&[][..], |file| &file.secret_lines);
        let diff = match (old, new) {
            (Some(old), Some(new)) if old == new => continue,
            (Some(old), Some(new)) => {
                hunks(path, [(&old, was_secret), (&new, is_secret)], secret_lines, mask)
            }
            _ => "the file changes, and is too large to compare\n".to_owned(),
        };
        diffs
            .push(FileDiff { path: path.strip_prefix(part).unwrap_or_else(|| path.clone()), diff });
    }
    Ok(diffs)
}

/// All the variables that the task's files may have been rendered with.
fn envs_in_play(inputs: &Inputs<'_>, task: &Task, image: &Image) -> Vec<Env> {
    let spec = &inputs.record.spec;
    let description = &image.description;
    let mut envs = vec![spec.env.clone(), inputs.goal.once.clone()];
    envs.push(Env::from(description.env.as_slice()));
    envs.extend(description.apps.iter().map(|app| Env::from(app.env.as_slice())));
    envs.extend(spec.image.iter().map(|entry| entry.env.clone()));
    envs.extend(inputs.record.host_spec(task.host()).map(|host| host.env.clone()));
    for app in &spec.apps {
        envs.push(app.env.clone());
        envs.extend(app.launch.shell.iter().map(|shell| shell.envs.clone()));
        envs.extend(app.app_files.iter().filter_map(|file| arguments_of(file).ok()));
    }
    envs
}

/// The env of the template that gives the file at `path`, without Kubernetes' built-in variables.
fn env_of_file(inputs: &Inputs<'_>, task: &Task, image: &Image, path: Option<&RelPath>) -> Env {
    let spec = &inputs.record.spec;
    let entry = task.key.image.as_ref().and_then(|id| spec.entry(id)).map(|entry| &entry.env);
    let host = inputs.record.host_spec(task.host()).map(|host| &host.env);
    let of_image = Env::from(image.description.env.as_slice());
    let layers = [&of_image, &spec.env].into_iter().chain(entry).chain(host);
    let mut env = Env::layered(layers.chain([&inputs.goal.once, &task.env]));
    let files = task.key.app.iter().filter_map(|app| spec.app(app)).flat_map(|app| &app.app_files);
    let own = files.filter(|file| Some(&**file.file_path) == path);
    own.filter_map(|file| arguments_of(file).ok()).for_each(|arguments| env.overlay(&arguments));
    env
}

/// Reads a file of the image. A missing file is empty, and one that cannot be read gives `None`.
fn original(image: &Image, path: &RelPath, limit: Limit) -> Option<Vec<u8>> {
    image.read(path, limit).ok().map(Option::unwrap_or_default)
}

/// Compares the real lines and prints the masked ones, so that a changed secret shows as a change.
/// The flag of each side says whether the whole file is secret.
fn hunks(
    path: &RelPath,
    sides: [(&[u8], bool); 2],
    old_secret_lines: &[Range<usize>],
    mask: &Mask,
) -> String {
    let [(old, was_secret), (new, is_secret)] = sides;
    let (Ok(old_text), Ok(new_text)) = (str::from_utf8(old), str::from_utf8(new)) else {
        return format!("binary data, from {} to {} bytes\n", old.len(), new.len());
    };
    let [old, new] =
        [old_text, new_text].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
    let shown = |text: &str, is_secret| match is_secret {
        true => vec![HIDDEN.to_owned(); text.lines().count()],
        false => mask.document(path.file_name(), text),
    };
    let mut shown_old = shown(old_text, was_secret);
    let shown_new = shown(new_text, is_secret);
    for lines in old_secret_lines {
        shown_old.get_mut(lines.clone()).unwrap_or_default().fill(HIDDEN.to_owned());
    }
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_slices(&old, &new);
    // A line that a secret replaces may hold the previous secret, which the mask no longer knows.
    for change in diff.ops().iter().filter(|change| change.tag() == DiffTag::Replace) {
        if mask.finds(&new[change.new_range()].concat()) {
            shown_old[change.old_range()].fill(HIDDEN.to_owned());
        }
    }
    let mut text = String::new();
    for hunk in diff.unified_diff().iter_hunks() {
        text += &format!("{}\n", hunk.header());
        for change in hunk.iter_changes() {
            let line = match change.tag() {
                ChangeTag::Delete => change.old_index().map(|index| &shown_old[index]),
                ChangeTag::Insert | ChangeTag::Equal => {
                    change.new_index().map(|index| &shown_new[index])
                }
            };
            text += &format!("{}{}\n", change.tag(), line.map_or("", String::as_str));
        }
    }
    text
}
