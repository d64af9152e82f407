//! The names of images.

use std::fmt;
use std::str::FromStr;

use caulk_base::Diagnostic;

use crate::Digest;

/// Registries that a name may leave out. Builders add one or the other to a short name.
const IMPLIED_REGISTRIES: [&str; 3] = ["localhost", "docker.io", "index.docker.io"];
const LONGEST_NAME: usize = 255;
const LONGEST_TAG: usize = 128;

/// An image's name: `app:1`, `localhost/app:1` and `docker.io/library/app:1` are equal.
///
/// It displays in its shortest form, always with a tag or a digest.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Reference {
    registry: Option<String>,
    path: String,
    tag: Option<String>,
    digest: Option<Digest>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{text}` is not an image name: {reason}")]
pub struct ReferenceError {
    text: String,
    reason: &'static str,
}

impl Reference {
    /// The host and port, unless they are implied.
    pub fn registry(&self) -> Option<&str> {
        self.registry.as_deref()
    }

    /// The part of the name between the registry and the tag.
    pub fn path(&self) -> &str {
        &self.path
    }

    /// The name without registry, tag or `library/`.
    pub fn repository(&self) -> &str {
        without_library(&self.path)
    }

    pub fn tag(&self) -> Option<&str> {
        self.tag.as_deref()
    }

    pub fn digest(&self) -> Option<&Digest> {
        self.digest.as_ref()
    }

    /// The name with nothing left out, as containerd wants it: `docker.io/library/app:1`.
    pub fn in_full(&self) -> String {
        let short = self.to_string();
        match self.registry {
            None if !self.path.contains('/') => format!("docker.io/library/{short}"),
            None if !short.starts_with("docker.io/") => format!("docker.io/{short}"),
            _ => short,
        }
    }

    fn parse(text: &str) -> Result<Self, &'static str> {
        let (name, digest) = match text.split_once('@') {
            Some((name, digest)) => {
                let wrong = "a digest is `sha256:` and 64 lower-case hexadecimal digits";
                (name, Some(digest.parse().map_err(|_| wrong)?))
            }
            None => (text, None),
        };
        let (name, tag) = match name.rsplit_once(':') {
            Some((name, tag)) if !tag.contains('/') => (name, Some(tag)),
            _ => (name, digest.is_none().then_some("latest")),
        };
        let (registry, path) = split_registry(name);
        if name.is_empty() {
            return Err("it has no repository");
        }
        if name.len() > LONGEST_NAME {
            return Err("it is longer than 255 characters");
        }
        if !registry.is_none_or(is_registry) {
            return Err("a registry is a host name or address, with an optional port");
        }
        if !path.split('/').all(is_path_component) {
            return Err("a repository is lower-case letters and digits, joined by . _ - or /");
        }
        if !tag.is_none_or(is_tag) {
            return Err("a tag is up to 128 letters, digits and . _ -, not starting with . or -");
        }
        let registry = registry
            .map(str::to_ascii_lowercase)
            .filter(|registry| !IMPLIED_REGISTRIES.contains(&registry.as_str()));
        let path = if registry.is_none() { without_library(path) } else { path };
        Ok(Self { registry, path: path.to_owned(), tag: tag.map(str::to_owned), digest })
    }
}

fn without_library(path: &str) -> &str {
    path.strip_prefix("library/").filter(|rest| !rest.contains('/')).unwrap_or(path)
}

fn split_registry(name: &str) -> (Option<&str>, &str) {
    match name.split_once('/') {
        Some((first, rest)) if first == "localhost" || first.contains(['.', ':']) => {
            (Some(first), rest)
        }
        _ => (None, name),
    }
}

fn is_registry(registry: &str) -> bool {
    let host = match registry.rsplit_once(':') {
        Some((host, port)) if port.parse::<u16>().is_ok() => host,
        _ => registry,
    };
    let is_label = |label: &str| {
        !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    };
    match host.strip_prefix('[').and_then(|host| host.strip_suffix(']')) {
        Some(address) => address.parse::<std::net::Ipv6Addr>().is_ok(),
        None => host.split('.').all(is_label),
    }
}

fn is_path_component(component: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    let is_separator = |s: &str| matches!(s, "." | "_" | "__") || s.chars().all(|c| c == '-');
    component.starts_with(is_plain)
        && component.ends_with(is_plain)
        && component.split(is_plain).all(is_separator)
}

fn is_tag(tag: &str) -> bool {
    (1..=LONGEST_TAG).contains(&tag.len())
        && !tag.starts_with(['.', '-'])
        && tag.chars().all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

impl FromStr for Reference {
    type Err = ReferenceError;

    fn from_str(text: &str) -> Result<Self, ReferenceError> {
        Self::parse(text).map_err(|reason| ReferenceError { text: text.to_owned(), reason })
    }
}

impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Without a registry in front, a path like `my.org/app` would read as one.
        let implied = split_registry(&self.path).0.map(|_| "docker.io");
        if let Some(registry) = self.registry().or(implied) {
            write!(f, "{registry}/")?;
        }
        f.write_str(&self.path)?;
        if let Some(tag) = &self.tag {
            write!(f, ":{tag}")?;
        }
        if let Some(digest) = &self.digest {
            write!(f, "@{digest}")?;
        }
        Ok(())
    }
}

impl fmt::Debug for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl From<ReferenceError> for Diagnostic {
    fn from(error: ReferenceError) -> Self {
        Self::error(error.to_string())
            .help("write it as [REGISTRY/]REPOSITORY[:TAG], as in shop:2.1")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(text: &str) -> Reference {
        text.parse().unwrap()
    }

    #[test]
    fn implied_parts_do_not_tell_names_apart() {
        for text in ["app:1", "localhost/app:1", "docker.io/library/app:1", "library/app:1"] {
            assert_eq!(name(text).to_string(), "app:1");
        }
        assert_eq!(name("app"), name("app:latest"));
        assert_ne!(name("localhost:5000/app:1"), name("app:1"));
    }

    #[test]
    fn the_repository_has_no_registry_or_tag() {
        assert_eq!(name("hub.example:5000/library/app:1").repository(), "app");
        assert_eq!(name("[::1]:5000/team/helm").repository(), "team/helm");
    }

    #[test]
    fn malformed_names_are_refused() {
        for text in ["", "App", "app:", "./app", "../app", "/app", "app/", "a b", "a@1", "a..b"] {
            assert!(text.parse::<Reference>().is_err(), "{text}");
        }
    }

    #[test]
    fn every_short_name_reads_back_from_its_display() {
        let parts = ["", "a", "a.b/", "docker.io/", "localhost/", "library/", ":1", "/"];
        let mut accepted = 0;
        for number in 0..parts.len().pow(5) {
            let text: String = (0..5).map(|place| parts[number >> (3 * place) & 7]).collect();
            if let Ok(reference) = text.parse::<Reference>() {
                assert_eq!(name(&reference.to_string()), reference, "{text}");
                accepted += 1;
            }
        }
        assert!(accepted > 1000, "{accepted}");
    }
}
