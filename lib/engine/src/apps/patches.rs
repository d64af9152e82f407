//! The merge patches with which an object passes between kubectl and helm, or between releases.

use caulk_objects::live::{Live, RELEASE_NAME, RELEASE_NAMESPACE, RESOURCE_POLICY, SHIELDED};
use serde_json::{Value, json};

use super::releases::Placed;

/// The field managers under which launches write.
const LAUNCHERS: [&str; 6] = [
    "before-first-apply",
    "helm",
    "kubectl",
    "kubectl-client-side-apply",
    "kubectl-create",
    "kubectl-replace",
];

/// A patch that makes helm treat the object as part of the release.
pub(super) fn adopt(live: &Live, release: &Placed) -> Value {
    let mut patch = json!({"metadata": {
        "labels": {"app.kubernetes.io/managed-by": "Helm"},
        "annotations": {RELEASE_NAME: release.name, RELEASE_NAMESPACE: release.namespace},
    }});
    if let Some(entries) = managed_by_helm(live) {
        patch["metadata"]["managedFields"] = entries.into();
    }
    patch
}

/// A patch that stops `helm upgrade` from deleting the object.
pub(super) fn shield() -> Value {
    json!({"metadata": {"annotations": {RESOURCE_POLICY: "keep", SHIELDED: "true"}}})
}

pub(super) fn lift_shield() -> Value {
    json!({"metadata": {"annotations": {RESOURCE_POLICY: null, SHIELDED: null}}})
}

pub(super) fn disown() -> Value {
    json!({"metadata": {"annotations": {RELEASE_NAME: null, RELEASE_NAMESPACE: null}}})
}

/// Gives helm the fields that launches have set. helm 4 uses server-side apply, which would
/// otherwise refuse to change a field that kubectl manages.
fn managed_by_helm(live: &Live) -> Option<Vec<Value>> {
    let is_of_launch = |entry: &Value| {
        entry["manager"].as_str().is_some_and(|name| LAUNCHERS.contains(&name))
            && entry.get("subresource").is_none()
    };
    let entries = live.managers().cloned();
    let (of_launches, mut others): (Vec<Value>, Vec<Value>) = entries.partition(is_of_launch);
    let mut fields = json!({});
    of_launches.iter().for_each(|entry| unite(&mut fields, &entry["fieldsV1"]));
    others.push(json!({
        "manager": "helm",
        "operation": "Apply",
        "apiVersion": of_launches.first()?["apiVersion"],
        "fieldsType": "FieldsV1",
        "fieldsV1": fields,
    }));
    Some(others)
}

fn unite(fields: &mut Value, more: &Value) {
    let (Some(fields), Some(more)) = (fields.as_object_mut(), more.as_object()) else { return };
    for (key, value) in more {
        unite(fields.entry(key).or_insert_with(|| json!({})), value);
    }
}
