//! Maps repositories and tags to images.

use std::collections::{BTreeMap, BTreeSet};

use caulk_image::{Digest, Reference};

type Tags = BTreeMap<String, Digest>;

#[derive(Clone, Default)]
pub(super) struct Catalog {
    /// By repository, and then by the registry that the image came from.
    repositories: BTreeMap<String, BTreeMap<Origin, Tags>>,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Origin {
    /// `None` is Docker Hub, and so also this registry's own names.
    Registry(Option<String>),
    /// sealos drops the registry from a name.
    Unknown,
}

pub(super) enum Lookup<'a> {
    Found(&'a Digest),
    Missing,
    /// Several registries have images of this name.
    Ambiguous,
}

impl Catalog {
    /// The first image to be given a name keeps it.
    pub(super) fn add(&mut self, name: &Reference, digest: &Digest) {
        self.insert(name, Origin::Registry(name.registry().map(str::to_owned)), digest);
    }

    /// A name in a registry's folder, which may or may not start with its origin.
    pub(super) fn add_from_folder(&mut self, text: &str, digest: &Digest) {
        let Ok(name) = text.parse::<Reference>() else { return };
        if name.registry().is_some() || text.starts_with("docker.io/") {
            self.add(&name, digest);
        } else {
            self.insert(&name, Origin::Unknown, digest);
        }
    }

    pub(super) fn repositories(&self) -> impl Iterator<Item = &str> {
        self.repositories.keys().map(String::as_str)
    }

    /// Lists a repository's tags. `namespace` is the registry for which the client uses this one as
    /// a mirror.
    pub(super) fn tags(&self, name: &str, namespace: Option<&str>) -> BTreeSet<&str> {
        let sets = self.candidates(name, namespace).into_iter().flatten();
        sets.flat_map(Tags::keys).map(String::as_str).collect()
    }

    pub(super) fn find(&self, name: &str, namespace: Option<&str>, tag: &str) -> Lookup<'_> {
        for sets in self.candidates(name, namespace) {
            let mut digests: BTreeSet<_> = sets.iter().filter_map(|tags| tags.get(tag)).collect();
            match digests.pop_first() {
                Some(digest) if digests.is_empty() => return Lookup::Found(digest),
                Some(_) => return Lookup::Ambiguous,
                None => {}
            }
        }
        Lookup::Missing
    }

    /// Whether this name for `digest` would hide another image, or make a short name ambiguous.
    pub(super) fn clashes(&self, name: &Reference, digest: &Digest) -> bool {
        let origins = self.repositories.get(name.repository()).into_iter().flatten();
        let mut namesakes = origins.filter_map(|(_, tags)| tags.get(name.tag()?));
        namesakes.any(|other| other != digest)
    }

    /// Returns the tags from the registry that was asked for, and then those whose registry might
    /// be that one.
    fn candidates(&self, name: &str, namespace: Option<&str>) -> [Vec<&Tags>; 2] {
        let whole =
            namespace.map_or_else(|| name.to_owned(), |registry| format!("{registry}/{name}"));
        let Ok(whole) = whole.parse::<Reference>() else { return Default::default() };
        let asked = Origin::Registry(whole.registry().map(str::to_owned));
        let names_registry = namespace.is_some() || whole.registry().is_some();
        let origins = || self.repositories.get(whole.repository()).into_iter().flatten();
        let exact = origins().filter(|(origin, _)| **origin == asked);
        let possible =
            origins().filter(|(origin, _)| !names_registry || **origin == Origin::Unknown);
        [exact.map(|(_, tags)| tags).collect(), possible.map(|(_, tags)| tags).collect()]
    }

    fn insert(&mut self, name: &Reference, origin: Origin, digest: &Digest) {
        let origins = self.repositories.entry(name.repository().to_owned()).or_default();
        let tags = origins.entry(origin).or_default();
        if let Some(tag) = name.tag() {
            tags.entry(tag.to_owned()).or_insert_with(|| digest.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_image_is_never_served_as_another_registrys() {
        let mut catalog = Catalog::default();
        let names = [
            "a.example/web:1",
            "b.example/web:1",
            "a.example/db:1",
            "cache:1",
            "old:1",
            "docker.io/library/new:1",
        ];
        for name in names {
            match name {
                "cache:1" => catalog.add(&name.parse().unwrap(), &Digest::of(name.as_bytes())),
                _ => catalog.add_from_folder(name, &Digest::of(name.as_bytes())),
            }
        }
        for (name, namespace, expected) in [
            ("web", Some("b.example"), "b.example/web:1"),
            ("a.example/web", None, "a.example/web:1"),
            ("web", None, "ambiguous"),
            ("db", None, "a.example/db:1"),
            ("db", Some("docker.io"), "missing"),
            ("library/cache", Some("docker.io"), "cache:1"),
            ("cache", Some("a.example"), "missing"),
            ("library/old", Some("a.example"), "old:1"),
            ("library/new", Some("docker.io"), "docker.io/library/new:1"),
            ("library/new", Some("a.example"), "missing"),
        ] {
            let found = match catalog.find(name, namespace, "1") {
                Lookup::Found(digest) => {
                    names.into_iter().find(|name| Digest::of(name.as_bytes()) == *digest).unwrap()
                }
                Lookup::Missing => "missing",
                Lookup::Ambiguous => "ambiguous",
            };
            assert_eq!(found, expected, "{name} in {namespace:?}");
        }
    }
}
