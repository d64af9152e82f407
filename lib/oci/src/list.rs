//! Joins the images of single platforms into one index, with the container images that each carries.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::Diagnostic;
use caulk_image::{Digest, Platform};

use crate::{Blobs, ContainerImage, Descriptor, Document, Index, Transaction, media_type};

/// One platform of a list.
#[derive(Clone, Debug)]
pub struct ListMember {
    pub platform: Platform,
    pub manifest: Digest,
    pub annotations: BTreeMap<String, String>,
    /// They may hold other platforms too.
    containers: Vec<ContainerImage>,
}

impl Blobs {
    /// The platforms of an image that are present.
    pub fn list_members(&self, image: &Digest) -> Result<Vec<ListMember>, Diagnostic> {
        let entries = match self.document(image)?.1 {
            Document::Index(index) => index.manifests,
            Document::Manifest(_) => Vec::new(),
        };
        let carried = self.container_images(image)?;
        let member = |image: crate::Image| {
            let platform = image.platform();
            let entry = entries.iter().find(|entry| entry.digest == image.manifest);
            let is_for_it =
                |it: &&ContainerImage| self.require_platform(&it.digest, &platform).is_ok();
            ListMember {
                annotations: entry.map(|it| it.annotations.clone()).unwrap_or_default(),
                containers: carried.iter().filter(is_for_it).cloned().collect(),
                manifest: image.manifest,
                platform,
            }
        };
        Ok(self.images(image)?.into_iter().map(member).collect())
    }
}

impl Transaction {
    /// Stages the index of `members`, and returns its digest.
    pub fn put_list(&self, members: &[ListMember]) -> Result<Digest, Diagnostic> {
        let mut entries = Vec::new();
        let mut by_name = BTreeMap::<&str, Vec<(&Platform, &ContainerImage)>>::new();
        for ListMember { platform, manifest, annotations, containers } in members {
            let annotations = annotations.clone();
            entries.push(Descriptor { annotations, ..self.entry(manifest, platform)? });
            for container in containers {
                by_name.entry(&container.name).or_default().push((platform, container));
            }
        }
        let join = |(name, parts): (&&str, &Vec<_>)| {
            self.join(name, parts).map_err(|error| error.context(name))
        };
        let containers = by_name.iter().map(join).collect::<Result<Vec<_>, _>>()?;
        self.attach(&self.put_json(media_type::INDEX, &Index::new(entries))?.digest, &containers)
    }

    /// Makes one container image of those that the platforms carry under one name.
    fn join(
        &self,
        name: &str,
        parts: &[(&Platform, &ContainerImage)],
    ) -> Result<ContainerImage, Diagnostic> {
        if let [(_, first), others @ ..] = parts
            && others.iter().all(|(_, other)| other.digest == first.digest)
        {
            return Ok((*first).clone());
        }
        let mut entries = Vec::new();
        let mut signatures = BTreeSet::new();
        for (platform, container) in parts {
            let manifest = self.blobs().image(&container.digest, platform)?.manifest;
            signatures.extend(container.signatures.iter().filter(|it| it.subject == manifest));
            entries.push(self.entry(&manifest, platform)?);
        }
        let digest = self.put_json(media_type::INDEX, &Index::new(entries))?.digest;
        let signatures = signatures.into_iter().cloned().collect();
        Ok(ContainerImage { name: name.to_owned(), digest, signatures })
    }

    fn entry(&self, manifest: &Digest, platform: &Platform) -> Result<Descriptor, Diagnostic> {
        Ok(Descriptor { platform: Some(platform.into()), ..self.blobs().document(manifest)?.0 })
    }
}
