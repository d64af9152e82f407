//! How a request's Spec differs from the recorded one: the reasons behind a plan's steps.
//!
//! Fields are compared as JSON, so one that is added to the Spec is named here with no further code.
//! Its text is shown only once it is listed in [`QUOTED`], since any other may hold a secret.

use std::collections::{BTreeMap, BTreeSet};

use caulk_secrets::Mask;
use caulk_spec::mask::{HIDDEN, assignment, settings};
use caulk_spec::{Concealed, Env, Host, Record};
use serde_json::{Value, json};

use crate::Proposal;

/// The fields whose texts are shown, with those of all fields inside them.
const QUOTED: [&str; 12] = [
    "appNames", "apps", "delete", "labels", "launch", "profile", "roles", "skipApps", "taints",
    "via", "vip", "dataRoot",
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub action: Action,
    /// The hosts that it is about. It is empty for a change of the whole cluster.
    pub hosts: Vec<String>,
    pub text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Add,
    Change,
    Remove,
}

impl Proposal<'_> {
    /// A new cluster, host or image is one change, whatever settings it comes with.
    pub(super) fn changes(&self, mask: &Mask) -> Vec<Change> {
        let (old, new) = (&self.before, &self.cluster.record);
        let concealed = self.cluster.concealed();
        let mut comparison = Comparison { mask, concealed, host: None, changes: Vec::new() };
        comparison.hosts(&old.spec.hosts, &new.spec.hosts);
        comparison.images(old, new);
        if !old.is_new() {
            comparison.apps(old, new);
            let [old, new] =
                [old, new].map(|it| without(json!(it.spec), &["hosts", "image", "apps"]));
            comparison.fields("", "", &old, &new);
        }
        comparison.changes
    }
}

struct Comparison<'a> {
    mask: &'a Mask,
    concealed: &'a Concealed,
    /// The host whose settings are being compared.
    host: Option<String>,
    changes: Vec<Change>,
}

