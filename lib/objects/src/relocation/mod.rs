//! Points manifests at a site's registry, to which their container images have been pushed.
//!
//! This is done before the objects are applied. A webhook would do it behind the back of operators,
//! and those that compare names would restart their Pods for ever.

mod names;
mod pull_secret;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use caulk_base::{Diagnostic, Limits, Source};
use caulk_image::Digest;
use caulk_yaml::Node;
use serde::{Deserialize, Serialize};

pub use self::names::path_at_site;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Relocation {
    /// `HOST[:PORT][/PREFIX]`.
    pub registry: String,
    /// The carried images, as `ORIGIN/PATH:TAG` and as `ORIGIN/PATH@DIGEST`. One with an empty
    /// origin stands for that path in any registry.
    pub carried: BTreeSet<String>,
    /// The tags that have had another image, as `/PATH:TAG`. Nodes may still have that one, so these
    /// are named with their digest.
    pub pins: BTreeMap<String, Digest>,
    /// The Secret with which Pods log in to the registry.
    pub pull_secret: Option<String>,
    /// The id of the cluster for which caulk makes that Secret, unless it is the site's own.
    pub secret_owner: Option<String>,
}

#[derive(Debug, Default, PartialEq, Eq)]
pub struct Relocated {
    pub text: String,
    /// Where Pods may pull from the registry. `None` is the namespace of objects that name none.
    pub namespaces: BTreeSet<Option<String>>,
}

impl Relocation {
    /// The file beside a host's caulk from which the wrappers of helm and kubectl read it.
    pub const FILE: &str = "relocation.json";

    /// Takes YAML documents, or one JSON object. A document that needs no change stays as it is.
    pub fn apply(&self, text: &str, limits: &Limits) -> Result<Relocated, Diagnostic> {
        let mut relocated = Relocated::default();
        for (separator, document) in documents(text) {
            relocated.text += separator;
            relocated.text += &self.document(document, &mut relocated.namespaces, limits)?;
        }
        Ok(relocated)
    }

    fn document(
        &self,
        text: &str,
        namespaces: &mut BTreeSet<Option<String>>,
        limits: &Limits,
    ) -> Result<String, Diagnostic> {
        let text = self.rename_all(text);
        let may_pull = [&self.registry, "ServiceAccount", "Namespace"];
        let secret = self.pull_secret.as_ref();
        let Some(secret) = secret.filter(|_| may_pull.iter().any(|word| text.contains(word)))
        else {
            return Ok(text);
        };
        // An excerpt could show a secret, so the error has none.
        let source = Source::new("a manifest", text.as_str());
        let mut nodes = caulk_yaml::parse_allowing_repeats(&source, limits, &mut Vec::new())
            .map_err(|error| {
                Diagnostic::error(format!("a manifest is no YAML: {}", error.message()))
            })?;
        let mut grant = pull_secret::Grant::new(&self.registry, secret, namespaces);
        nodes.iter_mut().for_each(|object| grant.visit(object));
        if grant.has_changed { write_like(&text, &nodes) } else { Ok(text) }
    }
}

/// Splits at each `---` that starts a line, as kubectl and helm do.
fn documents(text: &str) -> Vec<(&str, &str)> {
    let mut documents = Vec::new();
    let (mut separator, mut start, mut end) = ("", 0, 0);
    for line in text.split_inclusive('\n') {
        let rest = line.strip_prefix("---").map(str::trim_start);
        if rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('#')) {
            documents.push((separator, &text[start..end]));
            separator = line;
            start = end + line.len();
        }
        end += line.len();
    }
    documents.push((separator, &text[start..]));
    documents
}

/// JSON stays JSON. YAML keeps its opening comments, in which helm names the template.
fn write_like(original: &str, nodes: &[Node]) -> Result<String, Diagnostic> {
    if let [object] = nodes
        && serde_json::from_str::<serde::de::IgnoredAny>(original).is_ok()
    {
        let json = serde_json::to_string(object).map_err(|it| Diagnostic::error(it.to_string()))?;
        return Ok(json + "\n");
    }
    let is_comment = |line: &&str| line.starts_with('#') || line.trim().is_empty();
    let comments: String = original.split_inclusive('\n').take_while(is_comment).collect();
    Ok(comments + &caulk_yaml::emit_all(nodes))
}
