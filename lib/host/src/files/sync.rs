//! Keeps a host's pristine copy of an image equal to the image.

use std::io;

use caulk_image::{FileEntry, FileKind};

use super::archive::{Archive, with_path};
use super::changes::{Changes, check_tree, state_of};
use super::manifest::{self, Manifest, PathState};
use super::{Opener, Synced};
use crate::error::Result;
use crate::host::{Host, absolute};
use crate::shell::Script;

pub(super) const FUNCTIONS: &str =
    concat!(include_str!("../scripts/flush.sh"), include_str!("../scripts/sync.sh"));

/// Progress is recorded on the host after this many bytes, so that an interrupted transfer can
/// resume near where it stopped.
const CHECKPOINT_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transfer {
    /// Removes everything else from the folder.
    Replace,
    /// Like `Replace`, but leaves the sync to disk to [`Host::checkout`]. That syncs the working
    /// copy too, so the disk is waited for only once.
    Stage,
    /// Removes nothing.
    Add,
}

impl Host {
    /// Sends `entries` to `<folder>/pristine` in order. Every parent must precede its children.
    ///
    /// Only what `<folder>/manifest` lacks is sent. `progress` gets the bytes sent and their total.
    pub fn sync_tree(
        &mut self,
        folder: &str,
        entries: &[FileEntry],
        transfer: Transfer,
        open: &Opener<'_>,
        progress: &mut dyn FnMut(u64, u64),
    ) -> Result<Synced> {
        let entries = self.with_host_modes(entries);
        check_tree(&entries)?;
        let adds = transfer == Transfer::Add;
        let manifest = self.read_manifest(folder)?;

        let mut script = Script::new(format!("copy files to {folder}"), FUNCTIONS);
        script.call("begin_transfer", [folder]);
        let is_fresh = manifest.is_none();
        if is_fresh {
            let start = if adds { "forget_files" } else { "start_afresh" };
            script.call(start, [manifest::header()]);
        }
        let mut manifest = manifest.unwrap_or_default();
        let resumed = self.resume_files(folder, &mut manifest, &entries, open)?;
        let Changes { stale, removals, missing } = if adds {
            Changes::adding(&manifest, &entries)
        } else {
            Changes::between(&manifest, &entries)
        };
        if !is_fresh && stale.is_empty() && missing.is_empty() {
            return Ok(Synced::of(resumed.into_iter()));
        }
        let stale: String =
            stale.iter().map(|path| manifest::line(path, &PathState::Unknown)).collect();
        let removals: Vec<_> = removals.iter().map(|path| format!("pristine/{path}")).collect();
        script
            .call("disown_paths", [stale])
            .call_on_each("discard", &removals)
            .call("receive_tree", [""; 0]);
        if transfer != Transfer::Stage {
            script.call("flush", [folder]);
        }

        let mut sent: u64 = resumed.iter().sum();
        let total = Synced::of(missing.iter().filter_map(|entry| size(entry)).chain(resumed));
        self.send_archive(&script, |archive| {
            write_entries(archive, &missing, open, &mut |bytes| {
                sent += bytes;
                progress(sent, total.bytes);
            })?;
            let mut next = if adds { manifest.clone() } else { Manifest::new() };
            next.extend(entries.iter().map(|entry| (entry.path.clone(), state_of(entry))));
            let lines = next.iter().map(|(path, state)| manifest::line(path, state));
            let text = manifest::header() + &lines.collect::<String>();
            archive.bytes("manifest.next", 0o644, text.as_bytes())
        })?;
        Ok(total)
    }

    /// Returns `None` if the folder's pristine files cannot be trusted.
    pub(super) fn read_manifest(&mut self, folder: &str) -> Result<Option<Manifest>> {
        let mut script = Script::new(format!("read {folder}/manifest"), FUNCTIONS);
        let text = self.ask(script.call("print_manifest", [absolute(folder)?]))?;
        manifest::parse(&String::from_utf8_lossy(&text))
            .map_err(|error| error.context(format!("{folder}/manifest")))
    }

    /// The entries with the modes that they get on this host. A user other than root needs owner
    /// permissions to copy and replace them.
    pub(super) fn with_host_modes(&self, entries: &[FileEntry]) -> Vec<FileEntry> {
        let place = |entry: &FileEntry| {
            let rights = match entry.kind {
                _ if self.is_root => 0,
                FileKind::Folder => 0o700,
                _ => 0o400,
            };
            FileEntry { mode: entry.mode | rights, ..entry.clone() }
        };
        entries.iter().filter(|entry| !entry.path.is_root()).map(place).collect()
    }
}

fn size(entry: &FileEntry) -> Option<u64> {
    match entry.kind {
        FileKind::File { size, .. } => Some(size),
        _ => None,
    }
}

/// Writes the entries, interleaved with journal files that list first what will be sent and then
/// what has arrived.
fn write_entries(
    archive: &mut Archive<'_>,
    entries: &[&FileEntry],
    open: &Opener<'_>,
    progress: &mut dyn FnMut(u64),
) -> io::Result<()> {
    let mut pieces = 0;
    let mut note = |archive: &mut Archive<'_>, lines: String| {
        pieces += 1;
        archive.bytes(&format!("journal/{pieces:09}"), 0o644, lines.as_bytes())
    };
    let coming = entries.iter().map(|entry| match entry.kind {
        FileKind::Folder => manifest::line(&entry.path, &PathState::Folder(None)),
        _ => manifest::line(&entry.path, &PathState::Unknown),
    });
    note(archive, coming.collect())?;

    // Only regular files count as arrived, since tar creates links and sets folders' modes at its
    // end.
    let mut arrived = String::new();
    let mut unnoted = 0;
    for entry in entries {
        if let FileKind::File { size: CHECKPOINT_BYTES.., digest } = &entry.kind {
            arrived += &manifest::line(&entry.path, &PathState::Begun(digest.hex().to_owned()));
            note(archive, std::mem::take(&mut arrived))?;
        }
        write_entry(archive, entry, open, progress).map_err(with_path(&entry.path))?;
        if let Some(size) = size(entry) {
            arrived += &manifest::line(&entry.path, &state_of(entry));
            unnoted += size;
        }
        if unnoted >= CHECKPOINT_BYTES {
            note(archive, std::mem::take(&mut arrived))?;
            unnoted = 0;
        }
    }
    Ok(())
}

fn write_entry(
    archive: &mut Archive<'_>,
    entry: &FileEntry,
    open: &Opener<'_>,
    progress: &mut dyn FnMut(u64),
) -> io::Result<()> {
    let path = format!("pristine/{}", entry.path);
    match &entry.kind {
        FileKind::Folder => archive.folder(&path, entry.mode),
        FileKind::Link { target } => archive.link(&path, target),
        FileKind::File { size, .. } => {
            archive.file(&path, entry.mode, *size, open(&entry.path)?, progress)
        }
    }
}
