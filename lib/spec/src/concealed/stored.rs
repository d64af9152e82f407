//! References to secrets as they are stored in records and journals.
//!
//! Each stored reference has a few check digits of its text. During a rotation they distinguish the
//! old value, which an installed app still needs, from the new one. They also stop an operator who
//! missed a rotation from using the old value.

use std::collections::HashMap;

use caulk_base::Diagnostic;
use caulk_image::Digest;
use serde_json::Value;

use super::reference::CHECK;
use super::{Concealed, each_text, find_text, replace_strings};
use crate::{Credentials, Record};

/// This is enough to tell two values of a field apart, and far too few to identify a value.
const CHECK_DIGITS: usize = 6;

#[derive(Clone, Default)]
pub struct StoredReferences {
    references: HashMap<String, String>,
    texts: HashMap<String, String>,
}

impl StoredReferences {
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    /// Replaces secrets with references throughout a value that is about to be stored.
    pub fn conceal(&self, stored: &mut Value) {
        swap(stored, &self.references);
    }

    pub fn reveal(&self, stored: &mut Value) {
        swap(stored, &self.texts);
    }
}

fn swap(value: &mut Value, pairs: &HashMap<String, String>) {
    each_text(value, "", &mut |_, text| {
        if let Some(other) = pairs.get(text) {
            text.clone_from(other);
        }
    });
}

impl Credentials {
    pub fn references(&self) -> StoredReferences {
        let mut stored = StoredReferences::default();
        for entry in &self.concealed.entries {
            let digest = Digest::of(format!("{} {}", self.template_seed, entry.text).as_bytes());
            let checked = format!("{}{CHECK}{}", entry.reference, &digest.hex()[..CHECK_DIGITS]);
            stored.references.entry(entry.text.clone()).or_insert_with(|| checked.clone());
            stored.texts.entry(checked).or_insert_with(|| entry.text.clone());
            // A reference with no check digits predates any rotation, so it means the oldest entry,
            // which is the last.
            stored.texts.insert(entry.reference.clone(), entry.text.clone());
        }
        stored
    }

    /// Adds a Clusterfile's secrets, and fills them in where `record` had only references. A value
    /// that they replace is retained until nothing needs it.
    pub fn learn(&mut self, file: &Concealed, record: &mut Record) -> Result<(), Diagnostic> {
        if file.is_empty() {
            return Ok(());
        }
        let earlier = std::mem::replace(&mut self.concealed, file.clone());
        self.concealed.extend(&earlier);
        let stored = self.references();
        let texts = file.texts_by_reference();
        *record = replace_strings(record, |_, text| {
            stored.texts.get(text).cloned().or_else(|| find_text(&texts, text))
        })?;
        Ok(())
    }
}
