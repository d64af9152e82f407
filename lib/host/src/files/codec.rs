//! The compression formats that hosts can unpack, and whether files are worth compressing.

use std::io::{self, Read, Write};

use caulk_image::FileEntry;
use flate2::Compression;
use flate2::write::GzEncoder;

use super::{Opener, size_of};

/// Higher levels save a few percent more, and cannot keep a link of 1 Gbit/s busy.
const GZIP_LEVEL: u32 = 3;
const ZSTD_LEVEL: i32 = 3;

const SAMPLES: u64 = 16;
const SAMPLE_BYTES: u64 = 64 << 10;
/// Roughly what an entry's header, padding and lines of the journal add to a transfer.
const ENTRY_BYTES: u64 = 1000;
/// Roughly the length of a manifest's line, half of which is a digest that cannot be compressed.
const LINE_BYTES: u64 = 100;
/// Unpacking takes a host's time, which a smaller saving does not pay for.
const LEAST_SAVED_PERCENT: u64 = 10;
const LEAST_SAVED_BYTES: u64 = 32 << 10;

/// Both formats allow streams to be concatenated, so each chunk is compressed by itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Codec {
    Zstd,
    Gzip,
}

impl Codec {
    /// zstd comes first, since it unpacks several times as fast.
    pub(crate) const ALL: [Self; 2] = [Self::Zstd, Self::Gzip];

    pub(crate) fn program(self) -> &'static str {
        match self {
            Self::Zstd => "zstd",
            Self::Gzip => "gzip",
        }
    }

    /// The command that unpacks its stdin.
    pub(super) fn unpacker(self) -> Vec<&'static str> {
        vec![self.program(), "-dc"]
    }

    pub(super) fn compress(self, plain: &[u8]) -> io::Result<Vec<u8>> {
        match self {
            Self::Zstd => zstd::bulk::compress(plain, ZSTD_LEVEL),
            Self::Gzip => {
                // Unlike zstd, deflate is at its slowest on what it cannot compress.
                let level =
                    if is_worth(saving(plain)?, plain.len() as u64) { GZIP_LEVEL } else { 0 };
                let mut encoder = GzEncoder::new(Vec::new(), Compression::new(level));
                encoder.write_all(plain)?;
                encoder.finish()
            }
        }
    }
}

/// Estimates the saving from the starts of a few files, each picked in proportion to its size.
/// `listed` is the number of lines in the manifest that follows them.
pub(super) fn is_worth_compressing(
    entries: &[&FileEntry],
    listed: usize,
    open: &Opener<'_>,
) -> bool {
    let total = entries.iter().filter_map(|entry| size_of(entry)).fold(0, u64::saturating_add);
    let stride = total.div_ceil(SAMPLES).max(1);
    let overhead = ENTRY_BYTES * entries.len() as u64;
    let manifest = LINE_BYTES * listed as u64;
    let mut saved = overhead + manifest / 2;
    let mut position: u64 = 0;
    for entry in entries {
        let end = position.saturating_add(size_of(entry).unwrap_or(0));
        let picks = end.div_ceil(stride) - position.div_ceil(stride);
        position = end;
        if picks > 0 {
            // A file that cannot be read fails the transfer itself, with a better message.
            let percent = saved_percent(entry, open).unwrap_or(0);
            saved = saved.saturating_add(picks.saturating_mul(stride) / 100 * percent);
        }
    }
    saved >= LEAST_SAVED_BYTES && is_worth(saved, total.saturating_add(overhead + manifest))
}

fn saved_percent(entry: &FileEntry, open: &Opener<'_>) -> io::Result<u64> {
    let mut sample = Vec::new();
    open(&entry.path)?.take(SAMPLE_BYTES).read_to_end(&mut sample)?;
    Ok(saving(&sample)? * 100 / (sample.len() as u64).max(1))
}

/// How many bytes the quickest compression saves.
fn saving(plain: &[u8]) -> io::Result<u64> {
    Ok(plain.len().saturating_sub(zstd::bulk::compress(plain, 1)?.len()) as u64)
}

fn is_worth(saved: u64, total: u64) -> bool {
    saved >= total / 100 * LEAST_SAVED_PERCENT
}
