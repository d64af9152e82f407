//! Stages one container image: from its archive, from the store, or from its registry.

use caulk_base::Diagnostic;
use caulk_image::{Digest, Platform, Reference};
use caulk_oci::{ContainerImage, Descriptor, Index, Signature, archive, media_type};

use super::{Containers, Mention};
use crate::build::content::Content;

impl Containers<'_> {
    /// Stages a container image with its signatures. It is narrowed to `platforms`, unless its name
    /// or a signature holds its digest, or it is an artifact.
    pub(super) fn stage(
        &self,
        mention: &Mention,
        platforms: &[Platform],
    ) -> Result<ContainerImage, Diagnostic> {
        let name = &mention.name.reference;
        let (whole, mut signatures) = match &mention.archive {
            Some(archive) => self.with_named_signatures(name, self.unpack(archive, name)?)?,
            None => self.find(mention, platforms)?,
        };
        let blobs = self.transaction.blobs();
        platforms.iter().try_for_each(|platform| blobs.require_platform(&whole, platform))?;
        if name.digest().is_some_and(|pinned| *pinned != whole) {
            return Err(Diagnostic::error(format!("its archive holds {whole}")));
        }
        let keeps_digest = name.digest().is_some()
            || signatures.iter().any(|signature| signature.subject == whole)
            || blobs.images(&whole)?.is_empty();
        let digest = if keeps_digest { whole.clone() } else { self.narrow(&whole, platforms)? };
        let left_out = &blobs.documents(&whole)? - &blobs.documents(&digest)?;
        signatures.retain(|signature| !left_out.contains(&signature.subject));
        Ok(ContainerImage { name: name.in_full(), digest, signatures })
    }

    fn narrow(&self, whole: &Digest, platforms: &[Platform]) -> Result<Digest, Diagnostic> {
        let blobs = self.transaction.blobs();
        let mut entries = Vec::new();
        let mut needs_index = false;
        for platform in platforms {
            let image = blobs.image(whole, platform)?;
            // Without an index, a runtime would believe the configuration.
            let is_mislabelled = image.platform() != image.config.platform.platform();
            needs_index |= is_mislabelled;
            let (manifest, _) = blobs.document(&image.manifest)?;
            let platform = if is_mislabelled { image.listed_for } else { image.config.platform };
            entries.push(Descriptor { platform: Some(platform), ..manifest });
        }
        entries.dedup();
        match &entries[..] {
            [only] if !needs_index => Ok(only.digest.clone()),
            _ => Ok(self.transaction.put_json(media_type::INDEX, &Index::new(entries))?.digest),
        }
    }

    fn find(
        &self,
        Mention { name, .. }: &Mention,
        platforms: &[Platform],
    ) -> Result<(Digest, Vec<Signature>), Diagnostic> {
        let reference = &name.reference;
        let can_pull = self.remote.registries.can_locate(name);
        if self.options.names.contains(reference) {
            return Err(Diagnostic::error("that is the name of the image being built")
                .help("give -t another"));
        }
        let blobs = self.store.blobs();
        let suits = |digest| platforms.iter().all(|it| blobs.require_platform(digest, it).is_ok());
        match &self.store.resolve(reference)? {
            Some(stored) if suits(stored) || !can_pull => {
                self.with_named_signatures(reference, stored.clone())
            }
            None if !can_pull => {
                Err(Diagnostic::error("it is not in the store, and its name has no registry")
                    .help("load it, or set CAULK_DEFAULT_REGISTRY, to docker.io for Docker Hub"))
            }
            _ => self.remote.stage(name, platforms, self.transaction),
        }
    }

    fn with_named_signatures(
        &self,
        name: &Reference,
        image: Digest,
    ) -> Result<(Digest, Vec<Signature>), Diagnostic> {
        if self.remote.registries.skips_signatures {
            return Ok((image, Vec::new()));
        }
        self.transaction.named_signatures(Some(name), &image).map(|signatures| (image, signatures))
    }

    fn unpack(&self, archive: &Content, name: &Reference) -> Result<Digest, Diagnostic> {
        let images = archive::stage_containers(
            self.transaction,
            archive.open().map_err(Diagnostic::from_io)?,
        )?;
        let only = images.first().filter(|first| images.iter().all(|it| it.digest == first.digest));
        let image = only.or_else(|| images.iter().find(|image| image.name.as_ref() == Some(name)));
        let several =
            || Diagnostic::error("its archive holds several images, and none of that name");
        Ok(image.ok_or_else(several)?.digest.clone())
    }
}
