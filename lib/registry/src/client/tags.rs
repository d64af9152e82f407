//! Decides what a tag will mean after a push. Others may depend on a site's tag, so it loses no
//! platform.

use std::collections::BTreeSet;
use std::fmt::Display;

use caulk_base::Diagnostic;
use caulk_image::{Digest, Platform};
use caulk_oci::{Descriptor, Document, ImageConfig, media_type};
use serde_json::{Value, json};

use super::Repository;
use super::parts::{Encoded, Parts};

/// BuildKit's annotation for the manifest that an entry of an index attests.
const ATTESTED: &str = "vnd.docker.reference.digest";

/// What must survive of the image that a tag has in the registry.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Spared {
    Nothing,
    /// Its platforms, if it has several. This is for a push that the user has typed.
    SeveralPlatforms,
    /// Its platforms. This is for a push of a cluster's images, since other clusters may share the
    /// registry.
    EveryPlatform,
    /// The image itself.
    Everything,
}

pub(super) enum Tagged {
    Ours,
    /// The registry's image stays.
    Theirs(Digest),
    Joined(Box<Joined>),
}

/// An index of our platforms and of those that only the registry's image has.
pub(super) struct Joined {
    index: Encoded,
    spared: BTreeSet<Platform>,
}

/// An entry of an index. Its JSON has the fields that caulk does not read, such as `os.version`.
struct Entry {
    descriptor: Descriptor,
    json: Value,
}

impl Tagged {
    /// What is to be put under the tag.
    pub(super) fn document<'a>(&'a self, ours: &'a Parts<'_>) -> Option<&'a Encoded> {
        match self {
            Self::Ours => Some(&ours.top),
            Self::Theirs(_) => None,
            Self::Joined(joined) => Some(&joined.index),
        }
    }

    pub(super) fn digest<'a>(&'a self, ours: &'a Parts<'_>) -> &'a Digest {
        match self {
            Self::Ours => ours.digest(),
            Self::Theirs(digest) => digest,
            Self::Joined(joined) => &joined.index.descriptor.digest,
        }
    }
}

impl Joined {
    pub(super) fn warning(&self, name: impl Display) -> Diagnostic {
        let spared = list(&self.spared);
        Diagnostic::warning(format!(
            "{name} keeps the image that it had for {spared}, and has a new digest"
        ))
        .help("push an image that has those platforms too")
    }
}

impl Repository {
    pub(super) fn image_for_tag(
        &self,
        tag: &str,
        parts: &Parts<'_>,
        spared: Spared,
    ) -> Result<Tagged, Diagnostic> {
        if spared == Spared::Nothing {
            return Ok(Tagged::Ours);
        }
        let Some(bytes) = self.other_document(tag, parts.digest())? else {
            return Ok(Tagged::Ours);
        };
        let there = Digest::of(&bytes);
        if spared == Spared::Everything {
            return Ok(Tagged::Theirs(there));
        }
        let theirs = match Document::parse(&bytes) {
            Ok(Document::Manifest(_)) if spared == Spared::SeveralPlatforms => Vec::new(),
            Ok(_) => entries(&bytes, |config| self.small_blob(config))?,
            Err(_) => Vec::new(),
        };
        let ours = entries(&parts.top.bytes, |config| parts.source.read(&config.digest))?;
        let (before, after) = (platforms(&theirs), platforms(&ours));
        let lost = &before - &after;
        if spared == Spared::SeveralPlatforms
            && (before.len() < 2 || lost.is_empty() || runs_on_any_platform(parts, &ours))
        {
            return Ok(Tagged::Ours);
        }
        let is_there =
            |it: &Entry| theirs.iter().any(|their| their.descriptor.digest == it.descriptor.digest);
        if theirs.len() > ours.len() && ours.iter().all(is_there) {
            return Ok(Tagged::Theirs(there));
        }
        if lost.is_empty() {
            return Ok(Tagged::Ours);
        }
        // A cluster image's container images are for all its platforms, so two cannot be mixed.
        if after.is_empty() || ours.iter().chain(&theirs).any(|it| it.descriptor.is_carried()) {
            let message = format!("the tag `{tag}` there would lose {}", list(&lost));
            return Err(Diagnostic::error(message)
                .help("build for those platforms too, take another tag, or replace it with `caulk push --force`"));
        }
        Ok(Tagged::Joined(Box::new(join(&ours, &theirs, lost)?)))
    }
}

