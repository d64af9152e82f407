//! Marks all that the used images of a registry's folder lead to, and lists the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use caulk_base::{Diagnostic, RelPath};
use caulk_image::Digest;
use caulk_kubeadm::probe::RegistryContents;
use serde_json::Value;

use super::ImageUses;

const TOP: &str = "docker/registry/v2";

/// What one registry can do without.
#[derive(Clone, Debug, Default)]
pub struct Garbage {
    /// Each is `REPOSITORY:TAG`, or `REPOSITORY@DIGEST` where no tag leads to it.
    pub images: BTreeSet<String>,
    pub bytes: u64,
    /// The folders to delete, in this order, so that no tag is ever served without its blobs.
    pub paths: Vec<RelPath>,
    /// The blobs that stay.
    pub(crate) spared: Vec<Digest>,
}

impl Garbage {
    /// Fails if a used image's manifest cannot be read, since its layers are then not known.
    pub fn find(contents: &RegistryContents, uses: &ImageUses) -> Result<Self, Diagnostic> {
        let folder = Folder::read(contents);
        let used = folder.used(uses)?;
        let parts: BTreeSet<&Digest> = folder.manifests.values().flat_map(|it| &it.parts).collect();
        let tagged: BTreeSet<&Digest> = folder.tags().map(|(_, _, digest)| digest).collect();

        let mut garbage = Self::default();
        let mut links: Vec<&Link<'_>> = folder.links.iter().collect();
        links.retain(|link| !used.contains(&link.target));
        links.sort_by_key(|link| !matches!(link.role, Role::Tag(_)));
        for Link { folder, repository, role, target } in links {
            let path = match role {
                Role::Tag(tag) => {
                    garbage.images.insert(format!("{repository}:{tag}"));
                    folder.trim_end_matches("/current")
                }
                Role::Revision if !parts.contains(target) && !tagged.contains(target) => {
                    garbage.images.insert(format!("{repository}@{target}"));
                    folder
                }
                Role::Revision | Role::Other => folder,
            };
            garbage.paths.push(format!("{TOP}/{path}").parse()?);
        }
        for (digest, (path, size)) in folder.blobs {
            if used.contains(&digest) {
                garbage.spared.push(digest);
            } else {
                garbage.bytes = garbage.bytes.saturating_add(size);
                garbage.paths.push(format!("{TOP}/{path}").parse()?);
            }
        }
        Ok(garbage)
    }
}

/// Such as `2 container images, 31.4 MB`.
impl fmt::Display for Garbage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.images.len();
        let plural = if count == 1 { "" } else { "s" };
        write!(f, "{count} container image{plural}, {}", megabytes(self.bytes))
    }
}

pub(crate) fn megabytes(bytes: u64) -> String {
    format!("{:.1} MB", bytes as f64 / 1e6)
}

/// Whatever is not named as a registry names its files is not in here, and so is never deleted.
struct Folder<'a> {
    links: Vec<Link<'a>>,
    /// The path and the size of each.
    blobs: BTreeMap<Digest, (&'a str, u64)>,
    manifests: BTreeMap<Digest, Manifest>,
}

struct Link<'a> {
    folder: &'a str,
    repository: &'a str,
    role: Role<'a>,
    target: Digest,
}

enum Role<'a> {
    Tag(&'a str),
    Revision,
    /// A layer, or what a tag has meant before.
    Other,
}

/// A manifest, or an index.
struct Manifest {
    parts: Vec<Digest>,
    /// The image that it signs or describes.
    subject: Option<Digest>,
}

