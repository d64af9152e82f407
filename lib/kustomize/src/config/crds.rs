//! Field specs from the OpenAPI definitions that `crds` names.

use caulk_base::Limit;
use caulk_yaml::{Mapping, Node, Scalar, Version};

use super::{Config, Referent};
use crate::Result;
use crate::model::FieldSpec;
use crate::tree::mismatch;

/// Reads a mapping from the names of Go types to `{Schema: {properties: …}}`.
pub(crate) fn from_crds(document: &Node, limit: Limit) -> Result<Config> {
    let mut reader =
        Reader { document, config: Config::default(), open: Vec::new(), steps: 0, limit };
    if document.is_null() {
        return Ok(reader.config);
    }
    let types = document.as_mapping().ok_or_else(|| mismatch("OpenAPI definitions", document))?;
    for (name, definition) in types {
        if definition.as_mapping().is_none() && !definition.is_null() {
            return Err(mismatch("the OpenAPI definition of a type", definition)
                .help("`crds` takes OpenAPI definitions; a CustomResourceDefinition belongs in `resources`"));
        }
        let has = |field| properties(definition).is_some_and(|known| known.contains_key(field));
        if ["apiVersion", "kind", "metadata"].into_iter().all(has) {
            reader.read(name.rsplit('.').next().unwrap_or(name), name, "")?;
        }
    }
    Config::default().merged(reader.config)
}

struct Reader<'a> {
    document: &'a Node,
    config: Config,
    /// The types being read, so that a recursive type is not entered again.
    open: Vec<&'a str>,
    steps: usize,
    limit: Limit,
}

impl<'a> Reader<'a> {
    fn read(&mut self, kind: &str, type_name: &'a str, base: &str) -> Result<()> {
        const DEEPEST: usize = 100;
        let fields = self.document.get(type_name).and_then(properties);
        let Some(fields) =
            fields.filter(|_| !self.open.contains(&type_name) && self.open.len() < DEEPEST)
        else {
            return Ok(());
        };
        self.open.push(type_name);
        for (name, property) in fields {
            self.steps += 1;
            self.limit.check(self.steps)?;
            let path = format!("{base}{name}");
            self.add_marked_fields(kind, &path, property);
            if let Some(inner) = mark(property, "$ref") {
                self.read(kind, inner, &format!("{path}/"))?;
            }
        }
        self.open.pop();
        Ok(())
    }

    fn add_marked_fields(&mut self, kind: &str, path: &str, property: &Node) {
        let spec =
            |path: &str| FieldSpec { kind: kind.into(), path: path.into(), ..FieldSpec::default() };
        for (key, specs) in [
            ("x-kubernetes-annotation", &mut self.config.common_annotations),
            ("x-kubernetes-label-selector", &mut self.config.common_labels),
            ("x-kubernetes-identity", &mut self.config.name_prefix),
        ] {
            specs.extend(mark(property, key).map(|_| spec(path)));
        }
        let version = mark(property, "x-kubernetes-object-ref-api-version");
        if let Some((version, kind)) = version.zip(mark(property, "x-kubernetes-object-ref-kind")) {
            let key = mark(property, "x-kubernetes-object-ref-name-key").unwrap_or("name");
            self.config.name_reference.push(Referent {
                group: String::new(),
                version: version.to_owned(),
                kind: kind.to_owned(),
                field_specs: vec![spec(&format!("{path}/{key}"))],
            });
        }
    }
}

fn properties(definition: &Node) -> Option<&Mapping> {
    definition.get("Schema").or_else(|| definition.get("schema"))?.get("properties")?.as_mapping()
}

fn mark<'a>(property: &'a Node, key: &str) -> Option<&'a str> {
    match property.get(key)?.scalar(Version::V1_1)? {
        Scalar::Str(text) => Some(text),
        _ => None,
    }
}
