//! The Kubernetes objects that a manifest describes.

use caulk_base::Diagnostic;
use caulk_objects::manifest::MOST_BYTES_APPLIED;
use caulk_spec::record::Object;
use caulk_yaml::Node;

use super::words::{as_shell, tolerating, words};

/// What kubectl says of a kind that the server does not know.
pub(super) const NO_SUCH_KIND: &str = "doesn't have a resource type";

pub(super) const NAMESPACE: Kind = Kind { group: "", name: "Namespace" };
pub(super) const DEFINITION: Kind =
    Kind { group: "apiextensions.k8s.io", name: "CustomResourceDefinition" };

#[derive(Clone, Copy)]
pub(super) struct Kind {
    group: &'static str,
    name: &'static str,
}

impl Kind {
    pub(super) fn is_kind_of(self, object: &Object) -> bool {
        object.group == self.group && object.kind == self.name
    }
}

/// Whether deleting the object deletes others with it.
pub(super) fn is_foundation(object: &Object) -> bool {
    NAMESPACE.is_kind_of(object) || DEFINITION.is_kind_of(object)
}

/// A definition is named `PLURAL.GROUP`, and a plural may change its kind's last letter.
pub(super) fn may_define(definition: &Object, object: &Object) -> bool {
    let mut stem = object.kind.to_lowercase();
    stem.pop();
    let named = definition.name.split_once('.');
    named.is_some_and(|(plural, group)| group == object.group && plural.starts_with(&stem))
}

/// `namespace` is what kubectl is given for those that name none.
pub(super) fn of(
    documents: &[Node],
    namespace: Option<&String>,
) -> Result<Vec<Object>, Diagnostic> {
    let mut objects = Vec::new();
    for document in documents {
        let is_list = text(document, "kind").is_some_and(|kind| kind.ends_with("List"));
        match document.get("items").filter(|_| is_list) {
            Some(items) => objects.extend(of(items.as_sequence().unwrap_or_default(), namespace)?),
            None => objects.push(object(document, namespace)?),
        }
    }
    Ok(objects)
}

/// Whether an object's annotations have no room for the copy that client-side apply keeps there.
pub(super) fn any_is_large(documents: &[Node]) -> bool {
    let size = |node: &Node| {
        let json = serde_json::to_string(node).unwrap_or_default();
        // Go writes each of these as an escape of six bytes.
        json.len() + 5 * json.matches(['<', '>', '&']).count()
    };
    documents.iter().any(|document| {
        let annotations = document.get("metadata").and_then(|it| it.get("annotations"));
        size(document) + annotations.map_or(0, size) > MOST_BYTES_APPLIED
    })
}

fn object(document: &Node, given: Option<&String>) -> Result<Object, Diagnostic> {
    let metadata = document.get("metadata");
    let in_metadata = |key: &str| text(metadata?, key);
    let lacks = |field: &str| {
        let first_key = document.as_mapping().and_then(|mapping| mapping.entries().next());
        let place = first_key.map_or(document.span(), |(key, _)| key.span());
        let help = match in_metadata("generateName") {
            Some(_) => {
                "caulk cannot track an object with a generated name; create it with launch.cmds"
            }
            None => "if the file is no manifest, name those that are in launch.kube's fileNames",
        };
        Diagnostic::error(format!("a document has no {field}")).at(place).help(help)
    };
    let kind = text(document, "kind").ok_or_else(|| lacks("kind"))?;
    let api_version = text(document, "apiVersion").ok_or_else(|| lacks("apiVersion"))?;
    let name = in_metadata("name").ok_or_else(|| lacks("metadata.name"))?;
    let group = api_version.split_once('/').map_or("", |(group, _)| group);
    if !kind.starts_with(|c: char| c.is_ascii_alphabetic())
        || !kind.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
    {
        return Err(Diagnostic::error(format!("{kind:?} is not a kind"))
            .at(document.get("kind").and_then(Node::span)));
    }
    let own = in_metadata("namespace");
    if let (Some(own), Some(given)) = (own, given)
        && own != given
    {
        return Err(Diagnostic::error(format!(
            "{kind} {name} is in the namespace {own}, and the launch says {given}"
        ))
        .at(metadata.and_then(|metadata| metadata.get("namespace")?.span()))
        .help("remove one, or change the file's with a `section` in appFiles"));
    }
    let namespace = own.map(str::to_owned).or(given.cloned());
    let object =
        Object { group: group.to_owned(), kind: kind.to_owned(), namespace, name: name.to_owned() };
    Ok(if is_foundation(&object) { Object { namespace: None, ..object } } else { object })
}

fn text<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key)?.as_str().filter(|text| !text.is_empty())
}

/// The object as kubectl is told it, in whichever version the server prefers.
pub(super) fn resource(object: &Object) -> String {
    let Object { group, kind, name, .. } = object;
    if group.is_empty() { format!("{kind}/{name}") } else { format!("{kind}.{group}/{name}") }
}

/// A script that prints the object's uid, or nothing if there is no such object or kind.
pub(super) fn print_uid(object: &Object) -> String {
    let get =
        ["kubectl", "get", &resource(object), "--ignore-not-found", "-o=jsonpath={.metadata.uid}"];
    let get = as_shell(&words(get, object.namespace.as_ref()));
    // Tried twice, so that no warning gets into the result.
    format!("{get} 2>/dev/null || {{ {} }}", tolerating(&get, NO_SUCH_KIND))
}