impl<'a> Folder<'a> {
    fn read(contents: &'a RegistryContents) -> Self {
        let links = contents.links.iter().filter_map(|(folder, text)| Link::read(folder, text));
        let mut blobs = BTreeMap::new();
        let mut manifests = BTreeMap::new();
        for (path, blob) in &contents.blobs {
            let Some(digest) = path.rsplit('/').next().and_then(Digest::from_hex) else { continue };
            let is_intact = Digest::of(&blob.content) == digest;
            let manifest = Manifest::read(&blob.content).filter(|_| is_intact);
            manifests.extend(manifest.map(|manifest| (digest.clone(), manifest)));
            blobs.insert(digest, (path.as_str(), blob.size));
        }
        Self { links: links.collect(), blobs, manifests }
    }

    /// The repository, the name and the target of each.
    fn tags(&self) -> impl Iterator<Item = (&str, &str, &Digest)> {
        self.links.iter().filter_map(|link| match link.role {
            Role::Tag(tag) => Some((link.repository, tag, &link.target)),
            _ => None,
        })
    }

    fn used(&self, uses: &ImageUses) -> Result<BTreeSet<Digest>, Diagnostic> {
        let mut signatures = BTreeMap::<Digest, Vec<&Digest>>::new();
        for (_, tag, digest) in self.tags() {
            let hex = tag.strip_prefix("sha256-").and_then(|rest| rest.split('.').next());
            if let Some(subject) = hex.and_then(Digest::from_hex) {
                signatures.entry(subject).or_default().push(digest);
            }
        }
        for (digest, manifest) in &self.manifests {
            if let Some(subject) = manifest.subject.clone() {
                signatures.entry(subject).or_default().push(digest);
            }
        }

        let named = self.tags().filter(|(repository, tag, _)| uses.has_tag(repository, tag));
        let mut pending: Vec<&Digest> = named.map(|(_, _, digest)| digest).collect();
        pending.extend(self.blobs.keys().filter(|digest| uses.has_digest(digest)));
        let mut used = BTreeSet::new();
        while let Some(digest) = pending.pop() {
            if used.insert(digest.clone()) {
                pending.extend(self.manifests.get(digest).into_iter().flat_map(|it| &it.parts));
                pending.extend(signatures.get(digest).into_iter().flatten());
            }
        }

        let is_unreadable = |Link { role, target, .. }: &&Link<'_>| {
            !matches!(role, Role::Other)
                && used.contains(target)
                && self.blobs.contains_key(target)
                && !self.manifests.contains_key(target)
        };
        match self.links.iter().find(is_unreadable) {
            None => Ok(used),
            Some(Link { repository, target, .. }) => Err(Diagnostic::error(format!(
                "{repository}@{target} is in use, and its manifest is damaged"
            ))
            .help(format!(
                "copy {TOP}/{}/data from another master's registry",
                self.blobs[target].0
            ))),
        }
    }
}

impl<'a> Link<'a> {
    fn read(folder: &'a str, text: &str) -> Option<Self> {
        // No part of a repository's name starts with `_`.
        let (repository, rest) = folder.strip_prefix("repositories/")?.split_once("/_")?;
        let role = match rest.split('/').collect::<Vec<_>>()[..] {
            ["manifests", "tags", tag, "current"] => Role::Tag(tag),
            ["manifests", "revisions", "sha256", _] => Role::Revision,
            ["manifests", "tags", _, "index", "sha256", _] | ["layers", "sha256", _] => Role::Other,
            _ => return None,
        };
        Some(Self { folder, repository, role, target: text.parse().ok()? })
    }
}

impl Manifest {
    fn read(bytes: &[u8]) -> Option<Self> {
        let document: Value = serde_json::from_slice(bytes).ok()?;
        // Docker's first schema has `fsLayers`, each with a `blobSum`.
        let digest =
            |part: &Value| part.get("digest").or(part.get("blobSum"))?.as_str()?.parse().ok();
        let lists = ["manifests", "layers", "fsLayers"].map(|name| document[name].as_array());
        let parts = lists.into_iter().flatten().flatten().chain([&document["config"]]);
        Some(Self {
            parts: parts.filter_map(digest).collect(),
            subject: digest(&document["subject"]),
        })
    }
}
