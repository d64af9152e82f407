//! Container images that are attached to a cluster image.
//!
//! They and their signatures are further entries of its index, for the platform `unknown/unknown`
//! as BuildKit's attestations are. So they keep their digests, share blobs with every other image,
//! and are included wherever the index is copied whole.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::Diagnostic;
use caulk_image::{Digest, Reference};
use jiff::Timestamp;

use super::{Blobs, Transaction};
use crate::{Descriptor, Document, Index, PlatformFields, Signature, media_type};

const NAME_ANNOTATION: &str = "caulk.container.name";
/// On a signature, the name of its container image.
const SIGNED_ANNOTATION: &str = "caulk.signature.container";
const TAG_ANNOTATION: &str = "caulk.signature.tag";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ContainerImage {
    /// The name as a Pod would give it.
    pub name: String,
    /// The digest of its manifest or index.
    pub digest: Digest,
    pub signatures: Vec<Signature>,
}

impl ContainerImage {
    /// Every blob that it and its signatures need, once each.
    pub fn closure(&self, blobs: &Blobs) -> Result<Vec<Descriptor>, Diagnostic> {
        let mut closure = blobs.closure(&self.digest)?;
        for signature in &self.signatures {
            closure.extend(blobs.closure(&signature.digest)?);
        }
        let mut seen = BTreeSet::new();
        closure.retain(|blob| seen.insert(blob.digest.clone()));
        Ok(closure)
    }

    /// The names under which a registry serves it and its signatures. Its own comes first.
    pub fn served_names(&self) -> Result<Vec<(Reference, Digest)>, Diagnostic> {
        let name: Reference = self.name.parse()?;
        let mut names = vec![(name.clone(), self.digest.clone())];
        for signature in &self.signatures {
            names.push((signature.name_beside(&name)?, signature.digest.clone()));
        }
        Ok(names)
    }
}

impl Blobs {
    pub fn container_images(&self, image: &Digest) -> Result<Vec<ContainerImage>, Diagnostic> {
        let Document::Index(index) = self.document(image)?.1 else {
            return Ok(Vec::new());
        };
        let mut signatures = BTreeMap::<&String, Vec<Signature>>::new();
        for entry in &index.manifests {
            let annotation = |key| entry.annotations.get(key);
            if let Some((name, tag)) = annotation(SIGNED_ANNOTATION).zip(annotation(TAG_ANNOTATION))
            {
                signatures.entry(name).or_default().extend(Signature::tagged(tag, &entry.digest));
            }
        }
        let container = |entry: &Descriptor| {
            let name = entry.annotations.get(NAME_ANNOTATION)?;
            let signatures = signatures.get(name).cloned().unwrap_or_default();
            Some(ContainerImage { name: name.clone(), digest: entry.digest.clone(), signatures })
        };
        Ok(index.manifests.iter().filter_map(container).collect())
    }

    /// The container images of all `images`, which must be in the order of
    /// [`Store::named_by_arrival`](crate::Store::named_by_arrival). A damaged image is skipped.
    ///
    /// Where a tag has moved, the newer container image comes first: the one whose configuration has
    /// the later date, or else the one that arrived later. Pinned names come last, since their tags
    /// are only informative.
    pub fn containers_newest_first<'a>(
        &self,
        images: impl IntoIterator<Item = &'a Digest>,
    ) -> Vec<ContainerImage> {
        let mut by_name = BTreeMap::<String, Vec<ContainerImage>>::new();
        for container in images.into_iter().flat_map(|it| self.container_images(it)).flatten() {
            let namesakes = by_name.entry(container.name.clone()).or_default();
            let is_newer = namesakes.first().is_some_and(|first| self.is_newer(&container, first));
            namesakes.insert(if is_newer { 0 } else { namesakes.len() }, container);
        }
        let mut containers: Vec<_> = by_name.into_values().flatten().collect();
        containers.sort_by_key(|container| container.name.contains('@'));
        containers
    }

    fn is_newer(&self, one: &ContainerImage, other: &ContainerImage) -> bool {
        let created = |container: &ContainerImage| {
            let images = self.images(&container.digest).ok()?;
            images.into_iter().filter_map(|it| it.config.created?.parse::<Timestamp>().ok()).max()
        };
        one.digest != other.digest && created(one).zip(created(other)).is_some_and(|(a, b)| a > b)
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
        entries.retain(|entry| !entry.is_carried());
        let mut containers = containers.to_vec();
        containers.sort();
        containers.dedup();
        for ContainerImage { name, digest, signatures } in containers {
            let mut add = |digest: &Digest, annotations: &[(&str, &str)]| {
                let mut entry = self.blobs().document(digest).map_err(|it| it.context(&name))?.0;
                entry.platform = Some(PlatformFields::unknown());
                entry.annotations.extend(annotations.iter().map(|&(k, v)| (k.into(), v.into())));
                entries.push(entry);
                Ok::<_, Diagnostic>(())
            };
            add(&digest, &[(NAME_ANNOTATION, &name)])?;
            for it in signatures {
                add(&it.digest, &[(SIGNED_ANNOTATION, &name), (TAG_ANNOTATION, &it.tag())])?;
            }
        }
        Ok(self.put_json(media_type::INDEX, &Index::new(entries))?.digest)
    }
}

impl Descriptor {
    /// Whether this entry of an index is a container image, or a signature of one.
    pub fn is_carried(&self) -> bool {
        [NAME_ANNOTATION, SIGNED_ANNOTATION].iter().any(|key| self.annotations.contains_key(*key))
    }
}
