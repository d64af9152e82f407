//! One platform's image, and how it is chosen from an index.

use caulk_base::Diagnostic;
use caulk_image::{ClusterImage, Digest, Platform};

use crate::format::describe;
use crate::{Blobs, Document, ImageConfig, Manifest};

#[derive(Clone, Debug)]
pub struct Image {
    pub manifest: Digest,
    pub cluster: ClusterImage,
    pub document: Manifest,
    pub config: ImageConfig,
}

impl Image {
    pub fn platform(&self) -> Platform {
        self.config.platform.platform()
    }
}

impl Blobs {
    /// The images of each platform under `digest` that are present, without attachments.
    pub fn images(&self, digest: &Digest) -> Result<Vec<Image>, Diagnostic> {
        let mut images = Vec::new();
        self.walk(
            digest,
            |entry| !entry.is_attachment(),
            |descriptor, document| {
                if let Document::Manifest(manifest) = document
                    && manifest.is_image()
                {
                    images.push(self.read_image(&descriptor.digest, manifest)?);
                }
                Ok(())
            },
        )?;
        Ok(images)
    }

    /// The image that suits `platform` best.
    pub fn image(&self, digest: &Digest, platform: &Platform) -> Result<Image, Diagnostic> {
        let images = self.images(digest)?;
        let has: Vec<String> = images.iter().map(|image| image.platform().to_string()).collect();
        let suitable =
            images.into_iter().filter_map(|image| Some((distance(&image, platform)?, image)));
        match suitable.min_by_key(|&(distance, _)| distance) {
            Some((_, image)) => Ok(image),
            None if has.is_empty() => Err(Diagnostic::error("it is an artifact, not an image")),
            None => Err(Diagnostic::error(format!(
                "the image is for {}, not for {platform}",
                has.join(", ")
            ))
            .help(format!("build or pull it with --platform {platform}"))),
        }
    }

    fn read_image(&self, digest: &Digest, manifest: &Manifest) -> Result<Image, Diagnostic> {
        let config = self.json("the image's configuration", &manifest.config.digest)?;
        let cluster = describe(manifest, &config)?;
        Ok(Image { manifest: digest.clone(), cluster, document: manifest.clone(), config })
    }
}

/// How well an image fits a host, where lower is better, or `None` if it cannot run there.
fn distance(image: &Image, host: &Platform) -> Option<u8> {
    let platform = image.platform();
    let same_family = platform.os() == host.os() && platform.architecture() == host.architecture();
    if platform == *host {
        Some(0)
    } else if same_family && platform.variant() < host.variant() {
        // A processor runs what was built for earlier variants.
        Some(1)
    } else {
        image.config.runs_on_any_platform().then_some(2)
    }
}
