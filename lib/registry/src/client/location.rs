//! Finds the registry and the repository that an image's name refers to.

use std::fmt;
use std::str::FromStr;

use caulk_base::Diagnostic;
use caulk_fetch::Url;
use caulk_image::Reference;

pub(super) const DOCKER_HUB: &str = "docker.io";
const DOCKER_HUB_API: &str = "registry-1.docker.io";
const DOCKER_HUB_NAMES: [&str; 3] = [DOCKER_HUB, "index.docker.io", DOCKER_HUB_API];

/// A registry's host and port, with one spelling for Docker Hub.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Host(String);

impl Host {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn is_docker_hub(&self) -> bool {
        self.0 == DOCKER_HUB
    }

    pub(super) fn api(&self, scheme: &str) -> Result<Url, Diagnostic> {
        let host = if self.is_docker_hub() { DOCKER_HUB_API } else { &self.0 };
        format!("{scheme}://{host}/v2/").parse()
    }
}

impl FromStr for Host {
    type Err = Diagnostic;

    /// A scheme and a path are dropped, as `docker login` drops them.
    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let text = text.split_once("://").map_or(text, |(_, rest)| rest);
        let host = text.split('/').next().unwrap_or_default().to_ascii_lowercase();
        let host = Self(if DOCKER_HUB_NAMES.contains(&&*host) { DOCKER_HUB.into() } else { host });
        if host.0.contains(['@', '?', '#']) || host.api("https").is_err() {
            return Err(Diagnostic::error("a registry is a host, with an optional port"));
        }
        Ok(host)
    }
}

impl fmt::Display for Host {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// An image name that remembers whether it began with `docker.io/` or `localhost/`, which the store
/// does not tell apart.
#[derive(Clone, Debug)]
pub struct RemoteName {
    pub reference: Reference,
    names_docker_hub: bool,
    names_localhost: bool,
}

impl RemoteName {
    pub fn with_tag(&self, tag: &str) -> Result<Self, Diagnostic> {
        let reference = &self.reference;
        let registry = reference.registry().unwrap_or(DOCKER_HUB);
        let reference: Reference = format!("{registry}/{}:{tag}", reference.path()).parse()?;
        if reference.tag() != Some(tag) {
            return Err(Diagnostic::error(format!("`{tag}` is not a tag")));
        }
        Ok(Self { reference, ..*self })
    }

    /// buildah and podman give `localhost/` to an image that no registry has.
    pub(super) fn is_local(&self) -> bool {
        self.names_localhost
    }

    pub(super) fn names_registry(&self) -> bool {
        self.names_docker_hub || self.reference.registry().is_some()
    }

    pub(super) fn locate(&self, default: Option<&str>) -> Result<(Host, String), Diagnostic> {
        let path = self.reference.path();
        if let Some(registry) = self.reference.registry() {
            return Ok((registry.parse()?, path.to_owned()));
        }
        let registry = default.or(self.names_docker_hub.then_some(DOCKER_HUB)).ok_or_else(|| {
            Diagnostic::error("its name has no registry").help(format!(
                "write it as REGISTRY/{}, or set CAULK_DEFAULT_REGISTRY, to docker.io for Docker Hub",
                self.reference
            ))
        })?;
        let registry = registry.split_once("://").map_or(registry, |(_, rest)| rest);
        let host = registry.parse().map_err(|e: Diagnostic| e.context("CAULK_DEFAULT_REGISTRY"))?;
        let prefix = registry.split('/').skip(1).filter(|part| !part.is_empty());
        let library = (!path.contains('/')).then_some("library");
        Ok((host, prefix.chain(library).chain([path]).collect::<Vec<_>>().join("/")))
    }
}

impl From<Reference> for RemoteName {
    fn from(reference: Reference) -> Self {
        Self { reference, names_docker_hub: false, names_localhost: false }
    }
}

impl FromStr for RemoteName {
    type Err = Diagnostic;

    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let text = text.strip_prefix("docker://").unwrap_or(text);
        let first = text.split_once('/').map(|(first, _)| first.to_ascii_lowercase());
        let names_localhost = first.as_deref() == Some("localhost");
        let names_docker_hub = first.is_some_and(|first| DOCKER_HUB_NAMES.contains(&&*first));
        Ok(Self { reference: text.parse()?, names_docker_hub, names_localhost })
    }
}

impl fmt::Display for RemoteName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.reference.fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn locate(name: &str, default: Option<&str>) -> Option<String> {
        let (host, path) = name.parse::<RemoteName>().unwrap().locate(default).ok()?;
        Some(format!("{}{path}", host.api("https").unwrap()))
    }

    #[test]
    fn docker_hub_is_asked_where_it_is_named_or_is_the_default() {
        let hub = Some("https://registry-1.docker.io/v2/library/app");
        assert_eq!(locate("app:1", None), None);
        assert_eq!(locate("localhost/app:1", None), None);
        assert_eq!(locate("docker.io/app:1", None).as_deref(), hub);
        assert_eq!(locate("app:1", Some("docker.io")).as_deref(), hub);
    }

    #[test]
    fn the_default_registry_stands_in_for_docker_hub_alone() {
        let mirror = Some("mirror.example:5000/hub/");
        let mirrored = "https://mirror.example:5000/v2/hub/team/app";
        assert_eq!(locate("docker.io/team/app", mirror).unwrap(), mirrored);
        assert_eq!(locate("docker://a.example/app", mirror).unwrap(), "https://a.example/v2/app");
    }
}
