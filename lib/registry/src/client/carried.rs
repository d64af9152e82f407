//! Finds the container images that a cluster image carries: those that are attached to it, and
//! those in its `registry/` folder, where sealos keeps them.

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::Diagnostic;
use caulk_image::{Digest, Reference};
use caulk_oci::{ContainerImage, Signature, Store};

use super::Pushable;
use super::parts::{Foreign, ImageSource, Parts};
use crate::layout::{Contents, Distribution};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CarriedImage {
    /// The name as a Pod gives it.
    pub name: Reference,
    /// Whether it is in the `registry/` folder, where a name has usually lost its registry.
    pub is_in_folder: bool,
    /// The digest that any registry serves once the image is pushed. It is not the image's own if an
    /// index lacks platforms or foreign layers. It is `None` if the folders of the cluster image's
    /// platforms have different images of this name.
    pub digest: Option<Digest>,
}

/// A container image with its name and its content.
pub(super) struct Container {
    pub(super) name: Reference,
    pub(super) image: Pushable,
}

/// Lists the container images of a cluster image.
pub fn carried_images(store: &Store, image: &Digest) -> Result<Vec<CarriedImage>, Diagnostic> {
    let mut images = BTreeMap::<Reference, CarriedImage>::new();
    for container in Container::of(store, image)? {
        let parts = Parts::of(&container.image.source, &container.image.digest, Foreign::LeftOut);
        let digest = Some(parts.map_err(|error| error.context(&container.name))?.digest().clone());
        let own =
            CarriedImage { is_in_folder: container.is_in_folder(), name: container.name, digest };
        let first = images.entry(own.name.clone()).or_insert_with(|| own.clone());
        if first.is_in_folder && own.is_in_folder && first.digest != own.digest {
            first.digest = None;
        }
    }
    Ok(images.into_values().collect())
}

impl Pushable {
    /// The container image `name`, if an image of the store carries it. It is the one that
    /// `registry serve` would serve.
    pub fn carried(store: &Store, name: &Reference) -> Result<Option<Self>, Diagnostic> {
        let named = store.named_by_arrival()?;
        let images = || named.iter().map(|(_, image)| &image.digest);
        let attached = store.blobs().containers_newest_first(images()).into_iter();
        let attached = attached.filter_map(|container| Container::attached(store, container).ok());
        let in_folders = images().flat_map(|it| Container::in_folders(store, it)).flatten();
        Ok(attached
            .chain(in_folders)
            .find(|container| container.answers_to(name))
            .map(|it| it.image))
    }
}

impl Container {
    /// Those with the best claim to a tag come first: attached images, then the folders', and last
    /// the pinned names, whose tags are only informative.
    pub(super) fn of(store: &Store, image: &Digest) -> Result<Vec<Self>, Diagnostic> {
        let containers = store.blobs().container_images(image)?.into_iter();
        let mut all =
            containers.map(|it| Self::attached(store, it)).collect::<Result<Vec<_>, _>>()?;
        all.extend(Self::in_folders(store, image)?);
        all.sort_by_key(|container| container.name.digest().is_some());
        Ok(all)
    }

    /// The images of a repository in a registry's folder, each with its signatures.
    pub(super) fn in_repository(
        source: &ImageSource,
        Contents { tags, revisions }: &Contents,
    ) -> Vec<(Option<String>, Pushable)> {
        let mut signatures = BTreeMap::<Digest, Vec<Signature>>::new();
        let mut images = Vec::new();
        for (tag, digest) in tags {
            match Signature::tagged(tag, digest).filter(|it| revisions.contains(&it.subject)) {
                Some(it) => signatures.entry(it.subject.clone()).or_default().push(it),
                None => images.push((Some(tag.clone()), digest)),
            }
        }
        let entries: BTreeMap<_, _> = revisions.iter().map(|it| (it, source.entries(it))).collect();
        let reached: BTreeSet<_> = tags.values().chain(entries.values().flatten()).collect();
        images.extend(revisions.iter().filter(|it| !reached.contains(it)).map(|it| (None, it)));

        let with_signatures = |(tag, digest): (_, &Digest)| {
            let mut own = Vec::new();
            let mut seen = BTreeSet::new();
            let mut pending = vec![digest];
            while let Some(subject) = pending.pop() {
                if seen.insert(subject) {
                    let about = signatures.get(subject).map_or(&[][..], Vec::as_slice);
                    own.extend_from_slice(about);
                    pending.extend(about.iter().map(|signature| &signature.digest));
                    pending.extend(entries.get(subject).into_iter().flatten());
                }
            }
            (tag, Pushable { source: source.clone(), digest: digest.clone(), signatures: own })
        };
        images.into_iter().map(with_signatures).collect()
    }

    pub(super) fn is_in_folder(&self) -> bool {
        matches!(self.image.source, ImageSource::Folder(..))
    }

    fn attached(store: &Store, container: ContainerImage) -> Result<Self, Diagnostic> {
        let ContainerImage { name, digest, signatures } = container;
        let source = ImageSource::Store(store.blobs().clone());
        Ok(Self { name: name.parse()?, image: Pushable { source, digest, signatures } })
    }

    fn in_folders(store: &Store, image: &Digest) -> Result<Vec<Self>, Diagnostic> {
        let mut all = Vec::new();
        for platform in store.blobs().images(image)? {
            let Some(folder) = Distribution::in_image(store.tree(&platform)?) else { continue };
            let repositories = folder.repositories();
            let source = ImageSource::Folder(folder, *store.blobs().limits());
            for (repository, contents) in repositories {
                for (tag, image) in Self::in_repository(&source, &contents) {
                    let name = format!("{repository}{}", version(tag.as_deref(), &image.digest));
                    all.push(Self { name: name.parse()?, image });
                }
            }
        }
        Ok(all)
    }

    fn answers_to(&self, name: &Reference) -> bool {
        let own = &self.name;
        let has_lost_registry = self.is_in_folder() && own.registry().is_none();
        let has_version = match name.digest() {
            Some(digest) => *digest == self.image.digest,
            None => own.tag() == name.tag(),
        };
        has_version
            && own.repository() == name.repository()
            && (has_lost_registry || own.registry() == name.registry())
    }
}

/// `:TAG`, or else `@DIGEST`.
pub(super) fn version(tag: Option<&str>, digest: &Digest) -> String {
    tag.map_or_else(|| format!("@{digest}"), |tag| format!(":{tag}"))
}
