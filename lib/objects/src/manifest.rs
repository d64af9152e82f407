//! Kubernetes objects as a manifest declares them.

use std::collections::HashSet;
use std::sync::Arc;

use caulk_base::{Diagnostic, Limits, Source};
use caulk_spec::record::{Created, Object};
use caulk_yaml::{Node, Scalar, Version};
use serde_json::Value;

use crate::live::{RESOURCE_POLICY, group_of, says_keep};

/// kubectl keeps a copy of what it applies in an annotation, and all of those may take 256 KiB. Some
/// of that is left for those that others add.
pub const MOST_BYTES_APPLIED: usize = 240 << 10;

#[derive(Clone)]
pub struct Declared {
    /// It has a namespace even if it is cluster-scoped, because only the API server knows the
    /// scope.
    pub object: Object,
    /// It is empty for an object that comes from the record, which can only be fetched with
    /// kubectl.
    pub api_version: String,
    pub has_keep_policy: bool,
    pub hook: Option<Hook>,
    /// The whole object as kubectl would send it. It is null for one that comes from the record.
    pub value: Arc<Value>,
}

#[derive(Clone)]
pub struct Hook {
    pub events: String,
    /// Whether helm deletes the object of that name when the hook runs.
    pub replaces: bool,
}

impl Declared {
    pub fn id(&self) -> Created {
        Created::Object(self.object.clone())
    }
}

impl From<&Object> for Declared {
    fn from(object: &Object) -> Self {
        Self {
            object: object.clone(),
            api_version: String::new(),
            has_keep_policy: false,
            hook: None,
            value: Arc::default(),
        }
    }
}

/// Parses the objects of a release in `namespace`, leaving out those with a generated name.
pub fn objects(text: &str, namespace: &str, limits: &Limits) -> Result<Vec<Declared>, Diagnostic> {
    let mut found = Vec::new();
    // helm splits its output here too, so a syntax error in one document cannot affect the next.
    for document in format!("\n{text}").split("\n---") {
        let source = Source::new("helm's output", document);
        // An excerpt could show a secret, so the error names only the template.
        let nodes = caulk_yaml::parse_allowing_repeats(&source, limits, &mut Vec::new());
        let nodes = nodes.map_err(|_| {
            let template = document.lines().find_map(|line| line.strip_prefix("# Source: "));
            let template = template.unwrap_or("a template");
            Diagnostic::error(format!("cannot read what helm renders of {template} as YAML"))
        })?;
        nodes.iter().for_each(|node| collect(node, namespace, &mut found));
    }
    Ok(found)
}

/// Parses a file that kubectl is given. `namespace` is for the objects that name none.
pub fn objects_of_file(
    name: &str,
    bytes: &[u8],
    namespace: &str,
    limits: &Limits,
) -> Result<Vec<Declared>, Diagnostic> {
    let mut found = Vec::new();
    for node in caulk_yaml::parse(&Source::decode(name, bytes)?, limits)? {
        collect(&node, namespace, &mut found);
    }
    Ok(found)
}

/// Inserts the `---` that helm 3 omits between the files of a chart's `crds`. A repeated top-level
/// key marks the start of a document.
pub fn separated(text: &str) -> String {
    let mut result = String::new();
    let mut keys = HashSet::new();
    for line in text.lines() {
        let is_top = line.starts_with(|c: char| c.is_ascii_alphabetic());
        let key = line.split_once(':').map(|(key, _)| key).filter(|_| is_top);
        if line.starts_with("---") {
            keys.clear();
        } else if line.starts_with('{') || key.is_some_and(|key| keys.contains(key)) {
            result += "---\n";
            keys.clear();
        }
        keys.extend(key);
        result.extend([line, "\n"]);
    }
    result
}

fn collect(node: &Node, namespace: &str, found: &mut Vec<Declared>) {
    let is_list = text(node, "kind").is_some_and(|kind| kind.ends_with("List"));
    match node.get("items").and_then(Node::as_sequence).filter(|_| is_list) {
        Some(items) => items.iter().for_each(|item| collect(item, namespace, found)),
        None => found.extend(declared(node, namespace)),
    }
}

fn declared(node: &Node, namespace: &str) -> Option<Declared> {
    let metadata = node.get("metadata")?;
    let api_version = text(node, "apiVersion")?;
    let annotation = |name| text(metadata.get("annotations")?, name);
    let replaces = annotation("helm.sh/hook-delete-policy")
        .is_none_or(|it| it.contains("before-hook-creation") || it.contains("hook-succeeded"));
    Some(Declared {
        object: Object {
            group: group_of(api_version).to_owned(),
            kind: text(node, "kind")?.to_owned(),
            namespace: Some(text(metadata, "namespace").unwrap_or(namespace).to_owned()),
            name: text(metadata, "name")?.to_owned(),
        },
        api_version: api_version.to_owned(),
        has_keep_policy: annotation(RESOURCE_POLICY).is_some_and(says_keep),
        hook: annotation("helm.sh/hook").map(|events| Hook { events: events.to_owned(), replaces }),
        value: Arc::new(as_json(node)),
    })
}

/// Kubernetes' tools read YAML 1.1, in which an unquoted `yes` is true, as a key too.
fn as_json(node: &Node) -> Value {
    if let Some(mapping) = node.as_mapping() {
        let name = |key: &Node| match as_json(key) {
            Value::String(text) => text,
            other => other.to_string(),
        };
        return mapping.entries().map(|(key, value)| (name(key), as_json(value))).collect();
    }
    match node.scalar(Version::V1_1) {
        None => node.as_sequence().into_iter().flatten().map(as_json).collect(),
        Some(Scalar::Bool(truth)) => truth.into(),
        Some(_) => serde_json::to_value(node).unwrap_or_default(),
    }
}

fn text<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key)?.as_str().filter(|text| !text.is_empty())
}
