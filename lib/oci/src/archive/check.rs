//! Finds a damaged or hostile layer when an image arrives, not when it is first run.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;

use caulk_base::{Diagnostic, parallel};
use caulk_image::Digest;

use crate::files::{Change, Overlay, read_layer};
use crate::verified::Hashed;
use crate::{BlobWriter, Blobs, Compression, Image};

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
    let mut images = blobs.images(image)?;
    // caulk cannot unpack an image that lacks a layer, so its paths do no harm.
    images.retain(|image| !image.document.layers.iter().any(|it| blobs.is_left_outside(it)));
    let layers = images.iter().flat_map(|image| &image.document.layers);
    let contents = read_all(blobs, layers.map(|layer| &layer.digest).collect(), changes);
    images.iter().try_for_each(|image| check_image(image, &contents))
}

struct LayerContents {
    diff_id: Digest,
    changes: Vec<Change<()>>,
}

type AllContents<'a> = BTreeMap<&'a Digest, Result<LayerContents, Diagnostic>>;

fn check_image(image: &Image, contents: &AllContents<'_>) -> Result<(), Diagnostic> {
    let layers = &image.document.layers;
    let diff_ids = &image.config.rootfs.diff_ids;
    if layers.len() != diff_ids.len() {
        return Err(Diagnostic::error(format!(
            "the image is damaged: it has {} layers, and its configuration names {}",
            layers.len(),
            diff_ids.len()
        )));
    }
    let mut files = Overlay::default();
    for (layer, diff_id) in layers.iter().zip(diff_ids) {
        let applied = match &contents[&layer.digest] {
            Ok(read) if read.diff_id == *diff_id => files.apply(read.changes.clone()),
            Ok(_) => Err(BlobWriter::mismatch(diff_id)),
            Err(error) => Err(error.clone()),
        };
        applied.map_err(|error| error.context(format!("layer {}", layer.digest.short())))?;
    }
    Ok(())
}

/// Reads the layers in parallel, since decompressing is most of the work of a load.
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
