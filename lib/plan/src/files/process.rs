//! Applies the steps in the `process` field of a sealer Config.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::{Diagnostic, RelPath, Source};
use caulk_spec::{Config, Processor};
use caulk_yaml::{Node, emit};

use super::folder::Folder;
use super::secret::{self, bytes_of};

impl Folder<'_> {
    /// The Config's data after all its steps except `toSecret`.
    pub(super) fn process(&self, config: &Config) -> Result<Vec<u8>, Diagnostic> {
        let split = config.process.iter().position(|step| *step == Processor::Value);
        let (on_whole, on_values) = config.process.split_at(split.unwrap_or(config.process.len()));
        let mut data = config.data.0.clone();
        for step in on_whole {
            data = match step {
                Processor::ToJson => {
                    let documents = self.parse(&Source::decode(
                        format!("the data for {}", **config.path),
                        &data,
                    )?)?;
                    to_json(&documents.into_iter().next().unwrap_or_default())?.into_bytes()
                }
                Processor::ToBase64 => BASE64_STANDARD.encode(data).into_bytes(),
                Processor::Value | Processor::ToSecret => data,
            };
        }
        if on_values.is_empty() {
            return Ok(data);
        }
        let mut map = self.mapping(&data, &config.path)?;
        for (_, value) in map.as_mapping_mut().into_iter().flat_map(|map| map.iter_mut()) {
            for step in on_values {
                match step {
                    Processor::ToJson => *value = Node::string(to_json(value)?),
                    // `toSecret` encodes each value itself.
                    Processor::ToBase64 if !config.process.contains(&Processor::ToSecret) => {
                        *value = Node::string(BASE64_STANDARD.encode(bytes_of(value)));
                    }
                    _ => {}
                }
            }
        }
        Ok(emit(&map).into_bytes())
    }

    /// Adds the entries of `data` to the Secret in a file, which is made if there is none.
    pub(super) fn add_to_secret(&mut self, path: &RelPath, data: &[u8]) -> Result<(), Diagnostic> {
        let entries = self.mapping(data, path)?;
        let mut documents = if self.has(path) { self.documents(path)? } else { Vec::new() };
        if !documents.iter().any(secret::is_secret) {
            documents.push(secret::named_after(path)?);
        }
        if let Some(manifest) = documents.iter_mut().find(|document| secret::is_secret(document)) {
            for (key, value) in entries.as_mapping().into_iter().flatten() {
                secret::set(manifest, key, &bytes_of(value))?;
            }
        }
        self.write_documents(path, &documents)
    }
}

/// Writes compact JSON with sorted keys, as Go does.
fn to_json(node: &Node) -> Result<String, Diagnostic> {
    let mut json = serde_json::to_value(node)
        .map_err(|error| Diagnostic::error(format!("toJson failed: {error}")))?;
    json.sort_all_objects();
    Ok(json.to_string())
}
