//! Container images that are attached to a cluster image.
//!
//! They are further entries of its index, for the platform `unknown/unknown` as BuildKit's
//! attestations are. So they keep their digests, share blobs with every other image, and are
//! included wherever the index is copied whole.

use caulk_base::Diagnostic;
use caulk_image::Digest;

use super::{Blobs, Transaction};
use crate::{Descriptor, Document, Index, PlatformFields, media_type};

const NAME_ANNOTATION: &str = "caulk.container.name";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ContainerImage {
    /// The name as a Pod would give it.
    pub name: String,
    /// The digest of its manifest or index.
    pub digest: Digest,
}

impl Blobs {
    pub fn container_images(&self, image: &Digest) -> Result<Vec<ContainerImage>, Diagnostic> {
        let Document::Index(index) = self.document(image)?.1 else {
            return Ok(Vec::new());
        };
        let container = |entry: &Descriptor| {
            Some(ContainerImage {
                name: container_name(entry)?.clone(),
                digest: entry.digest.clone(),
            })
        };
        Ok(index.manifests.iter().filter_map(container).collect())
    }
}

impl Transaction {
    /// Stages `image` with `containers` in place of those it had, and returns the new digest.
    pub fn attach(
        &self,
        image: &Digest,
        containers: &[ContainerImage],
    ) -> Result<Digest, Diagnostic> {
        let mut entries = match self.blobs().document(image)? {
            (_, Document::Index(index)) => index.manifests,
            _ if containers.is_empty() => return Ok(image.clone()),
            (descriptor, Document::Manifest(_)) => {
                let platform = self.blobs().images(image)?.pop().map(|image| image.config.platform);
                vec![Descriptor { platform, ..descriptor }]
            }
        };
        entries.retain(|entry| container_name(entry).is_none());
        let mut containers = containers.to_vec();
        containers.sort();
        containers.dedup();
        for ContainerImage { name, digest } in containers {
            let mut entry = self.blobs().document(&digest).map_err(|error| error.context(&name))?.0;
            entry.platform = Some(PlatformFields::unknown());
            entry.annotations.insert(NAME_ANNOTATION.to_owned(), name);
            entries.push(entry);
        }
        Ok(self.put_json(media_type::INDEX, &Index::new(entries))?.digest)
    }
}

pub(super) fn container_name(entry: &Descriptor) -> Option<&String> {
    entry.annotations.get(NAME_ANNOTATION)
}
