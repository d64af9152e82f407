//! An outline is a layer without the content of its files. It is stored beside a folder that has
//! those files, so that the layer can be rebuilt.
//!
//! It is a zstd stream of pieces. Each is a line of JSON, followed by the bytes that it counts.

use std::io::{self, BufRead, BufReader, Read, Write};

use caulk_base::RelPath;
use fs_err::File;
use serde::{Deserialize, Serialize};

use super::tree::ReadAt;

/// This is more than the JSON for the longest path can take.
const LONGEST_LINE: u64 = 1 << 16;

#[derive(Serialize, Deserialize)]
struct Piece {
    /// How many of the layer's bytes follow this line.
    own: u64,
    /// The file whose content comes after those.
    file: Option<RelPath>,
}

/// Writes an outline. `files` lists the offset, size and path of each omitted file, in the layer's
/// order.
pub(super) fn write(
    layer: &File,
    files: &[(u64, u64, &RelPath)],
    outline: &mut dyn Write,
) -> io::Result<()> {
    let mut outline = zstd::Encoder::new(outline, 1)?;
    let mut offset = 0;
    let end = layer.metadata()?.len();
    let pieces = files.iter().map(|(start, size, path)| (*start, *size, Some(*path)));
    for (start, size, file) in pieces.chain([(end, 0, None)]) {
        // A hard link shares the bytes of the file before it, which have been omitted already.
        let Some(own) = start.checked_sub(offset) else { continue };
        let mut line = serde_json::to_vec(&Piece { own, file: file.cloned() })?;
        line.push(b'\n');
        outline.write_all(&line)?;
        io::copy(&mut ReadAt { file: layer, offset }.take(own), &mut outline)?;
        offset = start + size;
    }
    outline.finish().map(drop)
}

/// Writes the layer that `outline` was made of. The caller checks its digest.
pub fn fill_outline<R: Read>(
    outline: impl Read,
    open: impl Fn(&RelPath) -> io::Result<R>,
    layer: &mut dyn Write,
) -> io::Result<()> {
    let mut outline = BufReader::new(zstd::Decoder::new(outline)?);
    loop {
        let mut line = Vec::new();
        outline.by_ref().take(LONGEST_LINE).read_until(b'\n', &mut line)?;
        let Piece { own, file } = serde_json::from_slice(&line)?;
        io::copy(&mut outline.by_ref().take(own), layer)?;
        let Some(file) = file else { return Ok(()) };
        io::copy(&mut open(&file)?, layer)?;
    }
}
