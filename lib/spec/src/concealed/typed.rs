//! Finds credentials that were typed into a Spec as plain values.

use caulk_base::Diagnostic;
use caulk_secrets::mask::{credential_in, credential_of, has_named_credential, settings};
use caulk_yaml::Node;

use super::{Concealed, Place, SCHEME};
use crate::Spec;
use crate::load::field::{item_field, key_field};

impl Concealed {
    /// Adds each text of `spec` that holds a credential by its name or its shape.
    pub fn add_typed(&mut self, spec: &Spec) -> Result<(), Diagnostic> {
        self.add_typed_in(&caulk_yaml::to_node(spec)?, "spec", "spec");
        Ok(())
    }

    fn add_typed_in(&mut self, node: &Node, field: &str, keys: &str) {
        for (position, item) in node.as_sequence().unwrap_or_default().iter().enumerate() {
            self.add_typed_in(item, &item_field(field, position, item), keys);
        }
        for (key, value) in node.as_mapping().into_iter().flatten() {
            self.add_typed_in(value, &key_field(field, key), &key_field(keys, key));
        }
        let is_plain = |text: &&str| !self.by_text.contains_key(*text) && !text.contains(SCHEME);
        let Some(text) = node.as_str().filter(is_plain) else { return };
        let place = Place::of(keys);
        let is_credential = match (place, text.split_once('=')) {
            (Place::Shown | Place::Credential, _) => false,
            (Place::Env, Some((key, value))) => {
                credential_of(key, value).is_some() || settings(value) != value
            }
            (Place::Text, _) if settings(text) != text => true,
            (Place::Content, _) if has_named_credential(text) => true,
            _ => credential_in(text.as_bytes()).is_some(),
        };
        if is_credential {
            self.add(field, place == Place::Env, text.to_owned(), Vec::new());
        }
    }
}
