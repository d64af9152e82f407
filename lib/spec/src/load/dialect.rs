//! Which tool a document was written for.

use caulk_base::{Diagnostic, closest};
use caulk_yaml::Node;

use crate::API_VERSION;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Dialect {
    Caulk,
    Sealos,
    /// sealer never checked `apiVersion`, so its files have many, or none.
    Sealer,
}

impl Dialect {
    pub(super) fn of(document: &Node) -> Result<Self, Diagnostic> {
        let node = document.get("apiVersion");
        match node.and_then(Node::as_str).unwrap_or_default() {
            API_VERSION => Ok(Self::Caulk),
            other if other.contains("sealos") => Ok(Self::Sealos),
            other if other.starts_with("caulk") || closest(other, [API_VERSION]).is_some() => {
                Err(Diagnostic::error(format!("this caulk does not know the apiVersion `{other}`"))
                    .at(node.and_then(Node::span))
                    .help(format!("write {API_VERSION}")))
            }
            _ => Ok(Self::Sealer),
        }
    }

    /// A mistake is an error in caulk's own files. The other tools ignore it, so in their files it
    /// is a warning.
    pub(super) fn mistake(self, message: String) -> Diagnostic {
        match self {
            Self::Caulk => Diagnostic::error(message),
            Self::Sealos | Self::Sealer => Diagnostic::warning(message + ", and is ignored"),
        }
    }
}
