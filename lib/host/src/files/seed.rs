//! Transfers in which a host fetches the files from a seed, which is a master at its own site.
//!
//! The host gets the usual tar stream, with a reference in place of each such file. Its own caulk
//! puts the files in before tar reads the stream, so these transfers resume as any other does.

use std::cell::Cell;
use std::collections::HashSet;
use std::io::{self, BufRead, BufWriter, Write};
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::Duration;

use caulk_image::{Digest, FileEntry, FileKind};
use tar::EntryType;

use super::archive::{BUFFER_BYTES, REFERENCE};
use super::changes::Changes;
use super::manifest::PathState;
use crate::error::Result;
use crate::host::Host;
use crate::shell::{Script, Stream};

/// A smaller file costs the link less than the request for it costs the host.
const SMALLEST_FETCHED: u64 = 4 << 10;
const BLOCK_BYTES: u64 = 512;

const HEARTBEAT: Duration = Duration::from_secs(2);
const STARTING_HEARTBEAT: Duration = Duration::from_millis(10);

/// How a host reaches a seed.
pub struct Seed<'a> {
    /// The path of caulk on the host.
    pub caulk: &'a str,
    /// The first line of the input of `caulk node fetch`. It may hold secrets.
    pub access: &'a str,
    /// The files that the seed has.
    pub digests: &'a HashSet<Digest>,
}

impl Seed<'_> {
    /// The entry's digest and size, if it is a file that a host would fetch from a seed that has it.
    pub fn fetchable(entry: &FileEntry) -> Option<(&Digest, u64)> {
        match &entry.kind {
            FileKind::File { size: size @ SMALLEST_FETCHED.., digest } => Some((digest, *size)),
            _ => None,
        }
    }

    /// Like [`Self::fetchable`], but only if this seed has the file.
    pub fn offers<'e>(&self, entry: &'e FileEntry) -> Option<(&'e Digest, u64)> {
        Self::fetchable(entry).filter(|(digest, _)| self.digests.contains(digest))
    }
}

impl Host {
    /// Those of the entries that `<folder>/pristine` does not have.
    pub fn lacking(&mut self, folder: &str, entries: &[FileEntry]) -> Result<Vec<FileEntry>> {
        let manifest = self.read_manifest(folder)?.unwrap_or_default();
        let entries = self.with_host_modes(entries);
        Ok(Changes::adding(&manifest, &entries).missing.into_iter().cloned().collect())
    }

    /// The digest and the absolute path of each regular file in `<folder>/pristine`.
    pub fn pristine_files(&mut self, folder: &str) -> Result<Vec<(Digest, String)>> {
        let manifest = self.read_manifest(folder)?.unwrap_or_default();
        let files = manifest.iter().filter_map(|(path, state)| match state {
            PathState::File(_, hex) => {
                Some((Digest::from_hex(hex)?, format!("{folder}/pristine/{}", path.as_str())))
            }
            _ => None,
        });
        Ok(files.collect())
    }

    /// Runs `caulk node seed` until the sender of `done` is dropped, and calls `ready` once that
    /// serves.
    ///
    /// The line `settings` is followed by heartbeats, so that the seed ends by itself if this caulk
    /// is killed or the link is lost.
    pub fn seed(
        &mut self,
        caulk: &str,
        settings: &str,
        ready: impl FnOnce(),
        done: &Receiver<()>,
    ) -> Result<()> {
        let is_ready = Cell::new(false);
        let mut ready = Some(ready);
        let mut feed = |stdin: &mut dyn Write| {
            stdin.write_all(settings.as_bytes())?;
            loop {
                stdin.write_all(b"\n")?;
                stdin.flush()?;
                let pause = if is_ready.get() { HEARTBEAT } else { STARTING_HEARTBEAT };
                if done.recv_timeout(pause) != Err(RecvTimeoutError::Timeout) {
                    return Ok(());
                }
            }
        };
        let mut listen = |stream, _: &[u8]| {
            if let Some(ready) = ready.take_if(|_| stream == Stream::Stdout) {
                is_ready.set(true);
                ready();
            }
        };
        let mut script = Script::new("serve files to the other hosts", &[]);
        self.run_last(script.call("command", [caulk, "node", "seed"]), &mut feed, &mut listen)
            .map(drop)
    }
}

/// Turns what follows the first line of a seeded transfer into a plain tar stream. `fetch` must
/// write the file with that digest and size, or fail before its last byte.
pub fn resolve_references(
    input: impl BufRead,
    output: impl Write,
    mut fetch: impl FnMut(&Digest, u64, &mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut output = BufWriter::with_capacity(BUFFER_BYTES, output);
    let mut archive = tar::Archive::new(zstd::Decoder::with_buffer(input)?);
    for entry in archive.entries()?.raw(true) {
        let mut entry = entry?;
        let mut header = entry.header().clone();
        if header.entry_type() == EntryType::new(REFERENCE) {
            let (digest, size): (Digest, u64) = serde_json::from_reader(&mut entry)?;
            header.set_entry_type(EntryType::Regular);
            header.set_size(size);
            header.set_cksum();
            output.write_all(header.as_bytes())?;
            fetch(&digest, size, &mut output)?;
        } else {
            output.write_all(header.as_bytes())?;
            // Padding must not make up for the rest of a stream that was cut short.
            if io::copy(&mut entry, &mut output)? != header.entry_size()? {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        write_zeros(&mut output, header.entry_size()?.wrapping_neg() % BLOCK_BYTES)?;
    }
    write_zeros(&mut output, 2 * BLOCK_BYTES)?;
    output.flush()
}

fn write_zeros(output: &mut impl Write, count: u64) -> io::Result<()> {
    io::copy(&mut io::Read::take(io::repeat(0), count), output).map(drop)
}
