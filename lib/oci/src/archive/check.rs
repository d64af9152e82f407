//! Finds a damaged or hostile layer when an image arrives, not when it is first run.

use caulk_base::Diagnostic;
use caulk_image::Digest;

use crate::files::{Change, Overlay, read_layer};
use crate::verified::Hashed;
use crate::{BlobWriter, Blobs, Compression, Image, io_failure};

/// Checks that the layers of each platform are those that its configuration names, and that no
/// path in them leads outside. Container images that ride along are their runtime's business.
pub fn check_layers(blobs: &Blobs, image: &Digest) -> Result<(), Diagnostic> {
    blobs.images(image)?.iter().try_for_each(|image| check_image(blobs, image))
}

fn check_image(blobs: &Blobs, image: &Image) -> Result<(), Diagnostic> {
    let (layers, diff_ids) = (&image.document.layers, &image.config.rootfs.diff_ids);
    if layers.len() != diff_ids.len() {
        return Err(Diagnostic::error(format!(
            "the image is damaged: it has {} layers, and its configuration names {}",
            layers.len(),
            diff_ids.len()
        )));
    }
    let mut files = Overlay::default();
    for (layer, diff_id) in layers.iter().zip(diff_ids) {
        changes(blobs, &layer.digest, diff_id)
            .and_then(|changes| files.apply(changes))
            .map_err(|error| error.context(format!("layer {}", layer.digest.short())))?;
    }
    Ok(())
}

fn changes(blobs: &Blobs, layer: &Digest, diff_id: &Digest) -> Result<Vec<Change<()>>, Diagnostic> {
    let (compression, tar) =
        Compression::decode(blobs.open_unverified(layer)?).map_err(io_failure)?;
    let most_files = blobs.limits().nodes;
    let (changes, digest) = if compression == Compression::None {
        (read_layer(tar, most_files, |_, _, _| Ok(()))?, layer.clone())
    } else {
        let mut tar = Hashed::new(tar);
        (read_layer(&mut tar, most_files, |_, _, _| Ok(()))?, tar.finish().map_err(io_failure)?)
    };
    if digest == *diff_id { Ok(changes) } else { Err(BlobWriter::mismatch(diff_id)) }
}
