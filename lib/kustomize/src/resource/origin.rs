//! Where an object came from, as `buildMetadata` reports it.

use std::path::Path;

use caulk_yaml::Node;

use crate::clean_path;
use crate::remote::{self, Address};

/// kustomize's name for the top of a repository.
const TOP: &str = "notCloned";

#[derive(Clone, Debug, Default)]
pub(crate) struct Origin {
    /// From the root of the build, or from the top of `repository`.
    pub(crate) path: String,
    pub(crate) repository: String,
    pub(crate) reference: String,
    /// The generator or transformer that `path` configures: apiVersion, kind, name and namespace.
    pub(crate) plugin: Option<[String; 4]>,
}

impl Origin {
    /// The origin of a file or a folder that this kustomization names.
    ///
    /// kustomize takes even a file's URL for a git address, where it can.
    pub(crate) fn of_entry(&self, entry: &str) -> Self {
        let Ok(Some(address)) = Address::parse(entry) else {
            return self.join(&remote::shown(entry));
        };
        Self {
            path: if address.folder.is_root() { TOP } else { address.folder.as_str() }.to_owned(),
            repository: remote::shown(&address.location()),
            reference: address.reference,
            plugin: None,
        }
    }

    pub(crate) fn join(&self, path: &str) -> Self {
        let joined =
            if self.path.is_empty() { path.to_owned() } else { format!("{}/{path}", self.path) };
        Self { path: clean_path(Path::new(&joined)).display().to_string(), ..self.clone() }
    }

    pub(crate) fn configuring(&self, plugin: [&str; 4]) -> Self {
        Self { plugin: Some(plugin.map(str::to_owned)), ..self.clone() }
    }

    pub(crate) fn to_node(&self) -> Node {
        fn given<'a>(fields: impl IntoIterator<Item = (&'a str, &'a String)>) -> Node {
            let fields = fields.into_iter().filter(|(_, text)| !text.is_empty());
            Node::mapping(fields.map(|(key, text)| (key, Node::string(text))))
        }
        let repository = ("repo", &self.repository);
        let reference = ("ref", &self.reference);
        let Some(plugin) = &self.plugin else {
            return given([("path", &self.path), repository, reference]);
        };
        let mut node = given([repository, reference, ("configuredIn", &self.path)]);
        let fields = ["apiVersion", "kind", "name", "namespace"];
        node.insert("configuredBy", given(fields.into_iter().zip(plugin)));
        node
    }
}
