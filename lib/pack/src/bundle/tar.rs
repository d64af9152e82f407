//! The one exact form of tar that bundles use.
//!
//! A header follows from a member's path and size, so the reader compares bytes instead of parsing
//! them. No library is used, since a new release of one could change the bytes.

use std::io::{self, Read, Write};

use caulk_base::{Diagnostic, Limit};

use super::table::BINARY_FOLDER;
use super::{Parts, damaged};

const BLOCK: usize = 512;
const END: [u8; 2 * BLOCK] = [0; 2 * BLOCK];
const LONGEST_PATH: usize = 100;
const SIZE_FIELD: std::ops::Range<usize> = 124..136;
const CHECKSUM_FIELD: std::ops::Range<usize> = 148..156;
pub(super) const BUFFER_BYTES: usize = 256 << 10;

fn header(path: &str, size: u64) -> io::Result<[u8; BLOCK]> {
    if path.len() > LONGEST_PATH {
        return Err(io::Error::other(format!("the path `{path}` is too long")));
    }
    let mode = if path.starts_with(BINARY_FOLDER) { "0000755" } else { "0000644" };
    let mut block = [0; BLOCK];
    let fields = [
        (0, path),
        (100, mode),
        (108, "0000000"),
        (116, "0000000"),
        (136, "00000000000"),
        (148, "        "),
        (156, "0"),
        (257, "ustar  "),
    ];
    for (offset, text) in fields {
        block[offset..][..text.len()].copy_from_slice(text.as_bytes());
    }
    match format!("{size:011o}\0") {
        octal if octal.len() == SIZE_FIELD.len() => {
            block[SIZE_FIELD].copy_from_slice(octal.as_bytes())
        }
        // Sizes of 8 GiB and more use GNU's binary form.
        _ => {
            block[SIZE_FIELD].copy_from_slice(&[&[0x80, 0, 0, 0][..], &size.to_be_bytes()].concat())
        }
    }
    let sum: u32 = block.iter().copied().map(u32::from).sum();
    block[CHECKSUM_FIELD].copy_from_slice(format!("{sum:06o}\0 ").as_bytes());
    Ok(block)
}

fn padding(size: u64) -> &'static [u8] {
    &END[..(size.wrapping_neg() % BLOCK as u64) as usize]
}

/// Copies exactly `size` bytes.
pub(super) fn copy(content: impl Read, size: u64, output: &mut impl Write) -> io::Result<()> {
    let mut content = io::BufReader::with_capacity(
        size.min(BUFFER_BYTES as u64) as usize + 1,
        content.take(size),
    );
    if io::copy(&mut content, output)? < size {
        Err(io::ErrorKind::UnexpectedEof.into())
    } else {
        Ok(())
    }
}

pub(super) struct Writer<W>(pub(super) W);

impl<W: Write> Writer<W> {
    pub(super) fn member(&mut self, path: &str, size: u64, content: impl Read) -> io::Result<()> {
        self.0.write_all(&header(path, size)?)?;
        copy(content, size, &mut self.0)?;
        self.0.write_all(padding(size))
    }

    pub(super) fn finish(mut self) -> io::Result<()> {
        self.0.write_all(&END)
    }
}

pub(super) struct Reader<R>(pub(super) R);

impl<R: Read> Reader<R> {
    /// Reads the next member, which must be `path`, taking its size from its header.
    pub(super) fn small_member(&mut self, path: &str, limit: Limit) -> Result<Vec<u8>, Diagnostic> {
        let found = self.take(BLOCK)?;
        let digits = str::from_utf8(&found[SIZE_FIELD][..SIZE_FIELD.len() - 1]).unwrap_or_default();
        let size = u64::from_str_radix(digits, 8).unwrap_or_default();
        check_header(&found, path, size)?;
        let length = usize::try_from(size).unwrap_or(usize::MAX);
        limit.check(length).map_err(|error| error.context(path))?;
        let bytes = self.take(length)?;
        self.skip_zeros(padding(size)).map(|()| bytes)
    }

    /// Passes the next member, which must be `path`, to `read`, which must consume all `size`
    /// bytes.
    pub(super) fn member(
        &mut self,
        path: &str,
        size: u64,
        read: impl FnOnce(&mut dyn Read) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        check_header(&self.take(BLOCK)?, path, size)?;
        read(&mut (&mut self.0).take(size))?;
        self.skip_zeros(padding(size))
    }

    /// Reads the end of the archive. With `parts`, what follows in a further part is not looked at.
    pub(super) fn finish(mut self, parts: Option<&Parts>) -> Result<(), Diagnostic> {
        self.skip_zeros(&END)?;
        parts.inspect(|parts| parts.end());
        match self.0.take(1).read_to_end(&mut Vec::new()) {
            Ok(0) => Ok(()),
            Ok(_) => Err(damaged("something follows its end")),
            // The last part may hold only the end of a compressor's checksum, which the digests
            // have made needless.
            Err(error) if parts.is_some() && error.kind() == io::ErrorKind::UnexpectedEof => Ok(()),
            Err(error) => Err(unreadable(error)),
        }
    }

    fn skip_zeros(&mut self, zeros: &[u8]) -> Result<(), Diagnostic> {
        if self.take(zeros.len())? == zeros {
            Ok(())
        } else {
            Err(damaged("its padding is not empty"))
        }
    }

    fn take(&mut self, count: usize) -> Result<Vec<u8>, Diagnostic> {
        let mut bytes = vec![0; count];
        self.0.read_exact(&mut bytes).map(|()| bytes).map_err(unreadable)
    }
}

fn check_header(found: &[u8], path: &str, size: u64) -> Result<(), Diagnostic> {
    match header(path, size) {
        Ok(expected) if expected == found => Ok(()),
        _ => Err(damaged(format!("the header of {path} is wrong"))),
    }
}

/// Explains an error from reading a bundle, or from writing what was read.
pub(super) fn unreadable(error: io::Error) -> Diagnostic {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => damaged("it is cut short"),
        // zstd gives its errors no kind, and the system's errors always have one.
        io::ErrorKind::InvalidData | io::ErrorKind::InvalidInput | io::ErrorKind::Other => {
            damaged(error)
        }
        _ => Diagnostic::from_io(error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn other_readers_understand_headers_of_any_size() {
        for size in [0, 513, (8 << 30) - 1, 8 << 30, 1 << 40] {
            let block = header("bin/linux-amd64/caulk", size).unwrap();
            let mut archive = ::tar::Archive::new(&block[..]);
            let member = archive.entries().unwrap().next().unwrap().unwrap();
            assert_eq!((member.size(), member.header().mode().unwrap()), (size, 0o755));
        }
    }
}