impl Comparison<'_> {
    /// Hosts with the same change share it.
    fn note(&mut self, action: Action, text: String) {
        let is_same = |it: &&mut Change| {
            self.host.is_some() && !it.hosts.is_empty() && it.action == action && it.text == text
        };
        match self.changes.iter_mut().find(is_same) {
            Some(same) => same.hosts.extend(self.host.clone()),
            None => {
                self.changes.push(Change { action, hosts: Vec::from_iter(self.host.clone()), text })
            }
        }
    }

    fn hosts(&mut self, old: &[Host], new: &[Host]) {
        let of_host = |it: &Host| {
            let Host { address: _, roles, env, ssh, labels, taints, volumes } = it;
            json!({
                "roles": roles, "env": env, "ssh": ssh,
                "labels": labels, "taints": taints, "volumes": volumes,
            })
        };
        let mut left: BTreeMap<_, _> = old.iter().map(|it| (it.address.to_string(), it)).collect();
        for host in new {
            let address = host.address.to_string();
            let before = left.remove(&address);
            self.host = Some(address);
            match before {
                Some(before) => self.fields("", "", &of_host(before), &of_host(host)),
                None => self.note(Action::Add, host.roles.join(", ")),
            }
        }
        for (address, host) in left {
            self.host = Some(address);
            self.note(Action::Remove, host.roles.join(", "));
        }
        self.host = None;
    }

    fn images(&mut self, old: &Record, new: &Record) {
        for entry in &new.spec.image {
            let (id, name) = (entry.id(), &entry.name);
            let Some(before) = old.spec.entry(id) else {
                let own_id = entry.id.as_ref().map(|id| format!(" as {id}")).unwrap_or_default();
                self.note(Action::Add, format!("image {name}{own_id}"));
                continue;
            };
            let digests = [old, new].map(|it| it.images.get(id).map(|it| it.digest.short()));
            if before.name != *name {
                self.note(Action::Change, format!("image {} -> {name}", before.name));
            } else if let [Some(from), Some(to)] = digests
                && from != to
            {
                self.note(Action::Change, format!("image {name}, rebuilt: {from} -> {to}"));
            }
            let [before, entry] = [before, entry].map(|it| without(json!(it), &["name", "id"]));
            self.fields(&format!("image {id}: "), "", &before, &entry);
        }
        for entry in old.spec.image.iter().filter(|it| new.spec.entry(it.id()).is_none()) {
            self.note(Action::Remove, format!("image {}", entry.name));
        }
    }

    fn apps(&mut self, old: &Record, new: &Record) {
        let listed = old.spec.apps.iter().chain(&new.spec.apps);
        for name in listed.map(|app| app.app_name.as_str()).collect::<BTreeSet<_>>() {
            let [before, after] =
                [old, new].map(|it| without(json!(it.spec.app(name)), &["appName"]));
            self.fields(&format!("app {name}: "), "", &before, &after);
        }
    }

    /// Compares the field at `path` of the thing that `owner` names. An absent field is null.
    fn fields(&mut self, owner: &str, path: &str, old: &Value, new: &Value) {
        if old == new || (is_unset(old) && is_unset(new)) {
            return;
        }
        let is_quoted = QUOTED.iter().any(|it| path.split(['.', '[']).next() == Some(it));
        if matches!(path.rsplit('.').next(), Some("env" | "envs")) {
            let [old, new] = [old, new].map(|it| serde_json::from_value(it.clone()));
            self.env(&format!("{owner}{path}"), &old.unwrap_or_default(), &new.unwrap_or_default());
        } else if old.is_object() || new.is_object() {
            let keys = [old, new].into_iter().filter_map(Value::as_object).flat_map(|it| it.keys());
            for key in keys.collect::<BTreeSet<_>>() {
                let below = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                self.fields(owner, &below, &old[key], &new[key]);
            }
        } else if is_quoted && (old[0].is_object() || new[0].is_object()) {
            let length = |list: &Value| list.as_array().map_or(0, Vec::len);
            for index in 0..length(old).max(length(new)) {
                self.fields(owner, &format!("{path}[{index}]"), &old[index], &new[index]);
            }
        } else {
            let shown = |it: &Value| (!is_unset(it)).then(|| self.value(it, is_quoted));
            self.setting(&format!("{owner}{path}"), shown(old), shown(new));
        }
    }

    fn env(&mut self, field: &str, old: &Env, new: &Env) {
        let dropped = old.keys().filter(|key| !new.contains(key));
        for key in new.keys().chain(dropped).filter(|key| old.get(key) != new.get(key)) {
            let shown = |env: &Env| {
                let (_, items) = env.iter().find(|(own, _)| *own == key)?;
                let is_plain = |item: &String| {
                    let whole = format!("{key}={item}");
                    self.concealed.stand_in(&whole).is_none()
                        && assignment(self.mask, key, item) == whole
                };
                Some(
                    items
                        .iter()
                        .all(is_plain)
                        .then(|| items.join(","))
                        .map_or(Shown::Secret, Shown::Text),
                )
            };
            self.setting(&format!("{field} {key}"), shown(old), shown(new));
        }
    }

    fn value(&self, value: &Value, is_quoted: bool) -> Shown {
        let texts = match value {
            Value::Bool(_) | Value::Number(_) => return Shown::Text(value.to_string()),
            Value::String(text) if is_quoted => vec![text.as_str()],
            Value::Array(items) if is_quoted => items.iter().filter_map(Value::as_str).collect(),
            _ => return Shown::Nothing,
        };
        let is_plain = |text: &&str| {
            self.concealed.stand_in(text).is_none() && settings(&self.mask.hide(text)) == *text
        };
        if texts.iter().all(is_plain) { Shown::Text(texts.join(", ")) } else { Shown::Secret }
    }

    /// A value that a secret replaces is not shown, since it may be that secret's forerunner.
    fn setting(&mut self, field: &str, old: Option<Shown>, new: Option<Shown>) {
        let action = match (&old, &new) {
            (None, _) => Action::Add,
            (_, None) => Action::Remove,
            _ => Action::Change,
        };
        let values = match (old, new) {
            (Some(Shown::Text(old)), Some(Shown::Text(new))) => format!(": {old} -> {new}"),
            (_, Some(Shown::Text(new))) => format!(": {new}"),
            (_, Some(Shown::Secret)) => format!(": {HIDDEN}"),
            (_, Some(Shown::Nothing) | None) => String::new(),
        };
        self.note(action, format!("{field}{values}"));
    }
}

/// What a person sees of a value.
enum Shown {
    Text(String),
    Secret,
    Nothing,
}

fn is_unset(value: &Value) -> bool {
    value.is_null() || value.as_array().is_some_and(Vec::is_empty)
}

fn without(mut object: Value, fields: &[&str]) -> Value {
    if let Some(object) = object.as_object_mut() {
        object.retain(|field, _| !fields.contains(&field.as_str()));
    }
    object
}
