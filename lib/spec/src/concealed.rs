//! The texts of a Spec that secrets went into, and the references that stand for them.
//!
//! Planning needs the texts. Whatever is stored or shown gets the references.

use std::collections::{HashMap, HashSet};
use std::fmt;

use caulk_base::Diagnostic;
use caulk_secrets::Mask;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::mask::HIDDEN;
use crate::{Env, Spec};

pub(crate) const SCHEME: &str = "ref+caulk://";

/// What a field can do with a secret.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    /// Nothing: messages and records are made of it.
    Shown,
    /// It is a [`Secret`](crate::Secret), which is kept apart anyway.
    Credential,
    Env,
    Text,
    Content,
    /// YAML that is kept as it is.
    Tree,
}

impl Place {
    /// `keys` lead to the field, joined by dots, with nothing for the items of lists.
    pub(crate) fn of(keys: &str) -> Self {
        let in_spec = keys.strip_prefix("spec.").unwrap_or_default();
        match in_spec.strip_prefix("hosts.").unwrap_or(in_spec) {
            "ssh.passwd"
            | "ssh.pkData"
            | "ssh.pkPasswd"
            | "registry.localRegistry.password"
            | "registry.externalRegistry.password" => Self::Credential,
            "env" | "image.env" | "apps.env" | "apps.launch.shell.envs" => Self::Env,
            "ssh.user"
            | "registry.localRegistry.username"
            | "registry.externalRegistry.username"
            | "command"
            | "image.command"
            | "image.cmds"
            | "apps.launch.cmds"
            | "apps.launch.helm.values"
            | "apps.delete.cmds" => Self::Text,
            "apps.appFiles.values"
            | "apps.launch.helmfile.values"
            | "configs.data"
            | "plugins.data" => Self::Content,
            _ if ["Config.spec.data", "Plugin.spec.data"].contains(&keys) => Self::Content,
            _ if in_spec.starts_with("kubeadm.") => Self::Tree,
            _ => Self::Shown,
        }
    }
}

#[derive(Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Concealed(Vec<Entry>);

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Entry {
    /// `ref+caulk://FIELD`, after the key of an env entry.
    reference: String,
    text: String,
    /// The stretches that are secret, to be hidden wherever else they turn up.
    parts: Vec<String>,
}

impl Concealed {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn add(&mut self, field: &str, is_env: bool, text: String, mut parts: Vec<String>) {
        let key = if is_env { text.find('=').map_or(0, |end| end + 1) } else { 0 };
        parts.sort();
        parts.dedup();
        if text.len() > key {
            self.insert(Entry {
                reference: format!("{}{SCHEME}{field}", &text[..key]),
                text,
                parts,
            });
        }
    }

    /// Takes in the texts of `other`. Each that is known keeps its reference.
    pub fn extend(&mut self, other: &Self) {
        other.0.iter().for_each(|entry| self.insert(entry.clone()));
    }

    fn insert(&mut self, mut entry: Entry) {
        if self.0.iter().any(|known| known.text == entry.text) {
            return;
        }
        let (plain, mut number) = (entry.reference.clone(), 1);
        while self.0.iter().any(|known| known.reference == entry.reference) {
            number += 1;
            entry.reference = format!("{plain}~{number}");
        }
        self.0.push(entry);
    }

    /// Forgets each text that `stored` does not refer to, unless `is_needed` says so of its mask.
    pub fn retain(&mut self, stored: &mut Value, is_needed: impl Fn(&Mask) -> bool) {
        let mut used = HashSet::new();
        each_text(stored, "", &mut |_, text| {
            used.extend(text.contains(SCHEME).then(|| text.clone()));
        });
        self.0.retain(|entry| {
            let mask = Mask::default();
            used.contains(&entry.reference) || {
                entry.teach(&mask);
                is_needed(&mask)
            }
        });
    }

    /// Makes `mask` hide these secrets.
    pub fn teach(&self, mask: &Mask) {
        self.0.iter().for_each(|entry| entry.teach(mask));
    }

    pub fn mask(&self) -> Mask {
        let mask = Mask::default();
        self.teach(&mask);
        mask
    }

    /// What is shown in place of `text`, if that is one of these as a whole.
    pub fn stand_in(&self, text: &str) -> Option<String> {
        let entry = self.0.iter().find(|entry| entry.text == text)?;
        Some(format!("{}{HIDDEN}", entry.reference.split(SCHEME).next()?))
    }

    /// The written form of `env`, fit to be shown. `mask` is this one's.
    pub fn env(&self, env: &Env, mask: &Mask) -> Vec<String> {
        let shown = |key: &str, item: &String| {
            let stand_in = self.stand_in(&format!("{key}={item}"));
            stand_in.unwrap_or_else(|| crate::mask::assignment(mask, key, item))
        };
        env.iter().flat_map(|(key, items)| items.iter().map(move |it| shown(key, it))).collect()
    }

    /// Puts references in place of texts, anywhere in something that is about to be stored.
    pub fn conceal(&self, stored: &mut Value) {
        swap(stored, self.0.iter().map(|it| (&it.text, &it.reference)).collect(), |_| true);
    }

    pub fn reveal(&self, stored: &mut Value) {
        swap(stored, self.0.iter().map(|it| (&it.reference, &it.text)).collect(), |_| true);
    }

    /// The Spec with references, to be shown or bundled.
    pub fn conceal_in(&self, spec: Spec) -> Result<Spec, Diagnostic> {
        if self.is_empty() {
            return Ok(spec);
        }
        let mut value = serde_json::to_value(&spec).map_err(unfit)?;
        let pairs = self.0.iter().map(|it| (&it.text, &it.reference)).collect();
        swap(&mut value, pairs, |keys| Place::of(&format!("spec{keys}")) != Place::Shown);
        serde_json::from_value(value).map_err(unfit)
    }

    /// The Spec with texts for the references that are known here.
    pub fn reveal_in(&self, spec: Spec) -> Result<Spec, Diagnostic> {
        if self.is_empty() || spec.reference_to_secret().is_none() {
            return Ok(spec);
        }
        let mut value = serde_json::to_value(&spec).map_err(unfit)?;
        self.reveal(&mut value);
        serde_json::from_value(value).map_err(unfit)
    }
}

impl Spec {
    /// The name of a secret that it holds a reference to, and not the value of.
    pub fn reference_to_secret(&self) -> Option<String> {
        let mut found = None;
        each_text(&mut serde_json::to_value(self).ok()?, "", &mut |_, text| {
            let name = text.split_once(SCHEME).and_then(|(_, rest)| rest.lines().next());
            found = found.take().or(name.map(str::to_owned));
        });
        found
    }
}

impl Entry {
    fn teach(&self, mask: &Mask) {
        for part in &self.parts {
            mask.add(part);
            // As it stands in a command line that is shown.
            mask.add(&part.replace('\'', r"'\''"));
        }
    }
}

fn swap(value: &mut Value, pairs: HashMap<&String, &String>, is_open: impl Fn(&str) -> bool) {
    each_text(value, "", &mut |keys, text| {
        if let Some(other) = pairs.get(text).filter(|_| is_open(keys)) {
            text.clone_from(other);
        }
    });
}

/// Gives each string with the keys that lead to it, each after a dot.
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

fn unfit(error: serde_json::Error) -> Diagnostic {
    Diagnostic::error(format!("cannot exchange secrets and their references: {error}"))
}

impl fmt::Debug for Concealed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.0.iter().map(|entry| &entry.reference)).finish()
    }
}
