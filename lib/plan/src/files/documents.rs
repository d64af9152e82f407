//! Changes to files that are YAML.

use caulk_base::{Diagnostic, RelPath, Source};
use caulk_yaml::{Node, emit_all, merge};

use super::folder::{Folder, new_file_mode};

impl Folder<'_> {
    /// Reads data from a Clusterfile that must be one mapping.
    pub(super) fn mapping(&self, data: &[u8], path: &RelPath) -> Result<Node, Diagnostic> {
        let name = format!("the data for {}", self.relative(path));
        match self.parse(&Source::decode(&name, data)?)?.as_slice() {
            [] => Ok(Node::mapping::<&str>([])),
            [only] if only.as_mapping().is_some() => Ok(only.clone()),
            [only] => Err(Diagnostic::error(format!(
                "{name} must be a mapping, and is {}",
                only.describe()
            ))),
            _ => Err(Diagnostic::error(format!("{name} must be one YAML document"))
                .help("remove the `---`")),
        }
    }

    /// Deep-merges `data` into each document of a file.
    pub(super) fn merge_into(&mut self, path: &RelPath, data: &[u8]) -> Result<(), Diagnostic> {
        let section = self.mapping(data, path)?;
        let mut documents = self.documents(path)?;
        if let Some(other) = documents.iter().find(|document| document.as_mapping().is_none()) {
            let message = format!(
                "cannot merge into {}, which holds {}",
                self.relative(path),
                other.describe()
            );
            return Err(Diagnostic::error(message)
                .at(other.span())
                .help("replace the whole file instead"));
        }
        if documents.is_empty() {
            documents.push(Node::null());
        }
        documents.iter_mut().for_each(|document| merge(document, &section));
        self.write_documents(path, &documents)
    }

    pub(super) fn write_documents(
        &mut self,
        path: &RelPath,
        documents: &[Node],
    ) -> Result<(), Diagnostic> {
        let text = if path.as_str().ends_with(".json") {
            let as_json = |node| serde_json::to_string_pretty(node).map(|json| json + "\n");
            let json = documents.iter().map(as_json).collect::<Result<String, _>>();
            json.map_err(|error| {
                Diagnostic::error(format!("cannot write {path} as JSON: {error}"))
            })?
        } else {
            emit_all(documents)
        };
        self.write(path, text.into_bytes(), new_file_mode(path))
    }
}
