//! Gives the pull Secret to an app's Pods, and to its ServiceAccounts for the Pods of operators.

use std::collections::BTreeSet;

use caulk_yaml::Node;

const KEY: &str = "imagePullSecrets";

/// Where Kubernetes' own kinds have their Pods' spec. A custom resource might refuse the field.
const POD_SPECS: [(&str, &str, &[&str]); 9] = [
    ("v1", "Pod", &["spec"]),
    ("v1", "PodTemplate", &["template", "spec"]),
    ("v1", "ReplicationController", IN_TEMPLATE),
    ("apps/v1", "DaemonSet", IN_TEMPLATE),
    ("apps/v1", "Deployment", IN_TEMPLATE),
    ("apps/v1", "ReplicaSet", IN_TEMPLATE),
    ("apps/v1", "StatefulSet", IN_TEMPLATE),
    ("batch/v1", "Job", IN_TEMPLATE),
    ("batch/v1", "CronJob", &["spec", "jobTemplate", "spec", "template", "spec"]),
];
const IN_TEMPLATE: &[&str] = &["spec", "template", "spec"];

pub(super) struct Grant<'a> {
    registry: &'a str,
    secret: &'a str,
    namespaces: &'a mut BTreeSet<Option<String>>,
    pub(super) has_changed: bool,
}

impl<'a> Grant<'a> {
    pub(super) fn new(
        registry: &'a str,
        secret: &'a str,
        namespaces: &'a mut BTreeSet<Option<String>>,
    ) -> Self {
        Self { registry, secret, namespaces, has_changed: false }
    }

    pub(super) fn visit(&mut self, object: &mut Node) {
        let text = |path: &[&str]| {
            let found = path.iter().try_fold(&*object, |node, key| node.get(key));
            found.and_then(Node::as_str).filter(|it| !it.is_empty()).map(str::to_owned)
        };
        let (Some(version), Some(kind)) = (text(&["apiVersion"]), text(&["kind"])) else { return };
        let name = text(&["metadata", "name"]);
        let namespace = text(&["metadata", "namespace"]);
        if kind.ends_with("List")
            && let Some(items) = object.get_mut("items").and_then(Node::as_sequence_mut)
        {
            return items.iter_mut().for_each(|item| self.visit(item));
        }
        match (version.as_str(), kind.as_str()) {
            ("v1", "Namespace") => self.namespaces.extend(name.map(Some)),
            ("v1", "ServiceAccount") => {
                self.add_to(object);
                self.namespaces.insert(namespace);
            }
            (_, "CustomResourceDefinition") => {}
            _ if names_registry(object, self.registry) => {
                let own = POD_SPECS.iter().find(|it| it.0 == version && it.1 == kind);
                let spec = own.and_then(|(.., path)| {
                    path.iter().try_fold(object, |node, key| node.get_mut(key))
                });
                spec.into_iter().for_each(|spec| self.add_to(spec));
                self.namespaces.insert(namespace);
            }
            _ => {}
        }
    }

    fn add_to(&mut self, holder: &mut Node) {
        let mut secrets = holder.get(KEY).and_then(Node::as_sequence).unwrap_or_default().to_vec();
        let is_it = |item: &Node| item.get("name").and_then(Node::as_str) == Some(self.secret);
        if holder.as_mapping().is_some() && !secrets.iter().any(is_it) {
            secrets.push(Node::mapping([("name", Node::string(self.secret))]));
            holder.insert(KEY, Node::sequence(secrets));
            self.has_changed = true;
        }
    }
}

fn names_registry(node: &Node, registry: &str) -> bool {
    if let Some(mapping) = node.as_mapping() {
        return mapping.iter().any(|(_, value)| names_registry(value, registry));
    }
    match node.as_sequence() {
        Some(items) => items.iter().any(|item| names_registry(item, registry)),
        None => node.as_str().is_some_and(|text| text.contains(registry)),
    }
}
