//! Streams that are checked against their digest as they are read.

use std::io::{self, ErrorKind, Read};
use std::mem;

use caulk_image::{Digest, Hasher};

/// Gives exactly `size` bytes with the expected digest, or fails.
///
/// The read that would deliver the last byte is the one that fails, so a caller that stops at the
/// known size is protected too.
pub struct Verified<R> {
    reader: R,
    expected: Digest,
    remaining: u64,
    hasher: Hasher,
    intact: Option<bool>,
}

impl<R: Read> Verified<R> {
    pub fn new(reader: R, expected: Digest, size: u64) -> Self {
        Self { reader, expected, remaining: size, hasher: Hasher::default(), intact: None }
    }

    fn damaged(&self, how: &str) -> io::Error {
        io::Error::new(ErrorKind::InvalidData, format!("{} is damaged: {how}", self.expected))
    }
}

impl<R: Read> Read for Verified<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = (&mut self.reader).take(self.remaining).read(buffer)?;
        self.hasher.update(&buffer[..count]);
        self.remaining -= count as u64;
        if self.remaining > 0 && count == 0 && !buffer.is_empty() {
            return Err(self.damaged("it is cut short"));
        }
        if self.remaining == 0 && self.intact.is_none() {
            self.intact = Some(mem::take(&mut self.hasher).finish() == self.expected);
        }
        match self.intact {
            Some(false) => Err(self.damaged("its bytes do not match its digest")),
            _ => Ok(count),
        }
    }
}

/// Computes the digest of what passes through it.
pub(crate) struct Hashed<R> {
    reader: R,
    hasher: Hasher,
}

impl<R: Read> Hashed<R> {
    pub(crate) fn new(reader: R) -> Self {
        Self { reader, hasher: Hasher::default() }
    }

    /// Reads what is left, and gives the digest of the whole.
    pub(crate) fn finish(mut self) -> io::Result<Digest> {
        io::copy(&mut self, &mut io::sink())?;
        Ok(self.hasher.finish())
    }
}

impl<R: Read> Read for Hashed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.reader.read(buffer)?;
        self.hasher.update(&buffer[..count]);
        Ok(count)
    }
}
