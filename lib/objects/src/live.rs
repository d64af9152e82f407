//! Kubernetes objects as the API server has them.

use caulk_spec::record::{Created, Object};
use serde_json::Value;

pub const RESOURCE_POLICY: &str = "helm.sh/resource-policy";
pub const RELEASE_NAME: &str = "meta.helm.sh/release-name";
pub const RELEASE_NAMESPACE: &str = "meta.helm.sh/release-namespace";
/// This annotation marks a `keep` policy that caulk has set, to be removed once helm has let go of
/// the object.
pub const SHIELDED: &str = "caulk/shielded";

pub const CLAIM: &str = "PersistentVolumeClaim";
pub const NAMESPACE: &str = "Namespace";
pub const DEFINITION: &str = "CustomResourceDefinition";

/// The groups and kinds whose deletion destroys data.
const DATA_KINDS: [(&str, &str); 4] =
    [("", CLAIM), ("", "PersistentVolume"), ("", NAMESPACE), ("apiextensions.k8s.io", DEFINITION)];

#[derive(Clone)]
pub struct Live {
    /// It has a namespace only if its kind is namespaced.
    pub object: Object,
    pub value: Value,
}

impl Live {
    /// The items of a list, or the object itself if it is no list.
    pub fn all_in(mut value: Value) -> Vec<Self> {
        let is_list = value["kind"].as_str().is_none_or(|kind| kind.ends_with("List"));
        let items = if value.is_array() { Some(&mut value) } else { value.get_mut("items") };
        match items.filter(|_| is_list).map(Value::take) {
            Some(Value::Array(items)) => items.into_iter().flat_map(Self::all_in).collect(),
            _ => Self::of(value).into_iter().collect(),
        }
    }

    fn of(value: Value) -> Option<Self> {
        let text = |pointer| value.pointer(pointer)?.as_str().map(str::to_owned);
        let object = Object {
            group: group_of(&text("/apiVersion")?).to_owned(),
            kind: text("/kind")?,
            namespace: text("/metadata/namespace"),
            name: text("/metadata/name")?,
        };
        Some(Self { object, value })
    }

    pub fn id(&self) -> Created {
        Created::Object(self.object.clone())
    }

    pub fn text(&self, pointer: &str) -> Option<&str> {
        self.value.pointer(pointer)?.as_str()
    }

    pub fn uid(&self) -> Option<&str> {
        self.text("/metadata/uid")
    }

    pub fn annotation(&self, name: &str) -> Option<&str> {
        self.value["metadata"]["annotations"][name].as_str()
    }

    /// The release that owns the object, according to helm's annotations.
    pub fn release(&self) -> Option<Created> {
        Some(Created::Release {
            name: self.annotation(RELEASE_NAME)?.to_owned(),
            namespace: Some(self.annotation(RELEASE_NAMESPACE)?.to_owned()),
        })
    }

    /// The entries of its `managedFields`.
    pub fn managers(&self) -> impl Iterator<Item = &Value> {
        self.value["metadata"]["managedFields"].as_array().into_iter().flatten()
    }

    /// Whether `kubectl apply --server-side` has written it.
    pub fn is_applied_on_server(&self) -> bool {
        self.managers().any(|entry| entry["manager"] == "kubectl" && entry["operation"] == "Apply")
    }

    pub fn is_shielded(&self) -> bool {
        self.annotation(SHIELDED).is_some()
    }

    /// Whether its chart, its manifest or an administrator has asked that it outlive its app.
    pub fn has_keep_policy(&self) -> bool {
        self.annotation(RESOURCE_POLICY).is_some_and(says_keep) && !self.is_shielded()
    }

    pub fn is_terminating(&self) -> bool {
        self.text("/metadata/deletionTimestamp").is_some()
    }

    /// The UIDs of its owners, with which the garbage collector deletes it.
    pub fn owners(&self) -> impl Iterator<Item = &str> {
        let owners = self.value["metadata"]["ownerReferences"].as_array().into_iter().flatten();
        owners.filter_map(|owner| owner["uid"].as_str())
    }

    /// Its kind, if deleting it destroys data.
    pub fn data_kind(&self) -> Option<&'static str> {
        let policy = self.text("/spec/persistentVolumeClaimRetentionPolicy/whenDeleted");
        let deletes_claims = self.object.kind == "StatefulSet" && policy == Some("Delete");
        data_kind(&self.object).or(deletes_claims.then_some("StatefulSet"))
    }
}

/// Its kind, if deleting any object of that kind destroys data.
pub fn data_kind(object: &Object) -> Option<&'static str> {
    let is_its = |(group, kind): &(&str, &str)| object.group == *group && object.kind == *kind;
    DATA_KINDS.into_iter().find(is_its).map(|(_, kind)| kind)
}

pub fn says_keep(policy: &str) -> bool {
    policy.trim().eq_ignore_ascii_case("keep")
}

pub fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

/// The object as kubectl is told it, in whichever version the server prefers.
pub fn resource(object: &Object) -> String {
    let Object { group, kind, name, .. } = object;
    if group.is_empty() { format!("{kind}/{name}") } else { format!("{kind}.{group}/{name}") }
}
