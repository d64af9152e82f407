//! Updates the working copy of an image, which is the folder in which its commands run.

use std::collections::BTreeMap;
use std::iter;

use caulk_base::RelPath;
use caulk_image::{Digest, FileEntry};

use super::archive::with_path;
use super::aside::{self, PreservedFile};
use super::encoding::Encoding;
use super::ledger::in_tree;
use super::manifest::{self, Manifest, PathState};
use super::refresh::{Refresh, Wanted};
use super::survey::FileStats;
use crate::error::Result;
use crate::host::Host;
use crate::shell::{PATHS_PER_CALL, Script};

const FUNCTIONS: &[&str] = &[
    include_str!("../scripts/flush.sh"),
    include_str!("../scripts/aside.sh"),
    include_str!("../scripts/checkout.sh"),
];

/// A file as it is written to a host. It has no `Debug`, since the bytes may hold secrets.
#[derive(Clone, PartialEq, Eq)]
pub struct RenderedFile {
    /// The path is relative to the image's root.
    pub path: RelPath,
    pub mode: u32,
    pub bytes: Vec<u8>,
}

/// What a working copy is to hold. All paths are relative to the image's root.
#[derive(Clone, Copy, Default)]
pub struct Checkout<'a> {
    /// The files that [`Host::sync_tree`] has sent to the pristine copy.
    pub entries: &'a [FileEntry],
    /// The paths to refresh. One that the image does not have becomes a folder.
    pub parts: &'a [RelPath],
    /// Paths that stay as they are, where they exist.
    pub keep: &'a [RelPath],
    /// Files that take the place of the image's, or are added to them.
    pub rendered: &'a [RenderedFile],
    /// The files that earlier runs have rendered, according to the record.
    pub rendered_before: &'a [(RelPath, Digest)],
}

impl Host {
    /// Updates `<folder>/work` to the image's files, and waits until they are synced to disk.
    ///
    /// It removes only files that are still as caulk placed them. Others stay, or are moved aside
    /// and reported if they are in the way. It never writes through a link or below a mount point.
    pub fn checkout(
        &mut self,
        folder: &str,
        checkout: &Checkout<'_>,
        report: &mut dyn FnMut(PreservedFile),
    ) -> Result<()> {
        let purpose = format!("prepare {folder}/work");
        let refused = |error: crate::HostError| error.context(format_args!("cannot {purpose}"));
        let wanted =
            Wanted::new(checkout, &self.with_host_modes(checkout.entries)).map_err(refused)?;
        let work = self.working_copy(folder, checkout.rendered_before)?;
        let stats = match work.exists {
            true => self.stat_paths(folder, "work", &wanted.paths_to_stat(&work))?,
            false => FileStats::new(),
        };
        let refresh = wanted.compare(&work, &stats, self.is_root).map_err(refused)?;
        for mount in &refresh.hiding_mounts {
            report(PreservedFile::MountPoint { path: format!("{folder}/work/{mount}") });
        }

        let mut script = Script::new(&purpose, FUNCTIONS);
        script.call("enter_image", [folder]).call("receive_rendered", [""; 0]);
        remove_outdated(&mut script, &refresh);
        // The ledger is written after old files are removed and before new ones are placed, so that
        // it lists whatever an interruption can leave behind.
        let placed = &work.ledger.placed;
        let is_whole = checkout.parts.iter().any(RelPath::is_root);
        let changes_much = refresh.entries.len() > placed.len() / 4;
        let ledger =
            if placed.is_empty() || (is_whole && (changes_much || !work.ledger.is_complete())) {
                script.call("replace_ledger", [""; 0]);
                whole_ledger(work.ledger.placed, &refresh.entries)
            } else {
                // A launch or a small change only appends its own lines. It starts with a newline,
                // since the ledger's last line may have been cut short.
                script.call("extend_ledger", [""; 0]);
                let lines = refresh.entries.iter().map(|(path, state)| manifest::line(path, state));
                iter::once("\n".to_owned()).chain(lines).collect()
            };
        place_missing(&mut script, &refresh);
        script.call("finish", [""; 0]);

        self.send_encoded_archive(
            &script,
            &Encoding::Plain,
            |archive| {
                for RenderedFile { path, mode, bytes } in &refresh.rendered {
                    archive
                        .bytes(&format!("rendered/{path}"), *mode, bytes)
                        .map_err(with_path(path))?;
                }
                archive.bytes("placed", 0o600, ledger.as_bytes())
            },
            &mut aside::listener(folder, |path, place| {
                report(PreservedFile::SetAside { path, place })
            }),
        )
    }
}

fn remove_outdated(script: &mut Script, refresh: &Refresh<'_>) {
    let in_work =
        |paths: &[RelPath]| -> Vec<_> { paths.iter().map(|it| in_tree("work", it)).collect() };
    let mut old_folders = in_work(&refresh.old_folders);
    old_folders.reverse();
    script
        .call_on_each("unlock", &in_work(&refresh.locked_folders))
        .call_on_each("remove_files", &in_work(&refresh.removals))
        .call_on_each("set_aside", &in_work(&refresh.edited_unwanted))
        .call_on_each("remove_folders", &old_folders);
    for (path, mode) in &refresh.new_modes {
        script.call("chmod", [format!("{mode:05o}"), in_tree("work", path)]);
    }
}

fn place_missing(script: &mut Script, refresh: &Refresh<'_>) {
    for (path, mode) in &refresh.new_folders {
        script.call("make_folder", [in_tree("work", path), format!("{mode:o}")]);
    }
    call_by_folder(script, "copy_in", refresh.copies.iter());
    call_by_folder(script, "render_in", refresh.rendered.iter().map(|file| &file.path));
}

/// Calls `function` with the files grouped by folder, so that one process handles many files.
fn call_by_folder<'a>(
    script: &mut Script,
    function: &'static str,
    paths: impl Iterator<Item = &'a RelPath>,
) {
    let mut folders: BTreeMap<String, Vec<&str>> = BTreeMap::new();
    for path in paths {
        let parent = in_tree("", &path.parent().unwrap_or_default());
        folders.entry(parent).or_default().push(path.file_name());
    }
    for (parent, names) in &folders {
        for names in names.chunks(PATHS_PER_CALL) {
            script.call(function, iter::once(parent.as_str()).chain(names.iter().copied()));
        }
    }
}

fn whole_ledger(mut placed: Manifest, entries: &[(RelPath, PathState)]) -> String {
    placed.extend(entries.iter().cloned());
    let lines = placed.iter().filter(|(_, state)| **state != PathState::Unknown);
    manifest::header() + &lines.map(|(path, state)| manifest::line(path, state)).collect::<String>()
}
