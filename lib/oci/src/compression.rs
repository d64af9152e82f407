//! gzip and zstd, recognised by their first bytes, since names and media types are often wrong.

use std::io::{self, BufReader, Cursor, Read, Write};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use flate2::write::GzEncoder;

/// This is large enough that system calls cost little compared with hashing.
pub(crate) const BUFFER_BYTES: usize = 256 << 10;

const UNSUPPORTED: [(&str, &[u8]); 3] =
    [("xz", b"\xfd7zXZ\0"), ("zip", b"PK\x03\x04"), ("bzip2", b"BZh91AY&SY")];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Compression {
    #[default]
    None,
    Gzip,
    Zstd,
}

impl Compression {
    /// The format that a user who chose this name expects.
    pub fn of_file_name(file: &Path) -> Self {
        match file.extension().and_then(|ending| ending.to_str()) {
            Some("gz" | "tgz") => Self::Gzip,
            Some("zst" | "zstd" | "tzst") => Self::Zstd,
            _ => Self::None,
        }
    }

    /// The format that starts with `start`, or the name of one that caulk cannot read.
    pub fn detect(start: &[u8]) -> Result<Self, &'static str> {
        match start {
            [0x1f, 0x8b, 8, ..] => Ok(Self::Gzip),
            [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => Ok(Self::Zstd),
            _ => match UNSUPPORTED.iter().find(|(_, magic)| start.starts_with(magic)) {
                Some((name, _)) => Err(name),
                None => Ok(Self::None),
            },
        }
    }

    /// The plain bytes of `reader`, and how they were compressed.
    pub fn decode<'a>(mut reader: impl Read + 'a) -> io::Result<(Self, Box<dyn Read + 'a>)> {
        let mut start = Vec::new();
        (&mut reader).take(16).read_to_end(&mut start)?;
        let compression = Self::detect(&start).map_err(|name| {
            io::Error::other(format!(
                "{name} is not supported; use tar, plain or with gzip or zstd"
            ))
        })?;
        let reader = BufReader::with_capacity(BUFFER_BYTES, Cursor::new(start).chain(reader));
        let plain: Box<dyn Read> = match compression {
            Self::None => return Ok((compression, Box::new(reader))),
            Self::Gzip => Box::new(MultiGzDecoder::new(reader)),
            Self::Zstd => Box::new(zstd::Decoder::with_buffer(reader)?),
        };
        Ok((compression, Box::new(BufReader::with_capacity(BUFFER_BYTES, plain))))
    }

    /// Compresses what `write` writes into `output`, and flushes it.
    pub fn encode(
        self,
        mut output: impl Write,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        match self {
            Self::None => write(&mut output)?,
            Self::Gzip => {
                let mut encoder = GzEncoder::new(&mut output, flate2::Compression::default());
                write(&mut encoder)?;
                encoder.finish()?;
            }
            Self::Zstd => {
                let mut encoder = zstd::Encoder::new(&mut output, zstd::DEFAULT_COMPRESSION_LEVEL)?;
                encoder.include_checksum(true)?;
                write(&mut encoder)?;
                encoder.finish()?;
            }
        }
        output.flush()
    }
}
