//! Secret manifests made from plain values.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::{Diagnostic, RelPath};
use caulk_yaml::{Node, emit};

use super::folder::Folder;
use crate::launch::names;

/// The bytes that a YAML value stands for: a scalar's text as typed, or else its YAML.
pub(super) fn bytes_of(value: &Node) -> Vec<u8> {
    let text = || value.text().map_or_else(|| emit(value), str::to_owned);
    value.as_binary().unwrap_or_else(|| text().into_bytes())
}

pub(super) fn is_secret(document: &Node) -> bool {
    document.get("kind").and_then(Node::as_str) == Some("Secret")
}

/// A Secret with no data, named after its file.
pub(super) fn named_after(path: &RelPath) -> Result<Node, Diagnostic> {
    let name = path.file_name();
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    names::subdomain(stem, "a Secret")
        .map_err(|error| error.help("rename the file, or put a Secret in it"))?;
    let fields =
        [("apiVersion", "v1"), ("kind", "Secret")].map(|(key, text)| (key, Node::string(text)));
    let mut secret = Node::mapping(fields);
    secret.insert("metadata", Node::mapping([("name", Node::string(stem))]));
    secret.insert("type", Node::string("Opaque"));
    Ok(secret)
}

/// Sets one key of a Secret's data.
pub(super) fn set(secret: &mut Node, key: &str, value: &[u8]) -> Result<(), Diagnostic> {
    if key.is_empty() || !key.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c)) {
        // The message omits the key: if the text was not meant as a map, the key is part of the
        // secret.
        return Err(Diagnostic::error(
            "a Secret's keys may hold only letters, digits, `-`, `_` and `.`",
        ));
    }
    // The API server would let a key in `stringData` override the new value.
    secret.get_mut("stringData").and_then(|plain| plain.remove(key));
    if secret.get("data").is_none() {
        secret.insert("data", Node::null());
    }
    secret
        .get_mut("data")
        .map(|data| data.insert(key, Node::string(BASE64_STANDARD.encode(value))));
    Ok(())
}

impl Folder<'_> {
    /// Replaces a file with a Secret that holds `values`, for `preProcessor: toSecret`.
    pub(super) fn write_secret(&mut self, path: &RelPath, values: &[u8]) -> Result<(), Diagnostic> {
        // The file is replaced whole, so it need not be YAML.
        let existing = self.documents(path).unwrap_or_default().into_iter().find(is_secret);
        let mut secret = existing.map_or_else(|| named_after(path), Ok)?;
        secret.remove("data");
        secret.remove("stringData");
        let map = self.mapping(values, path).ok();
        match map.as_ref().and_then(Node::as_mapping).filter(|entries| !entries.is_empty()) {
            Some(entries) => entries
                .iter()
                .try_for_each(|(key, value)| set(&mut secret, key, &bytes_of(value)))?,
            None => set(&mut secret, path.file_name(), values)?,
        }
        self.write_documents(path, &[secret])
    }
}
