//! Who has last set a field, by an object's `managedFields`.

use serde_json::Value;

use crate::drift::Step;

/// The field managers of the tools that people change objects with, by how their names begin. Any
/// other manager is taken for a controller, since fighting one would do more harm than missing a
/// change.
const TOOLS: [&str; 10] = [
    "kubectl",
    "helm",
    "caulk",
    "k9s",
    "curl",
    "dashboard",
    "headlamp",
    "node-fetch",
    "Mozilla",
    "before-first-apply",
];

/// Whether a controller has set the field at `path` of the live `object`, or something inside it.
pub(crate) fn is_set_by_controller(object: &Value, path: &[Step]) -> bool {
    let entries = object["metadata"]["managedFields"].as_array().into_iter().flatten();
    let is_controllers = |entry: &&Value| {
        let manager = entry["manager"].as_str().unwrap_or_default();
        manager != "oc" && !TOOLS.iter().any(|tool| manager.starts_with(tool))
    };
    entries.filter(is_controllers).any(|entry| covers(&entry["fieldsV1"], object, path))
}

/// `fields` is the part of a manager's set that belongs to `live`.
fn covers(fields: &Value, live: &Value, path: &[Step]) -> bool {
    let Some(fields) = fields.as_object() else { return false };
    let Some((step, rest)) = path.split_first() else { return true };
    let Some(inner) = step.in_value(live) else { return false };
    let member = match step {
        Step::Field(name) => fields.get(&format!("f:{name}")),
        Step::Item { .. } | Step::Index(_) => {
            let names_it = |key: &str| {
                let key: Option<Value> =
                    key.strip_prefix("k:").and_then(|it| serde_json::from_str(it).ok());
                let key = key.as_ref().and_then(Value::as_object);
                key.is_some_and(|key| key.iter().all(|(name, value)| inner[name] == *value))
            };
            fields.iter().find(|(key, _)| names_it(key)).map(|(_, member)| member)
        }
    };
    // A member with nothing inside it is owned whole, as an atomic list is.
    member
        .is_some_and(|it| it.as_object().is_some_and(|it| it.is_empty()) || covers(it, inner, rest))
}
