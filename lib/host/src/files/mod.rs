//! Places files on a host, and removes them.

mod archive;
mod aside;
mod baseline;
mod borrow;
mod changes;
mod checkout;
mod codec;
mod compressor;
mod data_root;
mod encoding;
mod folder;
mod foreign;
mod ledger;
mod manifest;
mod refresh;
mod resume;
mod seed;
mod survey;
mod sync;
mod upload;
mod withdraw;
mod worker;
mod write;

use std::io::{self, Read};

use caulk_base::RelPath;
use caulk_image::{FileEntry, FileKind};

pub use aside::PreservedFile;
pub use baseline::Damage;
pub use checkout::{Checkout, RenderedFile};
pub(crate) use codec::Codec;
pub use compressor::Compressor;
pub use data_root::Contents;
pub use seed::{Seed, resolve_references};
pub use sync::Transfer;

/// Opens a regular file of an image.
pub type Opener<'a> = dyn Fn(&RelPath) -> io::Result<Box<dyn Read + Send + 'a>> + 'a;

/// The number and total size of the regular files that were sent.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Synced {
    pub files: u64,
    pub bytes: u64,
}

impl Synced {
    fn of(sizes: impl Iterator<Item = u64>) -> Self {
        sizes.fold(Self::default(), |sum, size| Self {
            files: sum.files + 1,
            bytes: sum.bytes.saturating_add(size),
        })
    }
}

/// The size of a regular file.
fn size_of(entry: &FileEntry) -> Option<u64> {
    match entry.kind {
        FileKind::File { size, .. } => Some(size),
        _ => None,
    }
}
