//! The strings of a Spec that contain secrets, and the references that replace them.
//!
//! Planning needs the real strings. Whatever is stored or shown gets the references. A reference
//! names the field, so it stays the same when the secret is rotated.

mod place;
mod reference;
mod stored;
#[cfg(test)]
mod tests;
mod typed;

use std::collections::{HashMap, HashSet};
use std::fmt;

use caulk_base::Diagnostic;
use caulk_secrets::Mask;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::place::Place;
pub(crate) use self::reference::SCHEME;
pub use self::reference::require_secret;
use self::reference::{without_check, without_number};
pub use self::stored::StoredReferences;
use crate::mask::HIDDEN;
use crate::{Env, Spec};

/// A table of secret strings and their references. Several entries may share a string and, after a
/// rotation, a reference. The first of them wins.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(from = "Vec<Entry>", into = "Vec<Entry>")]
pub struct Concealed {
    entries: Vec<Entry>,
    /// The position of the first entry with each text.
    by_text: HashMap<String, usize>,
    /// How many strings each field has had, since the items of a list may share a field name.
    uses: HashMap<String, usize>,
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    /// The reference is `ref+caulk://FIELD`, with `KEY=` before it for an env entry.
    reference: String,
    text: String,
    /// The secret substrings of the text, which are masked wherever else they appear.
    parts: Vec<String>,
}

impl Concealed {
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    pub(crate) fn add(&mut self, field: &str, is_env: bool, text: String, mut parts: Vec<String>) {
        let key = if is_env { text.find('=').map_or(0, |end| end + 1) } else { 0 };
        parts.sort();
        parts.dedup();
        if text.len() > key {
            let reference = format!("{}{SCHEME}{field}", &text[..key]);
            self.push_numbered(Entry { reference, text, parts });
        }
    }

    /// Adds an entry. The second text of a field gets `~2` after its reference, and so on.
    fn push_numbered(&mut self, mut entry: Entry) {
        let plain = without_number(&entry.reference).to_owned();
        let uses = self.uses.entry(plain.clone()).or_default();
        *uses += 1;
        entry.reference = if *uses == 1 { plain } else { format!("{plain}~{uses}") };
        self.push(entry);
    }

    fn push(&mut self, entry: Entry) {
        self.by_text.entry(entry.text.clone()).or_insert(self.entries.len());
        self.entries.push(entry);
    }

    /// Appends the entries of `other` that this table lacks.
    pub fn extend(&mut self, other: &Self) {
        let own: HashSet<_> = self.entries.iter().map(|it| (&it.reference, &it.text)).collect();
        let news = other.entries.iter().filter(|it| !own.contains(&(&it.reference, &it.text)));
        news.cloned().collect::<Vec<_>>().into_iter().for_each(|entry| self.push(entry));
    }

    /// The entries whose texts occur in `spec`, renumbered so that each has its own reference.
    #[must_use]
    pub fn held_by(&self, spec: &Spec) -> Self {
        let used = self.texts_in(spec);
        let mut held = Self::default();
        let entries = self.entries.iter().filter(|entry| used.contains(entry.text.as_str()));
        entries.for_each(|entry| held.push_numbered(entry.clone()));
        held
    }

    fn texts_in(&self, content: &impl Serialize) -> HashSet<&str> {
        let mut used = HashSet::new();
        if !self.is_empty() {
            each_text(
                &mut serde_json::to_value(content).unwrap_or_default(),
                "",
                &mut |_, text| {
                    used.extend(self.by_text.get_key_value(text).map(|(text, _)| text.as_str()));
                },
            );
        }
        used
    }

    /// Removes each entry whose text is not in `content`, unless one of `files` still contains one
    /// of its secrets.
    pub fn retain(&mut self, content: &impl Serialize, files: impl Iterator<Item = Vec<u8>>) {
        let used = self.texts_in(content);
        let is_used = |entry: &Entry| used.contains(entry.text.as_str());
        let retired = Mask::default();
        let found = Mask::default();
        self.entries.iter().filter(|it| !is_used(it)).for_each(|entry| entry.add_to_mask(&retired));
        if !retired.is_empty() {
            let lines = files.flat_map(|file| retired.found_in(&String::from_utf8_lossy(&file)));
            lines.for_each(|line| found.add(&line));
        }
        let is_needed = |it: &&Entry| is_used(it) || it.parts.iter().any(|part| found.finds(part));
        *self = self.entries.iter().filter(is_needed).cloned().collect::<Vec<_>>().into();
    }

