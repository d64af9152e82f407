//! A layer as a plain tar file with an index, so that its files can be read in any order.

use std::io::{self, BufReader, Read};
use std::path::Path;

use caulk_base::Diagnostic;
use caulk_image::Digest;
use serde::{Deserialize, Serialize};

use super::{Change, read_layer};
use crate::compression::BUFFER_BYTES;
use crate::format::to_json;
use crate::verified::Hashed;
use crate::{Compression, Store};

/// Where a file lies in the tar.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Extent {
    pub(super) offset: u64,
    pub(super) size: u64,
    pub(super) digest: Digest,
}

#[derive(Serialize, Deserialize)]
struct Listing {
    /// If the layer is not compressed, the blob itself is the tar and no copy is made.
    compressed: bool,
    /// The digest of the plain tar.
    diff_id: Digest,
    changes: Vec<Change<Extent>>,
}

pub(super) struct Unpacked {
    pub(super) tar: fs_err::File,
    pub(super) compressed: bool,
    pub(super) diff_id: Digest,
    pub(super) changes: Vec<Change<Extent>>,
}

impl Unpacked {
    pub(super) fn of(store: &Store, layer: &Digest) -> Result<Self, Diagnostic> {
        let cached = store.layer_cache().join(layer.hex());
        let listing = cached.with_extension("json");
        let copy = cached.with_extension("tar");
        let open = |Listing { compressed, diff_id, changes }| {
            let tar = match compressed {
                true => fs_err::File::open(&copy).map_err(Diagnostic::from_io)?,
                false => store.blobs().open_unverified(layer)?,
            };
            Ok(Self { tar, compressed, diff_id, changes })
        };
        let known = fs_err::read(&listing).ok().and_then(|json| serde_json::from_slice(&json).ok());
        match known.map(open) {
            Some(Ok(unpacked)) => Ok(unpacked),
            _ => open(unpack(store, layer, &listing, &copy)?),
        }
    }
}

fn unpack(
    store: &Store,
    layer: &Digest,
    listing_path: &Path,
    copy: &Path,
) -> Result<Listing, Diagnostic> {
    // This transaction is never committed. It gives scratch space that is cleaned up after a kill,
    // and it blocks pruning.
    let scratch = store.begin()?;
    let publish = |content: &mut dyn Read, path: &Path| {
        let mut aside = fs_err::File::create(scratch.scratch_path())?;
        io::copy(content, &mut aside)?;
        aside.sync_all()?;
        fs_err::create_dir_all(store.layer_cache())?;
        fs_err::rename(aside.path(), path)
    };
    let (compression, mut tar) =
        Compression::decode(store.blobs().open(layer)?).map_err(Diagnostic::from_io)?;
    let compressed = compression != Compression::None;
    let mut diff_id = layer.clone();
    if compressed {
        let mut plain = Hashed::new(tar);
        let mut buffered = BufReader::with_capacity(BUFFER_BYTES, &mut plain);
        publish(&mut buffered, copy).map_err(Diagnostic::from_io)?;
        diff_id = plain.finish().map_err(Diagnostic::from_io)?;
        let copy = fs_err::File::open(copy).map_err(Diagnostic::from_io)?;
        tar = Box::new(BufReader::with_capacity(BUFFER_BYTES, copy));
    }
    let changes = read_layer(tar, store.blobs().limits().nodes, |offset, size, content| {
        Ok(Extent {
            offset,
            size,
            digest: Hashed::new(content).finish().map_err(Diagnostic::from_io)?,
        })
    })?;
    let listing = Listing { compressed, diff_id, changes };
    publish(&mut &to_json(&listing)?[..], listing_path).map_err(Diagnostic::from_io)?;
    Ok(listing)
}
