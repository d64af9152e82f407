//! Finds a damaged or hostile layer before its image is used or shipped.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use caulk_base::{Diagnostic, parallel};
use caulk_image::Digest;

use crate::files::{Change, Overlay, read_layer};
use crate::verified::Hashed;
use crate::{BlobWriter, Blobs, Compression, Image};

/// Up to this many bytes of compressed layers take about a tenth of a second to look into.
const QUICKLY_DECOMPRESSED_BYTES: u64 = 16 << 20;

/// Like [`check_layers`], unless much would have to be decompressed, which takes several times as
/// long as copying it.
///
/// Such an image is no danger while it lies in the store. Its files can be reached only through a
/// [`Tree`](crate::Tree), which makes the same checks, and a bundle gets [`check_layers`].
pub fn check_on_arrival(blobs: &Blobs, image: &Digest) -> Result<(), Diagnostic> {
    let images = whole_images(blobs, image)?;
    let mut compressed = 0;
    for layer in layers_of(&images) {
        let in_layer = |error: Diagnostic| error.context(format!("layer {}", layer.short()));
        let opened = Compression::decode(blobs.open_unverified(layer)?);
        if opened.map_err(Diagnostic::from_io).map_err(in_layer)?.0 != Compression::None {
            compressed += blobs.size(layer).unwrap_or_default();
        }
    }
    if compressed <= QUICKLY_DECOMPRESSED_BYTES {
        return check_layers(blobs, image);
    }
    images.iter().try_for_each(|image| image.layers_with_diff_ids().map(drop))
}

/// Checks that the layers of each platform are those that its configuration names, and that no path
/// in them leads outside. Attached container images are left for their runtime to check.
pub fn check_layers(blobs: &Blobs, image: &Digest) -> Result<(), Diagnostic> {
    check(blobs, image, &|tar| read_layer(tar, blobs.limits().nodes, |_, _, _| Ok(())))
}

/// Checks only that the layers of each platform are those that its configuration names.
pub(super) fn check_diff_ids(blobs: &Blobs, image: &Digest) -> Result<(), Diagnostic> {
    check(blobs, image, &|_| Ok(Vec::new()))
}

type ReadChanges<'a> = &'a (dyn Fn(&mut dyn Read) -> Result<Vec<Change<()>>, Diagnostic> + Sync);

fn check(blobs: &Blobs, image: &Digest, changes: ReadChanges<'_>) -> Result<(), Diagnostic> {
    let images = whole_images(blobs, image)?;
    let contents = read_all(blobs, layers_of(&images), changes);
    images.iter().try_for_each(|image| check_image(image, &contents))
}

fn whole_images(blobs: &Blobs, image: &Digest) -> Result<Vec<Image>, Diagnostic> {
    let mut images = blobs.images(image)?;
    // caulk cannot unpack an image that lacks a layer, so its paths do no harm.
    images.retain(|image| !image.document.layers.iter().any(|it| blobs.is_left_outside(it)));
    Ok(images)
}

fn layers_of(images: &[Image]) -> BTreeSet<&Digest> {
    images.iter().flat_map(|image| &image.document.layers).map(|layer| &layer.digest).collect()
}

struct LayerContents {
    diff_id: Digest,
    changes: Vec<Change<()>>,
}

type AllContents<'a> = BTreeMap<&'a Digest, Result<LayerContents, Diagnostic>>;

fn check_image(image: &Image, contents: &AllContents<'_>) -> Result<(), Diagnostic> {
    let mut files = Overlay::default();
    for (layer, diff_id) in image.layers_with_diff_ids()? {
        let applied = match &contents[&layer.digest] {
            Ok(read) if read.diff_id == *diff_id => files.apply(read.changes.clone()),
            Ok(_) => Err(BlobWriter::mismatch(diff_id)),
            Err(error) => Err(error.clone()),
        };
        applied.map_err(|error| error.context(format!("layer {}", layer.digest.short())))?;
    }
    Ok(())
}

/// Reads the layers in parallel, since decompressing is most of the work.
fn read_all<'a>(
    blobs: &Blobs,
    layers: BTreeSet<&'a Digest>,
    changes: ReadChanges<'_>,
) -> AllContents<'a> {
    // Each thread holds a decompressor's window in memory.
    const THREADS: usize = 4;
    parallel::map(layers, THREADS, |layer| (layer, read(blobs, layer, changes)))
        .into_iter()
        .collect()
}

fn read(
    blobs: &Blobs,
    layer: &Digest,
    changes: ReadChanges<'_>,
) -> Result<LayerContents, Diagnostic> {
    let (compression, mut tar) =
        Compression::decode(blobs.open_unverified(layer)?).map_err(Diagnostic::from_io)?;
    if compression == Compression::None {
        return Ok(LayerContents { changes: changes(&mut tar)?, diff_id: layer.clone() });
    }
    let mut tar = Hashed::new(tar);
    Ok(LayerContents {
        changes: changes(&mut tar)?,
        diff_id: tar.finish().map_err(Diagnostic::from_io)?,
    })
}
