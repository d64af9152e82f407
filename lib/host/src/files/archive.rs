//! The tar stream in which files are sent, in a format that GNU tar and busybox both read.

use std::io::{self, BufWriter, Read, Write};
use std::time::SystemTime;

use tar::{Builder, EntryType, Header};

use crate::error::Result;
use crate::host::Host;
use crate::shell::{Script, Sink};

/// The stream is buffered because small writes would make small SSH packets.
pub(super) const BUFFER_BYTES: usize = 256 * 1024;

pub(super) struct Archive<'a> {
    builder: Builder<BufWriter<&'a mut dyn Write>>,
    now: u64,
}

impl Host {
    /// Runs a script whose stdin is the archive that `fill` writes.
    pub(super) fn send_archive(
        &mut self,
        script: &Script,
        fill: impl FnMut(&mut Archive<'_>) -> io::Result<()>,
    ) -> Result<()> {
        self.send_archive_and_listen(script, fill, &mut |_, _| ())
    }

    /// Like [`Self::send_archive`], but passes the script's output to `sink`.
    pub(super) fn send_archive_and_listen(
        &mut self,
        script: &Script,
        mut fill: impl FnMut(&mut Archive<'_>) -> io::Result<()>,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let mut feed = |stdin: &mut dyn Write| {
            let mut archive = Archive {
                builder: Builder::new(BufWriter::with_capacity(BUFFER_BYTES, stdin)),
                now: SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs()),
            };
            fill(&mut archive)?;
            archive.builder.into_inner()?.flush()
        };
        self.run_last(script, &mut feed, sink).map(drop)
    }
}

impl Archive<'_> {
    pub(super) fn folder(&mut self, path: &str, mode: u32) -> io::Result<()> {
        let mut header = self.header(EntryType::Directory, mode, 0);
        self.builder.append_data(&mut header, path, io::empty())
    }

    pub(super) fn link(&mut self, path: &str, target: &str) -> io::Result<()> {
        let mut header = self.header(EntryType::Symlink, 0o777, 0);
        // `append_link` would normalise a short target, so it is used only for those too long for
        // the header.
        match header.set_link_name_literal(target) {
            Ok(()) => self.builder.append_data(&mut header, path, io::empty()),
            Err(_) => self.builder.append_link(&mut header, path, target),
        }
    }

    pub(super) fn bytes(&mut self, path: &str, mode: u32, bytes: &[u8]) -> io::Result<()> {
        self.file(path, mode, bytes.len() as u64, bytes, &mut |_| ())
    }

    /// `progress` is given the length of each piece that is read.
    pub(super) fn file(
        &mut self,
        path: &str,
        mode: u32,
        size: u64,
        content: impl Read,
        progress: &mut dyn FnMut(u64),
    ) -> io::Result<()> {
        let mut header = self.header(EntryType::Regular, mode, size);
        self.builder.append_data(&mut header, path, Exact { content, left: size, progress })
    }

    fn header(&self, kind: EntryType, mode: u32, size: u64) -> Header {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode & 0o7777);
        header.set_size(size);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(self.now);
        header
    }
}

/// A reader that fails unless the content has the size in its tar header. Any other size would
/// corrupt the rest of the archive.
struct Exact<'a, R> {
    content: R,
    left: u64,
    progress: &'a mut dyn FnMut(u64),
}

impl<R: Read> Read for Exact<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.content.read(buffer)?;
        match self.left.checked_sub(count as u64) {
            Some(0) if count == 0 => {}
            Some(left) if count > 0 => {
                self.left = left;
                (self.progress)(count as u64);
            }
            _ => return Err(io::Error::other("it does not have the size that it was listed with")),
        }
        Ok(count)
    }
}

pub(super) fn with_path(path: impl std::fmt::Display) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{path}: {error}"))
}
