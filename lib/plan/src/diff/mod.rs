//! How a step changes each file, fit to be shown.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use caulk_base::{Diagnostic, Limit, RelPath};
use caulk_image::{Digest, FileKind};
use caulk_secrets::Mask;
use caulk_spec::Env;
use caulk_spec::mask::{HIDDEN, is_sensitive};
use caulk_spec::record::{PlacedFile, StepKind};
use similar::{ChangeTag, DiffTag, TextDiff};

use crate::files::arguments_of;
use crate::{Image, Inputs, Task};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileDiff {
    /// From the app's folder, or else from the image's root.
    pub path: RelPath,
    /// Hunks in the unified format, with secrets masked.
    pub diff: String,
}

/// Compares with what was last placed, or the first time, with the image's own files.
/// `mask` is also told the sensitive variables that the files may have been rendered with.
pub fn file_diffs(
    inputs: &Inputs<'_>,
    task: &Task,
    mask: &Mask,
) -> Result<Vec<FileDiff>, Diagnostic> {
    let (record, catalog) = (inputs.record, inputs.catalog);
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
    let old_files: BTreeMap<&RelPath, &Digest> =
        old_files.iter().map(|file| (&file.path, &file.digest)).collect();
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
    // caulk's own notes for undoing a rootfs would only be shown as rows of stars.
    paths.retain(|path| !path.as_str().starts_with(".caulk/"));

    let mut envs = envs_in_play(inputs, task, &image);
    envs.extend(installed.map(|app| app.env.clone()));
    for (key, items) in envs.iter().flat_map(Env::iter) {
        for item in items {
            if is_sensitive(key) { mask.add(item) } else { mask.add_variable(key, item) }
        }
    }
    let limit = inputs.limits.file_bytes;
    let mut diffs = Vec::new();
    for path in paths {
        let old = old_files.get(path).map_or_else(
            || original(&old_image, path, limit),
            |digest| catalog.placed(digest).ok(),
        );
        let new = new_files
            .get(path)
            .map_or_else(|| original(&image, path, limit), |file| Some(file.bytes.clone()));
        let is_secret = new_files.get(path).is_some_and(|file| file.is_secret);
        // What a file was rendered from last time is not known once nothing renders it.
        let was_secret =
            is_secret || (old_files.contains_key(path) && !new_files.contains_key(path));
        let diff = match (old, new) {
            (Some(old), Some(new)) if old == new => continue,
            (Some(old), Some(new)) => hunks(path, [(&old, was_secret), (&new, is_secret)], mask),
            _ => "the file changes, and is too large to compare\n".to_owned(),
        };
        diffs
            .push(FileDiff { path: path.strip_prefix(part).unwrap_or_else(|| path.clone()), diff });
    }
    Ok(diffs)
}

/// All the variables that the task's files may have been rendered with.
fn envs_in_play(inputs: &Inputs<'_>, task: &Task, image: &Image) -> Vec<Env> {
    let (spec, description) = (&inputs.record.spec, &image.description);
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

/// A file that is not there is empty.
fn original(image: &Image, path: &RelPath, limit: Limit) -> Option<Vec<u8>> {
    image.read(path, limit).ok().map(Option::unwrap_or_default)
}

/// The real lines are compared and the masked ones shown, so a changed secret is seen to change.
/// The old and the new bytes each come with whether they are wholly secret.
fn hunks(path: &RelPath, sides: [(&[u8], bool); 2], mask: &Mask) -> String {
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
    let (mut shown_old, shown_new) = (shown(old_text, was_secret), shown(new_text, is_secret));
    let diff = TextDiff::configure().timeout(Duration::from_secs(2)).diff_slices(&old, &new);
    // A line that gives way to a secret may hold the one before it, whose value is no longer known.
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
