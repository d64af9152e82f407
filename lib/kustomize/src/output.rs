//! What a build gives.

use caulk_base::Diagnostic;
use caulk_yaml::{Node, emit_as_kubernetes};

/// The objects of a build in their final order, and its warnings.
#[derive(Clone, Debug, Default)]
pub struct Output {
    /// The finished objects.
    pub objects: Vec<Object>,
    /// What is deprecated, or probably not what was meant. None of it changes the objects.
    pub warnings: Vec<Diagnostic>,
}

impl Output {
    /// The text that `kustomize build` prints.
    pub fn to_yaml(&self) -> String {
        self.yaml_pieces().collect()
    }

    /// The text of [`Self::to_yaml`] in pieces, so that it need not be in memory all at once.
    pub fn yaml_pieces(&self) -> impl Iterator<Item = String> {
        let documents = self.objects.iter().flat_map(|object| ["---\n".into(), object.to_yaml()]);
        documents.skip(1)
    }
}

/// One Kubernetes object.
#[derive(Clone, Debug)]
pub struct Object {
    pub(crate) node: Node,
    pub(crate) cluster_scoped: bool,
}

impl Object {
    /// Its `apiVersion`, or an empty text.
    pub fn api_version(&self) -> &str {
        self.node.get("apiVersion").and_then(Node::as_str).unwrap_or_default()
    }

    /// Its `kind`.
    pub fn kind(&self) -> &str {
        self.node.get("kind").and_then(Node::as_str).unwrap_or_default()
    }

    /// Its `metadata.name`.
    pub fn name(&self) -> &str {
        self.metadata("name").unwrap_or_default()
    }

    /// Its `metadata.namespace`, if it has one.
    pub fn namespace(&self) -> Option<&str> {
        self.metadata("namespace").filter(|namespace| !namespace.is_empty())
    }

    /// Whether the build's schema knows its kind to belong to no namespace.
    pub fn is_cluster_scoped(&self) -> bool {
        self.cluster_scoped
    }

    /// The whole object. Nodes that came from a file know their place in it.
    pub fn node(&self) -> &Node {
        &self.node
    }

    /// The object as one YAML document.
    pub fn to_yaml(&self) -> String {
        emit_as_kubernetes(&self.node)
    }

    fn metadata(&self, field: &str) -> Option<&str> {
        self.node.get("metadata")?.get(field)?.as_str()
    }
}
