//! Which image each tag is to mean in the site's registry.

use std::collections::BTreeMap;
use std::sync::Arc;

use caulk_base::Diagnostic;
use caulk_image::Digest;
use caulk_objects::relocation::path_at_site;
use caulk_spec::Entry;
use caulk_spec::record::{StepKey, StepKind};

use crate::{Carried, Inputs};

/// An entry that carries container images. A tag is written `/PATH:TAG`, as the site has it.
pub(crate) struct Carrier<'a> {
    pub(crate) entry: &'a Entry,
    pub(crate) images: Arc<[Carried]>,
    /// What its tags are to mean. Where another entry has a newer image of a tag, it is that one.
    pub(crate) tags: BTreeMap<String, Digest>,
    /// Those of its tags that have had another image.
    pub(crate) pins: BTreeMap<String, Digest>,
}

/// One entry's image of a tag.
struct Claim<'a> {
    image: &'a Carried,
    digest: &'a Digest,
    /// Whether this version of the entry has yet to be pushed.
    is_new: bool,
}

impl<'a> Carrier<'a> {
    pub(super) fn all(inputs: Inputs<'a>) -> Result<Vec<Self>, Diagnostic> {
        let record = inputs.record;
        let mut lists = Vec::new();
        for entry in &record.spec.image {
            let Some(state) = record.images.get(entry.id()) else { continue };
            let images =
                inputs.catalog.carried(&state.digest).map_err(|it| it.context(&entry.name))?;
            let pushed = record.success(&StepKey::of_image(StepKind::Push, entry.id(), None));
            let is_new = pushed.is_none_or(|it| it.image.as_ref() != Some(&state.digest));
            lists.extend((!images.is_empty()).then_some((entry, images, is_new)));
        }
        let mut claims: BTreeMap<String, Vec<Claim<'_>>> = BTreeMap::new();
        for (_, images, is_new) in &lists {
            for image in images.iter() {
                if let Some((tag, digest)) = image.tag_at_site().zip(image.digest.as_ref()) {
                    claims.entry(tag).or_default().push(Claim { image, digest, is_new: *is_new });
                }
            }
        }
        let known = &record.containers;
        let mut meanings = BTreeMap::new();
        for (tag, claims) in &claims {
            refuse_namesakes(tag, claims)?;
            let newest = claims.iter().rfind(|claim| claim.is_new);
            let as_before =
                claims.iter().find(|claim| known.digests.get(tag) == Some(claim.digest));
            meanings.extend(newest.or(as_before).or(claims.last()).map(|it| (tag, it.digest)));
        }

        let carrier = |(entry, images, _): &(&'a Entry, Arc<[Carried]>, bool)| {
            let tags = images.iter().filter_map(Carried::tag_at_site);
            let tags: BTreeMap<String, Digest> = tags
                .filter_map(|tag| Some((tag.clone(), (*meanings.get(&tag)?).clone())))
                .collect();
            let mut pins = tags.clone();
            pins.retain(|tag, digest| {
                known.outdated.contains(tag)
                    || known.digests.get(tag).is_some_and(|it| it != digest)
            });
            Self { entry, images: Arc::clone(images), tags, pins }
        };
        Ok(lists.iter().map(carrier).collect())
    }

    /// The names that a manifest may have for its images, as a relocation lists them.
    pub(super) fn names(&self) -> Vec<String> {
        let mut names = Vec::new();
        for image in self.images.iter() {
            let repository = format!("{}/{}", image.origin(), path_at_site(&image.name));
            names.extend(image.tag_at_site().map(|tag| format!("{}{tag}", image.origin())));
            let digests = image.name.digest().into_iter().chain(&image.digest);
            names.extend(digests.map(|digest| format!("{repository}@{digest}")));
        }
        names
    }

    /// Whether the image's tag is to mean another entry's image.
    pub(crate) fn is_superseded(&self, image: &Carried) -> bool {
        let meaning = image.tag_at_site().and_then(|tag| self.tags.get(&tag));
        meaning.is_some_and(|digest| Some(digest) != image.digest.as_ref())
    }
}

impl Carried {
    /// A name with a digest has none, since its tag is only a remark.
    fn tag_at_site(&self) -> Option<String> {
        let tag = self.name.tag().filter(|_| self.name.digest().is_none())?;
        Some(format!("/{}:{tag}", path_at_site(&self.name)))
    }

    /// It is empty if the image has lost it.
    fn origin(&self) -> &str {
        self.name.registry().unwrap_or(if self.is_in_folder { "" } else { "docker.io" })
    }
}

/// The site's names leave out the origin, so two registries' images could take each other's place.
fn refuse_namesakes(tag: &str, claims: &[Claim<'_>]) -> Result<(), Diagnostic> {
    let mut known = claims.iter().filter(|claim| !claim.image.origin().is_empty());
    let Some(first) = known.next() else { return Ok(()) };
    let is_other =
        |it: &&Claim<'_>| it.image.origin() != first.image.origin() && it.digest != first.digest;
    match known.find(is_other) {
        None => Ok(()),
        Some(other) => Err(Diagnostic::error(format!(
            "{} and {} would both be {} in the registry",
            first.image.name,
            other.image.name,
            tag.trim_start_matches('/')
        ))
        .help("give one of them another tag, and build its image again")),
    }
}