    /// Makes `mask` hide these secrets.
    pub fn add_to_mask(&self, mask: &Mask) {
        self.entries.iter().for_each(|entry| entry.add_to_mask(mask));
    }

    /// The masked form of `text`, if the whole of it is one of these texts.
    pub fn stand_in(&self, text: &str) -> Option<String> {
        let entry = &self.entries[*self.by_text.get(text)?];
        Some(format!("{}{HIDDEN}", entry.reference.split(SCHEME).next()?))
    }

    /// The `KEY=value` lines of `env` with secrets masked. `mask` must already know these secrets.
    pub fn env(&self, env: &Env, mask: &Mask) -> Vec<String> {
        let shown = |key: &str, item: &String| {
            let stand_in = self.stand_in(&format!("{key}={item}"));
            stand_in.unwrap_or_else(|| crate::mask::assignment(mask, key, item))
        };
        env.iter().flat_map(|(key, items)| items.iter().map(move |it| shown(key, it))).collect()
    }

    /// Replaces the Spec's secrets with references, so that it can be shown or bundled.
    pub fn conceal_in(&self, spec: Spec) -> Result<Spec, Diagnostic> {
        if self.is_empty() && spec.reference_to_secret().is_none() {
            return Ok(spec);
        }
        replace_strings(&spec, |keys, text| match self.by_text.get(text) {
            Some(at) if Place::of(&format!("spec{keys}")) != Place::Shown => {
                Some(self.entries[*at].reference.clone())
            }
            _ => Some(without_check(text).to_owned()),
        })
    }

    /// Replaces the Spec's references with the secrets that this table knows.
    pub fn reveal_in(&self, spec: Spec) -> Result<Spec, Diagnostic> {
        if self.is_empty() || spec.reference_to_secret().is_none() {
            return Ok(spec);
        }
        let texts = self.texts_by_reference();
        replace_strings(&spec, |_, text| find_text(&texts, text))
    }

    fn texts_by_reference(&self) -> HashMap<&str, &String> {
        self.entries.iter().rev().map(|it| (it.reference.as_str(), &it.text)).collect()
    }
}

/// Looks up a reference. An unknown numbered one falls back to its field's only text, since earlier
/// releases numbered rotated secrets.
fn find_text(texts: &HashMap<&str, &String>, reference: &str) -> Option<String> {
    let is_single = |plain: &&str| !texts.contains_key(format!("{plain}~2").as_str());
    let by_field = || texts.get(Some(without_number(reference)).filter(is_single)?);
    reference
        .contains(SCHEME)
        .then(|| texts.get(reference).or_else(by_field))?
        .map(ToString::to_string)
}

impl Entry {
    fn add_to_mask(&self, mask: &Mask) {
        self.parts.iter().for_each(|part| mask.add(part));
    }
}

/// A copy of `content` in which `other` has replaced some strings.
fn replace_strings<T: Serialize + serde::de::DeserializeOwned>(
    content: &T,
    other: impl Fn(&str, &str) -> Option<String>,
) -> Result<T, Diagnostic> {
    let unfit = |error: serde_json::Error| {
        Diagnostic::error(format!("cannot exchange secrets and their references: {error}"))
    };
    let mut value = serde_json::to_value(content).map_err(unfit)?;
    each_text(&mut value, "", &mut |keys, text| {
        if let Some(other) = other(keys, text) {
            *text = other;
        }
    });
    serde_json::from_value(value).map_err(unfit)
}

/// Calls `visit` with each string and the path of keys that leads to it, such as `.ssh.user`.
fn each_text(value: &mut Value, keys: &str, visit: &mut dyn FnMut(&str, &mut String)) {
    match value {
        Value::String(text) => visit(keys, text),
        Value::Array(items) => items.iter_mut().for_each(|item| each_text(item, keys, visit)),
        Value::Object(fields) => {
            fields.iter_mut().for_each(|(key, it)| each_text(it, &format!("{keys}.{key}"), visit));
        }
        _ => {}
    }
}

impl From<Vec<Entry>> for Concealed {
    fn from(entries: Vec<Entry>) -> Self {
        let mut concealed = Self::default();
        entries.into_iter().for_each(|entry| concealed.push(entry));
        concealed
    }
}

impl From<Concealed> for Vec<Entry> {
    fn from(concealed: Concealed) -> Self {
        concealed.entries
    }
}

impl PartialEq for Concealed {
    fn eq(&self, other: &Self) -> bool {
        self.entries == other.entries
    }
}

impl Eq for Concealed {}

impl fmt::Debug for Concealed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.entries.iter().map(|entry| &entry.reference)).finish()
    }
}
