//! The PersistentVolumes and the StorageClass that stand for hosts' directories.

use serde_json::{Value, json};

pub const STORAGE_CLASS: &str = "caulk-local";
pub(crate) const HOSTNAME_LABEL: &str = "kubernetes.io/hostname";
/// Marks the volumes that caulk has made.
pub(crate) const OWN_LABEL: &str = "caulk/volume";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NewVolume {
    pub name: String,
    pub node: String,
    pub directory: String,
    pub capacity: String,
    /// The one claim that may bind it, as `NAMESPACE/NAME`.
    pub claim: Option<String>,
}

/// The script decides whether it is the default class.
pub(crate) fn storage_class() -> Value {
    json!({
        "apiVersion": "storage.k8s.io/v1",
        "kind": "StorageClass",
        "metadata": {
            "name": STORAGE_CLASS,
            "annotations": {"storageclass.kubernetes.io/is-default-class": "IS_DEFAULT"},
        },
        "provisioner": "kubernetes.io/no-provisioner",
        "reclaimPolicy": "Retain",
        "volumeBindingMode": "WaitForFirstConsumer",
    })
}

pub(crate) fn list(volumes: &[NewVolume]) -> Value {
    let items: Vec<Value> = volumes.iter().map(NewVolume::object).collect();
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}

impl NewVolume {
    fn object(&self) -> Value {
        let on_node = json!({"key": HOSTNAME_LABEL, "operator": "In", "values": [self.node]});
        let mut spec = json!({
            "storageClassName": STORAGE_CLASS,
            "capacity": {"storage": self.capacity},
            "accessModes": ["ReadWriteOnce"],
            "persistentVolumeReclaimPolicy": "Retain",
            "local": {"path": self.directory},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [on_node]}]}},
        });
        if let Some((namespace, name)) = self.claim.as_ref().and_then(|it| it.split_once('/')) {
            spec["claimRef"] = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "namespace": namespace, "name": name});
        }
        let metadata = json!({"name": self.name, "labels": {OWN_LABEL: "true"}});
        json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec})
    }
}
