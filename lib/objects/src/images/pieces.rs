//! Puts together a name that a mapping gives as a repository and a tag, and perhaps a registry.

use std::ops::Range;

use caulk_image::Reference;

use super::names::{has_registry, is_tagged};
use super::outline::{Id, Outline};
use super::scope::Scope;

pub(super) struct Pieces {
    pub(super) name: String,
    pub(super) registry: Option<Range<usize>>,
}

/// The name whose repository is the value of the entry `id`, if it is such a piece.
pub(super) fn assemble(outline: &Outline<'_>, id: Id, scope: Scope) -> Option<Pieces> {
    let first_of = |mapping: Id, keys: &[&str]| {
        keys.iter().find_map(|key| outline.short_span(outline.child(mapping, key)?))
    };
    let (key, mapping) = (outline.entries[id].key, outline.entries[id].parent?);
    let is_image = matches!(key, "image" | "imageName" | "baseImage");
    let is_repository = match key {
        "repository" | "repo" => first_of(mapping, &["image"]).is_none(),
        "name" => scope.is_among_images && first_of(mapping, &["repository", "image"]).is_none(),
        _ => is_image,
    };
    let repository = outline.short_value(id).filter(|it| is_repository && !is_tagged(it))?;

    // A chart and a git repository have versions too.
    let has_versions = is_image || scope.is_among_images;
    let hub = scope.hub.filter(|_| is_image && !repository.contains('/'));
    let tag = first_of(mapping, &["tag", "imageTag"])
        .or_else(|| first_of(mapping, &["version"]).filter(|_| has_versions))
        .or_else(|| first_of(hub?, &["tag"]));
    let digest = first_of(mapping, &["digest"]);
    tag.as_ref().or(digest.as_ref())?;
    let prefixes = ["registry", "hub", "repository"];
    let registry = first_of(mapping, &prefixes[..if key == "repository" { 2 } else { 3 }])
        .or_else(|| first_of(hub?, &["hub"]))
        .filter(|_| !has_registry(repository));

    let text = |span: Range<usize>| &outline.text[span];
    let mut name = registry.clone().map(|it| format!("{}/", text(it))).unwrap_or_default();
    name += repository;
    for piece in [tag, digest].into_iter().flatten().map(text) {
        name.extend([if piece.starts_with("sha256:") { "@" } else { ":" }, piece]);
    }
    name.parse::<Reference>().is_ok().then_some(Pieces { name, registry })
}
