//! One platform's image, and how it is chosen from an index.

use std::collections::BTreeMap;

use caulk_base::Diagnostic;
use caulk_image::{ClusterImage, Digest, Platform};

use crate::format::describe;
use crate::{Blobs, Descriptor, Document, ImageConfig, Manifest, PlatformFields};

#[derive(Clone, Debug)]
pub struct Image {
    pub manifest: Digest,
    pub cluster: ClusterImage,
    pub document: Manifest,
    pub config: ImageConfig,
    /// The platform that its index lists it for, or else its configuration's. A cross-build often
    /// leaves the builder's platform in the configuration, and runtimes go by the index.
    pub listed_for: PlatformFields,
}

impl Image {
    pub fn platform(&self) -> Platform {
        self.listed_for.platform()
    }

    /// Each layer, with the digest that the configuration gives for its plain tar.
    pub(crate) fn layers_with_diff_ids(
        &self,
    ) -> Result<impl Iterator<Item = (&Descriptor, &Digest)>, Diagnostic> {
        let (layers, diff_ids) = (&self.document.layers, &self.config.rootfs.diff_ids);
        if layers.len() != diff_ids.len() {
            return Err(Diagnostic::error(format!(
                "the image is damaged: it has {} layers, and its configuration names {}",
                layers.len(),
                diff_ids.len()
            )));
        }
        Ok(layers.iter().zip(diff_ids))
    }
}

impl Blobs {
    /// The images of each platform under `digest` that are present, without attachments.
    pub fn images(&self, digest: &Digest) -> Result<Vec<Image>, Diagnostic> {
        let mut images = Vec::new();
        let mut listed = BTreeMap::<Digest, Vec<PlatformFields>>::new();
        self.walk(
            digest,
            |entry| !entry.is_attachment(),
            |descriptor, document| {
                match document {
                    Document::Index(index) => {
                        for entry in index.manifests.iter().filter(|it| !it.is_attachment()) {
                            let platform = entry.platform.clone();
                            let platforms = listed.entry(entry.digest.clone()).or_default();
                            platforms.extend(platform.filter(|it| !it.architecture.is_empty()));
                        }
                    }
                    Document::Manifest(manifest) if manifest.is_image() => {
                        let image = self.read_image(&descriptor.digest, manifest)?;
                        let mut platforms = listed.remove(&descriptor.digest).unwrap_or_default();
                        let count = self.limits().includes.check(platforms.len());
                        count.map_err(|error| error.context("the platforms of one manifest"))?;
                        platforms.extend(platforms.is_empty().then(|| image.listed_for.clone()));
                        let listed = |listed_for| Image { listed_for, ..image.clone() };
                        images.extend(platforms.into_iter().map(listed));
                    }
                    Document::Manifest(_) => {}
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

    /// Fails unless a node of `platform` can use this container image with no other source of
    /// layers. An artifact, such as a chart, suits every platform.
    pub fn require_platform(&self, digest: &Digest, platform: &Platform) -> Result<(), Diagnostic> {
        if self.images(digest)?.is_empty() {
            return Ok(());
        }
        let layers = self.image(digest, platform)?.document.layers;
        match layers.iter().find(|layer| self.is_left_outside(layer)) {
            Some(layer) => Err(Diagnostic::error(format!(
                "its foreign layer {} for {platform} is not in its registry",
                layer.digest.short()
            ))
            .help("copy the image with `skopeo copy` to an archive, which takes the layer in")),
            None => Ok(()),
        }
    }

    fn read_image(&self, digest: &Digest, manifest: &Manifest) -> Result<Image, Diagnostic> {
        let config: ImageConfig =
            self.json("the image's configuration", &manifest.config.digest)?;
        let cluster = describe(manifest, &config)?;
        let listed_for = config.platform.clone();
        let document = manifest.clone();
        Ok(Image { manifest: digest.clone(), cluster, document, config, listed_for })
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
