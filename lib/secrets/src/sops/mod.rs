//! Decrypts a SOPS file, and checks that nothing in it was changed.

mod data_key;
mod format;
mod shamir;
mod value;

use std::sync::Arc;

use caulk_base::{Diagnostic, Source};
use caulk_yaml::{Node, Scalar, Version};
use sha2::{Digest, Sha256, Sha512};

pub(crate) use self::format::{Format, Plain};
use self::value::EncryptedValue;
use crate::Secrets;

const METADATA: &str = "sops";

pub(crate) fn decrypt(
    secrets: &Secrets,
    source: &Arc<Source>,
    format: Format,
) -> Result<Plain, Diagnostic> {
    let name = source.name();
    secrets.settings.refuse_if_confined().map_err(|error| error.context(name))?;
    let (format, mut documents) = format.parse(source, &secrets.settings.limits)?;
    let metadata: Vec<Node> = documents.iter_mut().filter_map(|it| it.remove(METADATA)).collect();
    let Some(metadata) = metadata.into_iter().find(|it| it.get("mac").is_some()) else {
        return Err(Diagnostic::error(format!("{name} is not encrypted with SOPS"))
            .help("encrypt it with `sops encrypt --in-place`, or list it as plain values"));
    };
    let key = data_key::recover(secrets, &metadata)
        .map_err(|error| error.context(format!("cannot decrypt {name}")))?;

    let text = |field| metadata.get(field).and_then(Node::as_str).unwrap_or_default();
    let covers_plain = text("mac_only_encrypted") != "true";
    let mut walk = Walk { key: &key, hash: Sha512::new(), covers_plain, ..Walk::default() };
    if !covers_plain {
        walk.hash.update(Sha256::digest(METADATA));
    }
    documents.iter_mut().for_each(|document| walk.node(document, &mut String::new()));

    // A tool that rewrites YAML may spell the same time otherwise.
    let time = text("lastmodified").replace(' ', "T").replace("+00:00", "Z");
    let mac = EncryptedValue::parse(text("mac")).and_then(|mac| mac.decrypt_with(&key, &time));
    if mac.is_none_or(|mac| mac != hex::encode_upper(walk.hash.finalize()).as_bytes()) {
        return Err(Diagnostic::error(format!(
            "{name} was changed without sops: its MAC is wrong"
        ))
        .label(walk.damaged.as_ref().and_then(Node::span), "this value does not decrypt")
        .help("restore the file, and make changes with `sops edit`"));
    }
    walk.decrypted.iter().for_each(|value| secrets.mask.add_tree(value));
    Ok(Plain { name: name.to_owned(), format, documents })
}

/// Decrypts each value in place, and hashes the plain values in the order of the file.
#[derive(Default)]
struct Walk<'a> {
    key: &'a [u8],
    hash: Sha512,
    /// Whether the MAC also covers values that were left unencrypted.
    covers_plain: bool,
    decrypted: Vec<Node>,
    damaged: Option<Node>,
}

impl Walk<'_> {
    /// Each value is bound to its `path`: the keys above it, each followed by a colon.
    fn node(&mut self, node: &mut Node, path: &mut String) {
        if let Some(mapping) = node.as_mapping_mut() {
            for (key, value) in mapping.iter_mut() {
                let above = path.len();
                path.extend([key, ":"]);
                self.node(value, path);
                path.truncate(above);
            }
        } else if let Some(items) = node.as_sequence_mut() {
            items.retain(|item| !encrypted(item).is_some_and(|it| it.is_comment()));
            items.iter_mut().for_each(|item| self.node(item, path));
        } else {
            self.scalar(node, path);
        }
    }

    fn scalar(&mut self, node: &mut Node, path: &str) {
        if let Some(encrypted) = encrypted(node) {
            if let Some((value, hashed)) =
                encrypted.decrypt_with(self.key, path).map(|it| encrypted.typed(it))
            {
                self.hash.update(hashed);
                *node = value.with_span(node.span().cloned());
                self.decrypted.push(node.clone());
                return;
            }
            // It may be plain text that only looks encrypted, in which case the MAC will still
            // match.
            self.damaged.get_or_insert_with(|| node.clone());
        }
        if self.covers_plain {
            self.hash.update(match node.scalar(Version::V1_2) {
                Some(Scalar::Str(text)) => text.to_owned(),
                Some(Scalar::Int(number)) => number.to_string(),
                Some(Scalar::Float(number)) => number.to_string(),
                Some(Scalar::Bool(truth)) => value::python_bool(truth).to_owned(),
                Some(Scalar::Null) | None => String::new(),
            });
        }
    }
}

fn encrypted(node: &Node) -> Option<EncryptedValue> {
    EncryptedValue::parse(node.as_str()?)
}
