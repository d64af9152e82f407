//! Reads untrusted tar streams, and writes reproducible ones.

use std::cell::Cell;
use std::io::{self, Read, Write};

use caulk_base::{Diagnostic, RelPath};
use tar::{EntryType, Header};

use crate::compression::BUFFER_BYTES;
use crate::path_limits::{LONGEST_PATH, PathBytes, path_too_long};

/// This limit is needed because the tar crate holds an entry's extended headers in memory.
const MOST_HEADER_BYTES: u64 = 1 << 20;

pub struct Member<'a> {
    pub path: RelPath,
    pub mode: u32,
    pub kind: MemberKind<'a>,
}

pub enum MemberKind<'a> {
    Folder,
    /// `offset` is where the content starts in the stream.
    File {
        offset: u64,
        size: u64,
        content: &'a mut dyn Read,
    },
    Link(String),
    HardLink(RelPath),
    /// A device, pipe or the like, by the name of its kind.
    Special(&'static str),
}

/// Visits each member, and reads the stream to its end, so that checksums around it are checked.
///
/// Returns whether the end-of-archive marker was there: some builders leave it off their layers.
pub fn read(
    reader: impl Read,
    mut visit: impl FnMut(Member<'_>) -> Result<(), Diagnostic>,
) -> Result<bool, Diagnostic> {
    let allowance = Cell::new(MOST_HEADER_BYTES);
    let ended = Cell::new(false);
    let mut archive = tar::Archive::new(Metered { reader, allowance: &allowance, ended: &ended });
    let unreadable = |error: io::Error| match error.kind() {
        _ if ended.get() => cut_short(),
        io::ErrorKind::UnexpectedEof => cut_short(),
        _ => Diagnostic::error(format!("it is damaged, or is no tar archive: {}", brief(&error))),
    };
    let mut paths = PathBytes::default();
    for entry in archive.entries().map_err(unreadable)? {
        let mut entry = entry.map_err(unreadable)?;
        allowance.set(u64::MAX);
        let entry_type = entry.header().entry_type();
        let offset = entry.raw_file_position();
        let size = entry.size();
        if entry_type != EntryType::XGlobalHeader {
            let name = entry.path_bytes().into_owned();
            let target = entry.link_name_bytes().unwrap_or_default().into_owned();
            paths.add(name.len() + target.len())?;
            let mode = entry.header().mode().map_err(unreadable)? & 0o7777;
            let mut content = Exact { reader: &mut entry, remaining: size };
            let kind = match entry_type {
                EntryType::Directory => MemberKind::Folder,
                EntryType::Regular if name.ends_with(b"/") => MemberKind::Folder,
                EntryType::Regular | EntryType::Continuous => {
                    MemberKind::File { offset, size, content: &mut content }
                }
                EntryType::Symlink => MemberKind::Link(text(&target)?.to_owned()),
                EntryType::Link => MemberKind::HardLink(text(&target)?.parse()?),
                EntryType::Char | EntryType::Block => MemberKind::Special("device"),
                EntryType::Fifo => MemberKind::Special("named pipe"),
                // A sparse file is refused, since reading through its holes could take any amount
                // of time.
                EntryType::GNUSparse => {
                    let name = text(&name)?;
                    return Err(Diagnostic::error(format!("`{name}` is stored as a sparse file"))
                        .help("make the archive without tar's --sparse"));
                }
                _ => MemberKind::Special("tar entry of an unknown type"),
            };
            // Some builders write the root folder as `/`.
            let path = if name == b"/" { RelPath::root() } else { text(&name)?.parse()? };
            visit(Member { path, mode, kind })?;
            io::copy(&mut content, &mut io::sink()).map_err(unreadable)?;
        }
        allowance.set(MOST_HEADER_BYTES);
    }
    let has_marker = !ended.get();
    io::copy(&mut archive.into_inner().reader, &mut io::sink()).map_err(unreadable)?;
    Ok(has_marker)
}

pub(crate) fn cut_short() -> Diagnostic {
    Diagnostic::error(CUT_SHORT)
        .help("copy the file again, and compare its size with the original's")
}

const CUT_SHORT: &str = "it is cut short";

/// Shortens an error of the tar crate, which quotes the raw bytes that it could not parse.
fn brief(error: &io::Error) -> String {
    match error.to_string() {
        message if message.starts_with("numeric field") => "a header is malformed".to_owned(),
        message => message,
    }
}

fn text(path: &[u8]) -> Result<&str, Diagnostic> {
    if path.len() > LONGEST_PATH {
        return Err(path_too_long());
    }
    str::from_utf8(path)
        .map_err(|_| Diagnostic::error(format!("the path `{}` is not UTF-8", path.escape_ascii())))
}

struct Metered<'a, R> {
    reader: R,
    allowance: &'a Cell<u64>,
    ended: &'a Cell<bool>,
}

impl<R: Read> Read for Metered<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.ended.set(count == 0 && !buffer.is_empty());
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(|| io::Error::other("a header is larger than 1 MiB"))?);
        Ok(count)
    }
}

/// A reader that fails if the content ends early.
struct Exact<R> {
    reader: R,
    remaining: u64,
}

impl<R: Read> Read for Exact<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let cut = || io::Error::new(io::ErrorKind::UnexpectedEof, CUT_SHORT);
        match (&mut self.reader).take(self.remaining).read(buffer) {
            Ok(0) if self.remaining > 0 && !buffer.is_empty() => Err(cut()),
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => Err(cut()),
            result => result.inspect(|&count| self.remaining -= count as u64),
        }
    }
}

/// Writes members that belong to root and date from 1970.
pub struct Writer<W: Write>(tar::Builder<io::BufWriter<W>>);

impl<W: Write> Writer<W> {
    pub fn new(output: W) -> Self {
        Self(tar::Builder::new(io::BufWriter::with_capacity(BUFFER_BYTES, output)))
    }

    pub fn folder(&mut self, path: &str, mode: u32) -> io::Result<()> {
        let mut header = header(EntryType::Directory, mode, 0);
        self.0.append_data(&mut header, format!("{path}/"), io::empty())
    }

    /// Fails if `content` holds less than `size` bytes.
    pub fn file(&mut self, path: &str, mode: u32, size: u64, content: impl Read) -> io::Result<()> {
        let content = Exact { reader: content, remaining: size };
        let capacity = usize::try_from(size).unwrap_or(usize::MAX).min(BUFFER_BYTES);
        let content = io::BufReader::with_capacity(capacity, content);
        self.0.append_data(&mut header(EntryType::Regular, mode, size), path, content)
    }

    pub fn link(&mut self, path: &str, target: &str) -> io::Result<()> {
        let mut header = header(EntryType::Symlink, 0o777, 0);
        // `append_link` would normalise a short target, so it is used only for those too long for
        // the header.
        match header.set_link_name_literal(target) {
            Ok(()) => self.0.append_data(&mut header, path, io::empty()),
            Err(_) => self.0.append_link(&mut header, path, target),
        }
    }

    pub fn finish(self) -> io::Result<()> {
        self.0.into_inner()?.flush()
    }
}

fn header(entry_type: EntryType, mode: u32, size: u64) -> Header {
    let mut header = Header::new_gnu();
    header.set_entry_type(entry_type);
    header.set_mode(mode);
    header.set_size(size);
    header.set_uid(0);
    header.set_gid(0);
    header.set_mtime(0);
    header
}
