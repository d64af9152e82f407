//! Writes layers as plain tar: no compressor's version can change their digests, and their files
//! are read in place.

use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::rc::Rc;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::{Digest, elf};
use caulk_oci::files::NodeKind;
use caulk_oci::{Descriptor, Transaction, media_type, tar_stream};

use super::binaries::Binaries;
use super::content::Node;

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
}

impl Layer {
    pub(super) fn store(
        &self,
        transaction: &Transaction,
        binaries: &mut Binaries,
    ) -> Result<StoredLayer, Diagnostic> {
        let files = match self {
            Self::Inherited(stored) => return Ok(stored.clone()),
            Self::New(files) => files,
        };
        let mut writer = transaction.writer()?;
        write(files, &mut writer, binaries).map_err(Diagnostic::from_io)?;
        let blob = writer.finish(media_type::LAYER)?;
        Ok(StoredLayer { diff_id: blob.digest.clone(), blob })
    }
}

fn write(files: &NewFiles, output: impl Write, binaries: &mut Binaries) -> io::Result<()> {
    let mut tar = tar_stream::Writer::new(output);
    for (path, Node { mode, kind }) in files {
        let written = match kind {
            NodeKind::Folder => tar.folder(path.as_str(), *mode),
            NodeKind::Link(target) => tar.link(path.as_str(), target),
            NodeKind::File(content) => content.open().and_then(|mut bytes| {
                let mut start = Vec::new();
                (&mut bytes).take(elf::HEADER_BYTES as u64).read_to_end(&mut start)?;
                binaries.notice(path, &start);
                tar.file(path.as_str(), *mode, content.size, start.chain(bytes))
            }),
            NodeKind::Special(what) => Err(io::Error::other(format!("it is a {what}"))),
        };
        written.map_err(|error| io::Error::other(format!("cannot add `{path}`: {error}")))?;
    }
    tar.finish()
}
