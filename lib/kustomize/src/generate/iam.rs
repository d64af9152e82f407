//! `IAMPolicyGenerator`: a ServiceAccount that acts as one of a cloud's.

use caulk_base::Diagnostic;
use caulk_yaml::Node;
use serde::Deserialize;

use crate::{Result, tree};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct IamPolicy {
    cloud: String,
    kubernetes_service: Account,
    service_account: Account,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Account {
    name: String,
    namespace: String,
    project_id: String,
}

impl IamPolicy {
    pub(crate) fn service_account(&self) -> Result<Node> {
        if self.cloud != "gke" {
            return Err(Diagnostic::error("an IAMPolicyGenerator knows only `cloud: gke`"));
        }
        let ours = &self.kubernetes_service;
        let theirs = &self.service_account;
        let address = format!("{}@{}.iam.gserviceaccount.com", theirs.name, theirs.project_id);
        let annotations =
            Node::mapping([("iam.gke.io/gcp-service-account", tree::string(&address))]);
        let mut metadata =
            Node::mapping([("name", Node::plain(&ours.name)), ("annotations", annotations)]);
        if !ours.namespace.is_empty() {
            metadata.insert("namespace", Node::plain(&ours.namespace));
        }
        let version = Node::string("v1");
        let kind = Node::string("ServiceAccount");
        Ok(Node::mapping([("apiVersion", version), ("kind", kind), ("metadata", metadata)]))
    }
}
