//! Makes the API server refuse a NetworkPolicy, on a Pod network that would not enforce it.
//!
//! caulk sees what a chart or a manifest holds, and only the server sees what a script sends.

use serde_json::{Value, json};

pub(crate) const NAME: &str = "caulk-unenforced-network-policy";

pub const PROBLEM: &str = "caulk's Pod network does not enforce NetworkPolicy";
pub const MEND: &str = "leave the policy out, run a network that enforces it with CNI=none, or set \
                        spec.allowUnenforcedNetworkPolicy: true";

pub(crate) fn admission_policy() -> Value {
    let object = |kind: &str, spec: Value| json!({"apiVersion": "admissionregistration.k8s.io/v1", "kind": kind, "metadata": {"name": NAME}, "spec": spec});
    let rule = json!({
        "apiGroups": ["networking.k8s.io"],
        "apiVersions": ["*"],
        "resources": ["networkpolicies"],
        "operations": ["CREATE"],
    });
    let policy = json!({
        "matchConstraints": {"resourceRules": [rule]},
        "validations": [{"expression": "false", "message": format!("{PROBLEM}; {MEND}")}],
    });
    let binding = json!({"policyName": NAME, "validationActions": ["Deny"]});
    let items = [
        object("ValidatingAdmissionPolicy", policy),
        object("ValidatingAdmissionPolicyBinding", binding),
    ];
    json!({"apiVersion": "v1", "kind": "List", "items": items})
}
