//! Keeps a host's pristine copy of an image equal to the image.

use std::io;

use caulk_image::{FileEntry, FileKind};

use super::archive::{Archive, with_path};
use super::changes::{Changes, check_tree, state_of};
use super::encoding::Encoding;
use super::manifest::{self, Manifest, PathState};
use super::seed::Seed;
use super::{Opener, Synced, size_of};
use crate::error::Result;
use crate::host::{Host, absolute};
use crate::shell::Script;

pub(super) const FUNCTIONS: &[&str] =
    &[include_str!("../scripts/flush.sh"), include_str!("../scripts/sync.sh")];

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

/// Where the files' contents come from.
#[derive(Clone, Copy)]
struct Sources<'a, 'file> {
    open: &'a Opener<'file>,
    seed: Option<&'a Seed<'a>>,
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
        self.transfer_tree(folder, entries, transfer, Sources { open, seed: None }, progress)
    }

    /// Like [`Self::sync_tree`], but the host fetches those files that `seed` has. After a failure,
    /// `sync_tree` sends the rest.
    pub fn fetch_tree(
        &mut self,
        folder: &str,
        entries: &[FileEntry],
        transfer: Transfer,
        open: &Opener<'_>,
        seed: &Seed<'_>,
    ) -> Result<Synced> {
        let sources = Sources { open, seed: Some(seed) };
        self.transfer_tree(folder, entries, transfer, sources, &mut |_, _| ())
    }

    fn transfer_tree(
        &mut self,
        folder: &str,
        entries: &[FileEntry],
        transfer: Transfer,
        sources: Sources<'_, '_>,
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
        let Sources { open, seed } = sources;
        let from_here =
            entries.iter().filter(|it| seed.is_none_or(|seed| seed.offers(it).is_none()));
        let resumed = self.resume_files(folder, &mut manifest, from_here, open)?;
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
        let encoding =
            seed.map_or_else(|| self.encoding_for(&missing, entries.len(), open), Encoding::Seeded);
        script
            .call("disown_paths", [stale])
            .call_on_each("discard", &removals)
            .call("receive_tree", encoding.decoder());
        if transfer != Transfer::Stage {
            script.call("flush", [folder]);
        }

        let mut sent: u64 = resumed.iter().sum();
        let total = Synced::of(missing.iter().filter_map(|entry| size_of(entry)).chain(resumed));
        let fill = |archive: &mut Archive<'_>| {
            write_entries(archive, &missing, sources, &mut |bytes| {
                sent += bytes;
                progress(sent, total.bytes);
            })?;
            let mut next = if adds { manifest.clone() } else { Manifest::new() };
            next.extend(entries.iter().map(|entry| (entry.path.clone(), state_of(entry))));
            let lines = next.iter().map(|(path, state)| manifest::line(path, state));
            let text = manifest::header() + &lines.collect::<String>();
            archive.bytes("manifest.next", 0o644, text.as_bytes())
        };
        self.send_encoded_archive(&script, &encoding, fill, &mut |_, _| ())?;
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

/// Writes the entries, interleaved with journal files that list first what will be sent and then
/// what has arrived.
fn write_entries(
    archive: &mut Archive<'_>,
    entries: &[&FileEntry],
    sources: Sources<'_, '_>,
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
            // What came before differs between hosts, and the file's chunks must not.
            archive.start_chunk()?;
        }
        write_entry(archive, entry, sources, progress).map_err(with_path(&entry.path))?;
        if let Some(size) = size_of(entry) {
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
    Sources { open, seed }: Sources<'_, '_>,
    progress: &mut dyn FnMut(u64),
) -> io::Result<()> {
    let path = format!("pristine/{}", entry.path);
    match &entry.kind {
        FileKind::Folder => archive.folder(&path, entry.mode),
        FileKind::Link { target } => archive.link(&path, target),
        FileKind::File { size, .. } => match seed.and_then(|seed| seed.offers(entry)) {
            Some(file) => archive.reference(&path, entry.mode, file),
            None => archive.file(&path, entry.mode, *size, open(&entry.path)?, progress),
        },
    }
}
