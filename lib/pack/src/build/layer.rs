//! Writes layers as plain tar: no compressor's version can change their digests, and their files
//! are read in place.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::rc::Rc;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::Digest;
use caulk_oci::files::NodeKind;
use caulk_oci::{Descriptor, Transaction, media_type, tar_stream};

use super::content::Node;
use super::io_failure;

const ELF_MAGIC: &[u8] = b"\x7fELF";

pub(super) type NewFiles = BTreeMap<RelPath, Node>;

#[derive(Clone)]
pub(super) enum Layer {
    Inherited(StoredLayer),
    New(Rc<NewFiles>),
}

#[derive(Clone)]
pub(super) struct StoredLayer {
    pub(super) blob: Descriptor,
    pub(super) diff_id: Digest,
    /// Whether it ties the image to one architecture.
    pub(super) is_native: bool,
}

impl Layer {
    pub(super) fn store(&self, transaction: &Transaction) -> Result<StoredLayer, Diagnostic> {
        let files = match self {
            Self::Inherited(stored) => return Ok(stored.clone()),
            Self::New(files) => files,
        };
        let mut writer = transaction.writer()?;
        let is_native = write(files, &mut writer).map_err(io_failure)?;
        let blob = writer.finish(media_type::LAYER)?;
        Ok(StoredLayer { diff_id: blob.digest.clone(), blob, is_native })
    }
}

/// Returns whether one of the files is a binary.
fn write(files: &NewFiles, output: impl Write) -> io::Result<bool> {
    let (mut tar, mut has_binary) = (tar_stream::Writer::new(output), false);
    for (path, Node { mode, kind }) in files {
        let written = match kind {
            NodeKind::Folder => tar.folder(path.as_str(), *mode),
            NodeKind::Link(target) => tar.link(path.as_str(), target),
            NodeKind::File(content) => content.open().and_then(|mut bytes| {
                let mut start = Vec::new();
                (&mut bytes).take(ELF_MAGIC.len() as u64).read_to_end(&mut start)?;
                has_binary |= start == ELF_MAGIC;
                tar.file(path.as_str(), *mode, content.size, start.chain(bytes))
            }),
            NodeKind::Special(what) => Err(io::Error::other(format!("it is a {what}"))),
        };
        written.map_err(|error| io::Error::other(format!("cannot add `{path}`: {error}")))?;
    }
    tar.finish()?;
    Ok(has_binary)
}
