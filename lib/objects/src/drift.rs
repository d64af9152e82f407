//! The declared fields of an object that the live one has otherwise, and putting them back.

use std::collections::HashSet;
use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Map, Value, json};

use crate::live::Live;
use crate::manifest::Declared;
use crate::{owners, quantity};

/// The fields by which the items of a list are told apart, in the order in which they are tried.
const ITEM_KEYS: [&str; 6] = ["mountPath", "devicePath", "containerPort", "port", "name", "ip"];
/// The values in maps of these names are quantities.
const QUANTITIES: [&str; 8] =
    ["requests", "limits", "hard", "capacity", "default", "defaultRequest", "max", "min"];

/// One step on the way to a field.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Field(String),
    /// The item of a list whose `key` has that value.
    Item {
        key: &'static str,
        value: Value,
    },
    Index(usize),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub path: Vec<Step>,
    pub declared: Value,
    /// This is null where the field has been removed.
    pub live: Value,
}

/// Whether an object runs to an end. Such an object is not made again once it has been cleaned up,
/// and hardly any of its fields could be put back.
pub fn runs_once(declared: &Declared) -> bool {
    let object = &declared.object;
    let restarts = declared.value["spec"]["restartPolicy"].as_str().is_none_or(|it| it == "Always");
    (object.group == "batch" && object.kind == "Job")
        || (object.group.is_empty() && object.kind == "Pod" && !restarts)
}

/// Fields that the manifest does not set, and those that a controller has set, are no change.
pub fn changes(declared: &Declared, live: &Live) -> Vec<Change> {
    // Another version of an API may spell the same setting in another way.
    let is_same_version = live.text("/apiVersion") == Some(&declared.api_version);
    if runs_once(declared) || live.is_terminating() || !is_same_version {
        return Vec::new();
    }
    let mut found = Vec::new();
    compare(&mut Vec::new(), &comparable(declared), &live.value, &mut found);
    found.retain(|change| !owners::is_set_by_controller(&live.value, &change.path));
    found
}

/// The live object with the declared values back in it, and all else as it is.
pub fn repaired(live: &Live, changes: &[Change]) -> Value {
    let mut object = live.value.clone();
    for change in changes {
        *change.path.iter().fold(&mut object, |value, step| step.make_in(value)) =
            change.declared.clone();
    }
    // The server keeps its own, and notes the new owner in it.
    if let Some(metadata) = object["metadata"].as_object_mut() {
        metadata.shift_remove("managedFields");
    }
    object
}

/// The part of a manifest that the server stores as it is given.
fn comparable(declared: &Declared) -> Value {
    let mut value = Value::clone(&declared.value);
    let Some(fields) = value.as_object_mut() else { return value };
    fields.shift_remove("status");
    if let Some(Value::Object(metadata)) = fields.get_mut("metadata") {
        metadata.retain(|name, _| name == "labels" || name == "annotations");
    }
    if declared.object.group.is_empty()
        && declared.object.kind == "Secret"
        && let Some(Value::Object(plain)) = fields.shift_remove("stringData")
    {
        for (key, text) in plain {
            let encoded = BASE64_STANDARD.encode(text.as_str().unwrap_or_default());
            let path = [Step::Field("data".to_owned()), Step::Field(key)];
            *path.iter().fold(&mut value, |value, step| step.make_in(value)) = encoded.into();
        }
    }
    value
}

fn compare(path: &mut Vec<Step>, declared: &Value, live: &Value, found: &mut Vec<Change>) {
    let mut descend = |step: Step, declared: &Value| {
        let live = step.in_value(live).unwrap_or(&Value::Null);
        path.push(step);
        compare(path, declared, live, found);
        path.pop();
    };
    match (declared, live) {
        (Value::Null, _) => {}
        (Value::Array(items), _) if items.is_empty() => {}
        (Value::Object(fields), Value::Object(_)) => {
            fields.iter().for_each(|(name, value)| descend(Step::Field(name.clone()), value));
        }
        (Value::Array(items), Value::Array(others)) => match item_key(items) {
            Some(key) => {
                items.iter().for_each(|it| descend(Step::Item { key, value: it[key].clone() }, it))
            }
            None if items.len() == others.len() && items.iter().all(Value::is_object) => {
                items.iter().enumerate().for_each(|(index, it)| descend(Step::Index(index), it));
            }
            None => note(path, declared, live, found),
        },
        _ => note(path, declared, live, found),
    }
}

fn note(path: &[Step], declared: &Value, live: &Value, found: &mut Vec<Change>) {
    let is_quantity =
        matches!(path, [.., Step::Field(map), _] if QUANTITIES.contains(&map.as_str()));
    let is_same = declared == live
        || (live.is_null() && is_left_out(declared))
        || ((is_quantity || (declared.is_number() && live.is_number()))
            && quantity::are_equal(declared, live));
    if !is_same {
        found.push(Change { path: path.to_vec(), declared: declared.clone(), live: live.clone() });
    }
}

/// Whether the server would leave the value out, as Go does with one that is empty.
fn is_left_out(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::Bool(true) => false,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_left_out),
    }
}

/// The field that every item has, each with another value.
fn item_key(items: &[Value]) -> Option<&'static str> {
    ITEM_KEYS.into_iter().find(|key| {
        let mut seen = HashSet::new();
        items.iter().all(|item| !item[key].is_null() && seen.insert(item[key].to_string()))
    })
}

impl Step {
    pub(crate) fn in_value<'a>(&self, parent: &'a Value) -> Option<&'a Value> {
        match self {
            Self::Field(name) => parent.get(name),
            Self::Item { key, value } => parent.as_array()?.iter().find(|it| it[key] == *value),
            Self::Index(index) => parent.get(index),
        }
    }

    /// The place in `parent` that this leads to, which is made if it is not there.
    fn make_in<'a>(&self, parent: &'a mut Value) -> &'a mut Value {
        if let Self::Field(name) = self {
            if !parent.is_object() {
                *parent = Value::Object(Map::new());
            }
            return &mut parent[name];
        }
        let mut items = match parent.take() {
            Value::Array(items) => items,
            _ => Vec::new(),
        };
        let known = match self {
            Self::Item { key, value } => items.iter().position(|it| it[key] == *value),
            Self::Index(index) => Some(*index).filter(|index| *index < items.len()),
            Self::Field(_) => None,
        };
        let index = known.unwrap_or_else(|| {
            items.push(json!(null));
            items.len() - 1
        });
        *parent = Value::Array(items);
        &mut parent[index]
    }
}

impl Change {
    /// The path as people write it, such as `spec.containers[web].image`.
    pub fn field(&self) -> String {
        let whole: String = self.path.iter().map(ToString::to_string).collect();
        whole.strip_prefix('.').unwrap_or(&whole).to_owned()
    }
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Field(name) => write!(f, ".{name}"),
            Self::Item { value: Value::String(text), .. } => write!(f, "[{text}]"),
            Self::Item { value, .. } => write!(f, "[{value}]"),
            Self::Index(index) => write!(f, "[{index}]"),
        }
    }
}
