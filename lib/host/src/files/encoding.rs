//! The form in which bytes cross the link to a host.

use std::io::{self, Write};
use std::sync::Arc;

use caulk_image::FileEntry;

use super::Opener;
use super::archive::now;
use super::codec::{Codec, is_worth_compressing};
use super::compressor::Compressor;
use super::seed::Seed;
use crate::host::Host;

pub(super) enum Encoding<'a> {
    Plain,
    Compressed(Arc<Compressor>, Codec),
    /// The host's own caulk unpacks it, and fetches the files that the seed has.
    Seeded(&'a Seed<'a>),
}

impl Host {
    /// From now on, transfers are compressed where that is worth it and the host has gzip or zstd.
    pub fn set_compressor(&mut self, compressor: &Arc<Compressor>) {
        self.compressor = Some(Arc::clone(compressor));
    }

    pub(super) fn encoding_for(
        &self,
        entries: &[&FileEntry],
        listed: usize,
        open: &Opener<'_>,
    ) -> Encoding<'static> {
        match self.compressor.as_ref().zip(self.codec) {
            Some((compressor, codec)) if is_worth_compressing(entries, listed, open) => {
                Encoding::Compressed(Arc::clone(compressor), codec)
            }
            _ => Encoding::Plain,
        }
    }
}

impl Encoding<'_> {
    /// The command that gives back the plain bytes. It is empty if none is needed.
    pub(super) fn decoder(&self) -> Vec<&str> {
        match self {
            Self::Plain => Vec::new(),
            Self::Compressed(_, codec) => codec.unpacker(),
            Self::Seeded(seed) => vec![seed.caulk, "node", "fetch"],
        }
    }

    /// The time for tar headers.
    pub(super) fn mtime(&self) -> u64 {
        match self {
            Self::Compressed(compressor, _) => compressor.mtime,
            Self::Plain | Self::Seeded(_) => now(),
        }
    }

    /// Encodes what `write` writes.
    pub(super) fn encode(
        &self,
        output: &mut dyn Write,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let write_all = |writer: &mut dyn Write| write(writer).and_then(|()| writer.flush());
        match self {
            Self::Plain => write_all(output),
            Self::Compressed(compressor, codec) => {
                write_all(&mut compressor.writer(*codec, output))
            }
            Self::Seeded(seed) => {
                writeln!(output, "{}", seed.access)?;
                write_all(&mut Compressor::new(None).writer(Codec::Zstd, output))
            }
        }
    }
}
