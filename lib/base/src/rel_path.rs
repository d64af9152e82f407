//! Paths that cannot name anything outside their folder.

use std::fmt;
use std::path::{Path, PathBuf};
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Diagnostic;

/// A relative path with no `.`, `..` or empty component. The empty path is the folder itself.
///
/// The guarantee is about the text: code that opens the path must still mind symbolic links.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct RelPath(String);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum RelPathError {
    #[error("the path `{0}` is absolute; it must be relative to its folder")]
    Absolute(String),
    #[error("the path `{0}` leads outside its folder")]
    Escapes(String),
    #[error("the path {0:?} holds a NUL character")]
    Nul(String),
}

impl RelPath {
    pub fn root() -> Self {
        Self::default()
    }

    pub fn is_root(&self) -> bool {
        self.0.is_empty()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    #[must_use]
    pub fn join(&self, child: &Self) -> Self {
        let separator = if self.is_root() || child.is_root() { "" } else { "/" };
        Self(format!("{}{separator}{}", self.0, child.0))
    }

    pub fn parent(&self) -> Option<Self> {
        let parent = self.0.rsplit_once('/').map_or("", |(parent, _)| parent);
        (!self.is_root()).then(|| Self(parent.to_owned()))
    }

    pub fn file_name(&self) -> &str {
        self.0.rsplit_once('/').map_or(&self.0, |(_, name)| name)
    }

    /// The rest of the path, if it is `folder` or lies under it.
    pub fn strip_prefix(&self, folder: &Self) -> Option<Self> {
        let rest = self.0.strip_prefix(&folder.0)?;
        let rest = if folder.is_root() || rest.is_empty() { rest } else { rest.strip_prefix('/')? };
        Some(Self(rest.to_owned()))
    }

    pub fn under(&self, folder: &Path) -> PathBuf {
        folder.join(&self.0)
    }
}

impl FromStr for RelPath {
    type Err = RelPathError;

    fn from_str(text: &str) -> Result<Self, RelPathError> {
        if text.starts_with('/') {
            return Err(RelPathError::Absolute(text.to_owned()));
        }
        if text.contains('\0') {
            return Err(RelPathError::Nul(text.to_owned()));
        }
        let mut components = Vec::new();
        for component in text.split('/') {
            match component {
                "" | "." => {}
                ".." => {
                    _ = components.pop().ok_or_else(|| RelPathError::Escapes(text.to_owned()))?
                }
                name => components.push(name),
            }
        }
        Ok(Self(components.join("/")))
    }
}

impl TryFrom<String> for RelPath {
    type Error = RelPathError;

    fn try_from(text: String) -> Result<Self, RelPathError> {
        text.parse()
    }
}

impl fmt::Display for RelPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.is_root() { "." } else { &self.0 })
    }
}

impl From<RelPathError> for Diagnostic {
    fn from(error: RelPathError) -> Self {
        Self::error(error.to_string())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn path(text: &str) -> RelPath {
        text.parse().unwrap()
    }

    #[test]
    fn paths_are_cleaned_or_refused() {
        assert_eq!(path("./a//b/../c/").as_str(), "a/c");
        assert!(path("a/..").is_root());
        for outside in ["..", "a/../../b", "/etc/passwd", "a\0b"] {
            assert!(outside.parse::<RelPath>().is_err(), "{outside}");
        }
    }

    #[test]
    fn a_prefix_ends_at_a_component() {
        assert_eq!(path("ab/c").strip_prefix(&path("ab")), Some(path("c")));
        assert_eq!(path("ab/c").strip_prefix(&path("a")), None);
        assert_eq!(path("ab").strip_prefix(&path("ab")), Some(RelPath::root()));
        assert_eq!(path("ab").strip_prefix(&RelPath::root()), Some(path("ab")));
    }
}
