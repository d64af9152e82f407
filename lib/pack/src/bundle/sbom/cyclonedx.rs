//! The CycloneDX document. It has no time and nothing random, so the same bundle gives the same bytes.

use std::collections::{BTreeMap, BTreeSet};

use caulk_image::{Digest, Reference};
use indexmap::IndexMap;
use serde_json::{Map, Value, json};

pub(super) const SPEC_VERSION: &str = "1.6";

/// The reference of the bundle itself.
pub(super) const ROOT: &str = "bundle";

/// The components stand in one flat list, since many readers do not look into nested ones. The
/// dependencies say which holds which.
#[derive(Default)]
pub(super) struct Bom {
    components: IndexMap<String, Component>,
    holds: BTreeMap<String, BTreeSet<String>>,
}

impl Bom {
    /// Notes that `parent` holds the component `id`, and returns whether that is new.
    pub(super) fn add(&mut self, parent: &str, id: &str, component: Component) -> bool {
        self.holds.entry(parent.to_owned()).or_default().insert(id.to_owned());
        self.components.insert(id.to_owned(), component.with("bom-ref", id)).is_none()
    }

    /// `tools` are names with their versions.
    pub(super) fn finish(self, cluster: &str, tools: &[(&str, &str)]) -> Value {
        let tool = |(name, version): &(&str, &str)| json!({"type": "application", "name": name, "version": version});
        let dependencies =
            self.holds.iter().map(|(id, held)| json!({"ref": id, "dependsOn": held}));
        json!({
            "bomFormat": "CycloneDX",
            "specVersion": SPEC_VERSION,
            "version": 1,
            "metadata": {
                "tools": {"components": tools.iter().map(tool).collect::<Value>()},
                "component": {"type": "application", "name": cluster, "bom-ref": ROOT},
            },
            "components": self.components.into_values().map(|it| it.0).collect::<Value>(),
            "dependencies": dependencies.collect::<Value>(),
        })
    }
}

/// Adds the digest of the bundle, which a document inside that bundle cannot hold.
pub(in crate::bundle) fn identify(bom: &mut Value, bundle: &Digest) {
    if let Some(Value::Object(root)) = bom.pointer_mut("/metadata/component") {
        root.insert("version".to_owned(), bundle.to_string().into());
    }
}

pub(super) struct Component(Map<String, Value>);

impl Component {
    /// `kind` is caulk's word for it, and `class` is CycloneDX's.
    pub(super) fn new(kind: &str, class: &str, name: &str) -> Self {
        Self(Map::new()).with_type(class).with("name", name).property("kind", kind)
    }

    pub(super) fn image(kind: &str, name: &Reference, digest: &Digest) -> Self {
        let full = name.in_full();
        let untagged = full.split('@').next().unwrap_or_default();
        let tag = name.tag().map(|tag| format!(":{tag}")).unwrap_or_default();
        let repository = untagged.strip_suffix(&tag).unwrap_or(untagged);
        // A package URL of the type `oci` has only the last word of the repository as its name.
        let purl = format!(
            "pkg:oci/{}@sha256%3A{}?repository_url={}{}",
            repository.rsplit('/').next().unwrap_or_default(),
            digest.hex(),
            repository.replace('[', "%5B").replace(']', "%5D"),
            tag.replace(':', "&tag=")
        );
        let version = name.tag().map_or_else(|| digest.to_string(), str::to_owned);
        Self::new(kind, "container", repository)
            .version(Some(version))
            .with("purl", purl)
            .hash(digest)
    }

    pub(super) fn with_type(self, class: &str) -> Self {
        self.with("type", class)
    }

    pub(super) fn version(self, version: Option<String>) -> Self {
        match version {
            Some(version) => self.with("version", version),
            None => self,
        }
    }

    pub(super) fn hash(self, digest: &Digest) -> Self {
        self.with("hashes", json!([{"alg": "SHA-256", "content": digest.hex()}]))
    }

    pub(super) fn property(mut self, name: &str, value: impl ToString) -> Self {
        if let Value::Array(properties) = self.0.entry("properties").or_insert(json!([])) {
            properties.push(json!({"name": format!("caulk:{name}"), "value": value.to_string()}));
        }
        self
    }

    fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.0.insert(field.to_owned(), value.into());
        self
    }
}

impl From<Map<String, Value>> for Component {
    fn from(fields: Map<String, Value>) -> Self {
        Self(fields)
    }
}
