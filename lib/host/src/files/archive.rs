//! The tar stream in which files are sent, in a format that GNU tar and busybox both read.

use std::io::{self, BufWriter, Read, Write};
use std::time::SystemTime;

use caulk_image::Digest;
use tar::{Builder, EntryType, Header};

use super::encoding::Encoding;
use crate::error::Result;
use crate::host::Host;
use crate::shell::{Script, Sink};

/// The stream is buffered because small writes would make small SSH packets.
pub(super) const BUFFER_BYTES: usize = 256 * 1024;

/// The type of an entry that holds a file's digest and size instead of its content. Capital letters
/// are tar's types for private use.
pub(super) const REFERENCE: u8 = b'R';

pub(super) struct Archive<'a> {
    builder: Builder<BufWriter<&'a mut dyn Write>>,
    mtime: u64,
}

impl Host {
    /// Runs a script whose stdin is the archive that `fill` writes.
    pub(super) fn send_archive(
        &mut self,
        script: &Script,
        fill: impl FnMut(&mut Archive<'_>) -> io::Result<()>,
    ) -> Result<()> {
        self.send_encoded_archive(script, &Encoding::Plain, fill, &mut |_, _| ())
    }

    /// Like [`Self::send_archive`], for a script that decodes its input. Its output goes to `sink`.
    pub(super) fn send_encoded_archive(
        &mut self,
        script: &Script,
        encoding: &Encoding<'_>,
        mut fill: impl FnMut(&mut Archive<'_>) -> io::Result<()>,
        sink: &mut Sink<'_>,
    ) -> Result<()> {
        let mut feed = |stdin: &mut dyn Write| {
            encoding.encode(stdin, |stream| {
                let builder = Builder::new(BufWriter::with_capacity(BUFFER_BYTES, stream));
                let mut archive = Archive { builder, mtime: encoding.mtime() };
                fill(&mut archive)?;
                archive.builder.into_inner()?.flush()
            })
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

    pub(super) fn reference(
        &mut self,
        path: &str,
        mode: u32,
        file: (&Digest, u64),
    ) -> io::Result<()> {
        let text = serde_json::to_vec(&file)?;
        let mut header = self.header(EntryType::new(REFERENCE), mode, text.len() as u64);
        self.builder.append_data(&mut header, path, text.as_slice())
    }

    /// Makes what follows start a chunk of its own, if the archive is compressed.
    pub(super) fn start_chunk(&mut self) -> io::Result<()> {
        self.builder.get_mut().flush()
    }

    fn header(&self, kind: EntryType, mode: u32, size: u64) -> Header {
        let mut header = Header::new_gnu();
        header.set_entry_type(kind);
        header.set_mode(mode & 0o7777);
        header.set_size(size);
        header.set_uid(0);
        header.set_gid(0);
        header.set_mtime(self.mtime);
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

/// The seconds since 1970.
pub(super) fn now() -> u64 {
    SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs())
}

pub(super) fn with_path(path: impl std::fmt::Display) -> impl FnOnce(io::Error) -> io::Error {
    move |error| io::Error::new(error.kind(), format!("{path}: {error}"))
}
