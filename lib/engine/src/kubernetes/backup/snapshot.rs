//! A snapshot as `etcdctl snapshot save` writes it: a database, and then that database's SHA-256.

use std::io::{self, Read, Write};

use caulk_base::Diagnostic;
use caulk_image::Hasher;

const CHECKSUM_BYTES: usize = 32;
/// Where a database has the mark of its format, and that mark.
const MARK: (usize, [u8; 4]) = (16, 0xed0c_daed_u32.to_le_bytes());
const READ_BYTES: u64 = 1 << 20;

pub(super) fn starts_like_one(head: &[u8]) -> bool {
    head.get(MARK.0..).is_some_and(|rest| rest.starts_with(&MARK.1))
}

/// Checks a snapshot as it is written to it.
#[derive(Default)]
pub(super) struct Checksum {
    hasher: Hasher,
    /// The last bytes so far, which may turn out to be the checksum.
    tail: Vec<u8>,
}

impl Checksum {
    pub(super) fn update(&mut self, bytes: &[u8]) {
        self.tail.extend_from_slice(bytes);
        let before_checksum = self.tail.len().saturating_sub(CHECKSUM_BYTES);
        self.hasher.update(self.tail.drain(..before_checksum).as_slice());
    }

    pub(super) fn verify(self) -> Result<(), Diagnostic> {
        if self.hasher.finish().hex() == hex::encode(self.tail) {
            return Ok(());
        }
        Err(Diagnostic::error("the snapshot does not end in its checksum")
            .help("it was cut short or damaged, or is a copy of etcd's `db` and not a snapshot"))
    }
}

impl Write for Checksum {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.update(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Whether a snapshot holds these bytes anywhere. etcd stores each value in one piece.
pub(super) fn holds(mut snapshot: impl Read, wanted: &[u8]) -> io::Result<bool> {
    let finder = bstr::Finder::new(wanted);
    let mut window = Vec::new();
    while snapshot.by_ref().take(READ_BYTES).read_to_end(&mut window)? > 0 {
        if finder.find(&window).is_some() {
            return Ok(true);
        }
        window.drain(..window.len().saturating_sub(wanted.len()));
    }
    Ok(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bytes_are_found_across_reads() {
        for start in [0, READ_BYTES as usize - 3, READ_BYTES as usize] {
            let snapshot = [&vec![0; start][..], b"needle", b"..."].concat();
            assert!(holds(snapshot.as_slice(), b"needle").unwrap());
            assert!(!holds(snapshot.as_slice(), b"needles").unwrap());
        }
    }
}
