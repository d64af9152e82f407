//! The hash that ends the name of a generated object.

use caulk_yaml::Node;
use sha2::{Digest, Sha256};

use crate::Result;
use crate::resource::internal::is_internal;
use crate::resource::{Resource, Resources, Switch};
use crate::tree::json;

pub(crate) fn add_hashes(resources: &mut Resources) -> Result<()> {
    for resource in resources.iter_mut().filter(|resource| resource.is_on(Switch::NEEDS_HASH)) {
        let name = format!("{}-{}", resource.name(), hash(resource)?);
        resource.remember_id();
        resource.set_metadata("name", &name)?;
    }
    Ok(())
}

fn hash(resource: &Resource) -> Result<String> {
    let mut content = match resource.kind() {
        "ConfigMap" => content(resource, &["data"], "binaryData"),
        "Secret" => content(resource, &["data", "type"], "stringData"),
        _ => {
            let mut whole = resource.clone();
            whole.edit_strings("annotations", |annotations| {
                annotations.retain(|key, _| !is_internal(key))
            });
            whole.node
        }
    };
    json::normalize(&mut content, &mut Vec::new())?;
    let digest = hex::encode(&Sha256::digest(json::to_json(&content, false))[..5]);
    // No vowels, and no digits that look like them, so that it cannot spell a word.
    let letter = |c| "013ae".find(c).map_or(c, |at| b"ghkmt"[at].into());
    Ok(digest.chars().map(letter).collect())
}

/// What is hashed. kustomize means to include the name, but always finds an empty one.
fn content(resource: &Resource, always: &[&str], if_present: &str) -> Node {
    let mut content =
        Node::mapping([("kind", Node::string(resource.kind())), ("name", Node::string(""))]);
    for field in always {
        let value = resource.node.get(field).cloned().unwrap_or_else(|| Node::string(""));
        content.insert(field, value.text().map(Node::string).unwrap_or(value));
    }
    if let Some(more) = resource.node.get(if_present).filter(|node| node.as_mapping().is_some()) {
        content.insert(if_present, more.clone());
    }
    content
}
