//! Settings that a version of Kubernetes no longer has, and with which it would not start.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Documents;
use crate::Version;

const GATES: &str = include_str!("removed_gates.txt");

/// Each flag of the kubelet's, with the first minor version that lacks it.
const KUBELET_FLAGS: [(&str, u32); 7] = [
    ("network-plugin", 24),
    ("cni-bin-dir", 24),
    ("cni-conf-dir", 24),
    ("image-pull-progress-deadline", 24),
    ("container-runtime", 27),
    ("keep-terminated-pod-volumes", 31),
    ("pod-infra-container-image", 35),
];

impl Version {
    /// The flags that this version's kubelet refuses, without their dashes.
    pub fn removed_kubelet_flags(&self) -> Vec<&'static str> {
        let removed = KUBELET_FLAGS.into_iter().filter(|(_, minor)| self.is_at_least(*minor));
        removed.map(|(flag, _)| flag).collect()
    }

    fn lacks_gate(&self, gate: &str) -> bool {
        let mut lines = GATES.lines().filter_map(|line| line.split_once(' '));
        lines.any(|(minor, gates)| {
            minor.parse().is_ok_and(|minor| self.is_at_least(minor))
                && gates.split(' ').any(|it| it == gate)
        })
    }
}

impl Documents {
    /// Takes out what `version` has removed, and names it.
    pub fn drop_removed(&mut self, version: &Version) -> BTreeSet<String> {
        let mut dropped = BTreeSet::new();
        let mut keeps_gate = |gate: &str| {
            let is_removed = version.lacks_gate(gate);
            dropped.extend(is_removed.then(|| format!("the feature gate {gate}")));
            !is_removed
        };
        for component in ["apiServer", "controllerManager", "scheduler"] {
            let flags = self.cluster.pointer_mut(&format!("/{component}/extraArgs"));
            retain_gates(flags, &mut keeps_gate);
        }
        for document in [&mut self.kubelet, &mut self.proxy] {
            if let Some(gates) = document.get_mut("featureGates").and_then(Value::as_object_mut) {
                gates.retain(|gate, _| keeps_gate(gate));
            }
        }
        for document in [&mut self.init, &mut self.join] {
            retain_gates(document.pointer_mut(KUBELET_ARGS), &mut keeps_gate);
        }
        for document in [&mut self.init, &mut self.join] {
            let Some(Value::Object(flags)) = document.pointer_mut(KUBELET_ARGS) else { continue };
            for flag in version.removed_kubelet_flags() {
                dropped.extend(flags.shift_remove(flag).map(|_| format!("the kubelet's --{flag}")));
            }
        }
        // sealos and sealer set this flag, which has only lost the first word of its name.
        if let Some(Value::Object(flags)) = self.cluster.pointer_mut("/controllerManager/extraArgs")
            && version.is_at_least(25)
            && let Some(duration) = flags.shift_remove("experimental-cluster-signing-duration")
        {
            flags.entry("cluster-signing-duration").or_insert(duration);
        }
        dropped
    }
}

const KUBELET_ARGS: &str = "/nodeRegistration/kubeletExtraArgs";

/// A list that loses nothing keeps its text, since fingerprints are made of that.
fn retain_gates(flags: Option<&mut Value>, keeps: &mut impl FnMut(&str) -> bool) {
    let Some(Value::Object(flags)) = flags else { return };
    let Some(Value::Array(lists)) = flags.get_mut("feature-gates") else { return };
    lists.retain_mut(|list| {
        let Some(text) = list.as_str() else { return true };
        let mut settings: Vec<&str> = text.split(',').collect();
        settings.retain(|setting| keeps(setting.split('=').next().unwrap_or_default().trim()));
        let (has_some, rest) = (!settings.is_empty(), settings.join(","));
        *list = rest.into();
        has_some
    });
    if lists.is_empty() {
        flags.shift_remove("feature-gates");
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_version_loses_only_what_it_lacks() {
        let gates = json!({"feature-gates": ["TTLAfterFinished=true, EphemeralContainers=true"]});
        let old = Documents {
            cluster: json!({"apiServer": {"extraArgs": gates}}),
            kubelet: json!({"featureGates": {"EphemeralContainers": true, "OfTheFuture": true}}),
            ..Documents::of_nodes(&json!({"kubeletExtraArgs": {"container-runtime": ["remote"]}}))
        };
        let at = |version: &str| {
            let mut documents = old.clone();
            let dropped = documents.drop_removed(&version.parse().unwrap());
            (documents, dropped.len())
        };
        assert_eq!(at("v1.24.9"), (old.clone(), 0));
        let flags = &at("v1.26.0").0.cluster["apiServer"]["extraArgs"];
        assert_eq!(*flags, json!({"feature-gates": [" EphemeralContainers=true"]}));
        let expected = Documents {
            cluster: json!({"apiServer": {"extraArgs": {}}}),
            kubelet: json!({"featureGates": {"OfTheFuture": true}}),
            ..Documents::of_nodes(&json!({"kubeletExtraArgs": {}}))
        };
        assert_eq!(at("v1.27.0"), (expected, 3));
    }
}
