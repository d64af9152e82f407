//! The identity of an object: its group, version, kind, namespace and name.

use std::fmt;

/// Stands for the namespace of an object that can have none. Selectors can name it.
pub(crate) const NO_NAMESPACE: &str = "_non_namespaceable_";

/// Group, version and kind.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Gvk<'a> {
    pub(crate) group: &'a str,
    pub(crate) version: &'a str,
    pub(crate) kind: &'a str,
}

impl<'a> Gvk<'a> {
    pub(crate) fn new(api_version: &'a str, kind: &'a str) -> Self {
        // Every step asks this of every object, and `split_once` is slow on so short a text.
        let slash = api_version.bytes().position(|byte| byte == b'/');
        let (group, version) =
            slash.map_or(("", api_version), |at| (&api_version[..at], &api_version[at + 1..]));
        Self { group, version, kind }
    }

    /// Whether `other` agrees in every part that this one gives.
    pub(crate) fn selects(self, other: Gvk<'_>) -> bool {
        let allows = |wanted: &str, found: &str| wanted.is_empty() || wanted == found;
        allows(self.kind, other.kind)
            && allows(self.group, other.group)
            && allows(self.version, other.version)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Id<'a> {
    pub(crate) gvk: Gvk<'a>,
    pub(crate) name: &'a str,
    /// Never empty: it is `default` if none is given, or [`NO_NAMESPACE`].
    pub(crate) namespace: &'a str,
}

pub(crate) fn or_default(namespace: &str) -> &str {
    if namespace.is_empty() { "default" } else { namespace }
}

impl fmt::Display for Id<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} `{}`", self.gvk.kind, self.name)?;
        match self.namespace {
            "default" | NO_NAMESPACE => Ok(()),
            namespace => write!(f, " in the namespace `{namespace}`"),
        }
    }
}
