//! `clusterfiles`: files that each add hosts, images or apps to the one that names them.

use std::collections::HashSet;
use std::path::PathBuf;

use caulk_base::{Diagnostic, did_you_mean};
use caulk_layers::{Chain, Environment, Missing, Overrides};
use caulk_yaml::{Node, Spanned, from_node, merge};
use serde::Deserialize;

use super::{Stack, Stacker, folder_of};

/// The lists of `spec` that a sub-file adds to.
const ADDED_TO: [&str; 10] = [
    "hosts",
    "hostAliases",
    "env",
    "image",
    "apps",
    "skipApps",
    "configs",
    "plugins",
    "kubeadm",
    "files",
];

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct SubFile {
    path: Spanned<String>,
    #[serde(default)]
    values: Vec<Node>,
    #[serde(default)]
    missing_file_handler: Option<String>,
}

impl Stacker<'_> {
    /// Merges the sub-files in. As in a helmfile, they come before the file's own content.
    pub(super) fn add_sub_files(
        self,
        own: Stack,
        entries: &Node,
        chain: &Chain,
        environment: &Environment,
    ) -> Result<Stack, Diagnostic> {
        let mut whole = Stack::default();
        for entry in from_node::<Vec<Node>>(entries)?.value.iter().filter(|it| !it.is_null()) {
            let sub_file = SubFile::of(entry)?;
            let folder = folder_of(entry, self.layers);
            let mut values = own.values.clone();
            merge(&mut values, &self.layers.load_values(&sub_file.values, &folder, environment)?);
            let overrides = &Overrides { values: Some(values), ..self.overrides.clone() };
            for path in sub_file.paths(self, &folder)? {
                let chain = chain.to(&path, entry.span(), self.layers)?;
                let source = self.layers.read(&path).map_err(|error| error.at(entry.span()))?;
                whole.add(Stacker { overrides, ..self }.file(&source, &path, &chain, false)?);
            }
        }
        whole.add(own);
        Ok(whole)
    }
}

impl SubFile {
    fn of(entry: &Node) -> Result<Self, Diagnostic> {
        let long = entry.text().map(|_| Node::mapping([("path", entry.clone())]));
        let decoded = from_node::<Self>(long.as_ref().unwrap_or(entry))?;
        let Some(field) = decoded.unknown.first() else { return Ok(decoded.value) };
        Err(Diagnostic::error(format!("the field `{}` is unknown", field.name))
            .at(field.span.as_ref())
            .help(did_you_mean(&field.name, field.known.iter().copied())))
    }

    fn paths(
        &self,
        stacker: Stacker<'_>,
        folder: &std::path::Path,
    ) -> Result<Vec<PathBuf>, Diagnostic> {
        let handler = self.missing_file_handler.as_deref();
        let missing = Missing { handler, ..Missing::default() };
        stacker.layers.locate("sub-file", &self.path, self.path.span.as_ref(), folder, missing)
    }
}

impl Stack {
    fn add(&mut self, mut later: Self) {
        for key in ADDED_TO {
            let earlier = self.cluster.get("spec").and_then(|spec| spec.get(key));
            let list = later.cluster.get_mut("spec").and_then(|spec| spec.get_mut(key));
            if let Some((earlier, list)) = earlier.zip(list) {
                *list = joined(earlier, list, key == "env");
            }
        }
        if !later.cluster.is_null() {
            merge(&mut self.cluster, &later.cluster);
        }
        self.layers.append(&mut later.layers);
        later.others.iter().for_each(|document| self.add_other(document));
        self.values = later.values;
    }
}

/// Concatenates two lists. In `env` a later file's key replaces an earlier one's, since a repeated
/// key would make a list.
fn joined(earlier: &Node, later: &Node, is_env: bool) -> Node {
    fn items(list: &Node) -> &[Node] {
        let alone = if list.is_null() { &[] } else { std::slice::from_ref(list) };
        list.as_sequence().unwrap_or(alone)
    }
    fn key(item: &Node) -> Option<&str> {
        Some(item.as_str()?.split_once('=')?.0)
    }
    let replaced: HashSet<&str> = items(later).iter().filter(|_| is_env).filter_map(key).collect();
    let remaining =
        items(earlier).iter().filter(|it| key(it).is_none_or(|key| !replaced.contains(key)));
    Node::sequence(remaining.chain(items(later)).cloned()).with_span(later.span().cloned())
}