fn join(
    ours: &[Entry],
    theirs: &[Entry],
    spared: BTreeSet<Platform>,
) -> Result<Joined, Diagnostic> {
    let is_spared = |entry: &&Entry| entry.platform().is_some_and(|it| spared.contains(&it));
    let kept: Vec<&Entry> = theirs.iter().filter(is_spared).collect();
    let attests_kept = |entry: &&Entry| {
        let attested = entry.descriptor.annotations.get(ATTESTED);
        kept.iter().any(|it| attested == Some(&it.descriptor.digest.to_string()))
    };
    let all: Vec<&Entry> =
        ours.iter().chain(kept.iter().copied()).chain(theirs.iter().filter(attests_kept)).collect();
    let is_dockers = all.iter().all(|it| it.descriptor.media_type == media_type::DOCKER_MANIFEST);
    let media_type = if is_dockers { media_type::DOCKER_INDEX } else { media_type::INDEX };
    let manifests: Vec<&Value> = all.iter().map(|entry| &entry.json).collect();
    let index = json!({"schemaVersion": 2, "mediaType": media_type, "manifests": manifests});
    Ok(Joined { index: Encoded::json(media_type, &index)?, spared })
}

/// The entries of an index, or the entry that a manifest would have in one.
fn entries(
    bytes: &[u8],
    read: impl Fn(&Descriptor) -> Result<Vec<u8>, Diagnostic>,
) -> Result<Vec<Entry>, Diagnostic> {
    let document = Document::parse(bytes)?;
    let mut descriptor =
        Descriptor::new(document.media_type(), Digest::of(bytes), bytes.len() as u64);
    match document {
        Document::Index(index) => {
            let json: Value = serde_json::from_slice(bytes).unwrap_or_default();
            let json = json["manifests"].as_array().into_iter().flatten().cloned();
            let pairs = index.manifests.into_iter().zip(json);
            Ok(pairs.map(|(descriptor, json)| Entry { descriptor, json }).collect())
        }
        Document::Manifest(manifest) => {
            if manifest.is_image() {
                let config = serde_json::from_slice::<ImageConfig>(&read(&manifest.config)?);
                descriptor.platform = config.ok().map(|config| config.platform);
            }
            Ok(vec![Entry { json: json!(descriptor), descriptor }])
        }
    }
}

/// Whether this is a cluster image for any host, which names one platform only because it must.
fn runs_on_any_platform(parts: &Parts<'_>, ours: &[Entry]) -> bool {
    let config = |entry: &Entry| match parts.source.document(&entry.descriptor.digest).ok()?.0 {
        Document::Manifest(manifest) => {
            serde_json::from_slice::<ImageConfig>(&parts.source.read(&manifest.config.digest).ok()?)
                .ok()
        }
        Document::Index(_) => None,
    };
    let own = ours.iter().filter(|entry| entry.platform().is_some());
    own.filter_map(config).any(|config| config.runs_on_any_platform())
}

impl Entry {
    fn platform(&self) -> Option<Platform> {
        let fields = self.descriptor.platform.as_ref().filter(|it| !it.architecture.is_empty())?;
        (!self.descriptor.is_attachment()).then(|| fields.platform())
    }
}

fn platforms(entries: &[Entry]) -> BTreeSet<Platform> {
    entries.iter().filter_map(Entry::platform).collect()
}

fn list(platforms: &BTreeSet<Platform>) -> String {
    platforms.iter().map(Platform::to_string).collect::<Vec<_>>().join(", ")
}
