//! Clusterfiles with parts, bases, environments and sub-files.

pub(super) mod outline;
mod sub_files;

use std::path::Path;
use std::sync::Arc;

use caulk_base::{Diagnostic, Limits, Source, closest};
use caulk_layers::{Chain, LAYERING_KEYS, Layers, Overrides, Request, Seam};
use caulk_yaml::{Node, merge};

use super::dialect::Dialect;
use crate::API_VERSION;

const SUB_FILES: &str = "clusterfiles";
/// Under this key the loader gathers every document, from the lowest to the highest.
const GATHERED: &str = "---";

fn is_layering_key(key: &str) -> bool {
    key == SUB_FILES || LAYERING_KEYS.contains(&key)
}

/// The result of merging a file with all the files that it names.
#[derive(Default)]
pub(super) struct Stack {
    /// The Cluster's layers, merged.
    pub(super) cluster: Node,
    /// The Cluster's layers, from the lowest to the highest.
    pub(super) layers: Vec<Node>,
    /// The documents of other kinds.
    pub(super) others: Vec<Node>,
    /// The final value of `.Values`.
    pub(super) values: Node,
}

#[derive(Clone, Copy)]
pub(super) struct Stacker<'a> {
    pub(super) layers: &'a Layers,
    pub(super) environment: &'a str,
    pub(super) overrides: &'a Overrides,
}

impl Stacker<'_> {
    pub(super) fn load(self, source: &Arc<Source>) -> Result<Stack, Diagnostic> {
        let path = caulk_layers::join(&self.layers.settings().folder, source.name());
        let chain = Chain::default().to(&path, None, self.layers)?;
        // One thread with a deep stack serves all the sub-files, which would otherwise each start
        // one.
        let limits = &self.layers.settings().limits;
        let stack =
            caulk_template::on_deep_stack(limits, || self.file(source, &path, &chain, true))??;
        if ["apiVersion", "kind"].iter().any(|key| stack.cluster.get(key).is_none()) {
            let message = format!("no layer of {} says that it is a Cluster", source.name());
            return Err(Diagnostic::error(message)
                .help(format!("write `apiVersion: {API_VERSION}` and `kind: Cluster` in one")));
        }
        Ok(stack)
    }

    fn file(
        self,
        source: &Arc<Source>,
        path: &Path,
        chain: &Chain,
        is_top: bool,
    ) -> Result<Stack, Diagnostic> {
        let loaded = self.layers.load(Request {
            dialect: &Gatherer { limits: self.layers.settings().limits, is_top },
            source,
            folder: path.parent().unwrap_or(path),
            chain,
            environment: self.environment,
            namespace: "",
            overrides: self.overrides,
        })?;
        let mut stack = Stack { values: loaded.environment.merged(), ..Stack::default() };
        for document in loaded.document.get(GATHERED).and_then(Node::as_sequence).unwrap_or(&[]) {
            if is_of_cluster(document) {
                merge(&mut stack.cluster, document);
                stack.layers.push(document.clone());
            } else {
                stack.add_other(document);
            }
        }
        let entries = stack.cluster.remove(SUB_FILES).unwrap_or_default();
        self.add_sub_files(stack, &entries, chain, &loaded.environment)
    }
}

impl Stack {
    pub(super) fn documents(&self) -> Vec<Node> {
        [&self.cluster].into_iter().chain(&self.others).cloned().collect()
    }

    /// Adds a document unless it is a repeat. Two bases may share a base, whose documents then come
    /// twice.
    fn add_other(&mut self, document: &Node) {
        let place = |node: &Node| node.span().map(|span| span.origin().range());
        let name = |node: &Node| node.span().map(|span| span.source().name().to_owned());
        let is_same = |other: &Node| {
            place(other) == place(document) && name(other) == name(document) && other == document
        };
        if !self.others.iter().any(is_same) {
            self.others.push(document.clone());
        }
    }
}

fn is_of_cluster(document: &Node) -> bool {
    document.get("kind").is_none_or(|kind| kind.as_str() == Some("Cluster"))
}

/// The folder of the file that a node was written in.
pub(super) fn folder_of(node: &Node, layers: &Layers) -> std::path::PathBuf {
    let name = node.span().map(|span| span.origin().source().name().to_owned());
    let path = layers.settings().folder.join(name.as_deref().unwrap_or("-"));
    caulk_layers::clean(path.parent().unwrap_or(&path))
}

/// A dialect that keeps the documents separate, so that each value's history is known.
struct Gatherer {
    limits: Limits,
    is_top: bool,
}

impl caulk_layers::Dialect for Gatherer {
    fn check(&self, file: &Arc<Source>) -> Result<(), Diagnostic> {
        outline::check_order(file, &self.limits)
    }

    fn must_define_environment(&self) -> bool {
        self.is_top
    }

    fn admit(&self, mut document: Node, _: &Path) -> Result<Node, Diagnostic> {
        let mut admitted = Node::mapping::<&str>([]);
        if is_of_cluster(&document) {
            check_layer(&document)?;
            for key in LAYERING_KEYS {
                document.remove(key).map(|value| admitted.insert(key, value));
            }
            // A template with nothing to add leaves these empty, which must not erase the lower
            // layers.
            for key in ["metadata", "spec"] {
                if document.get(key).is_some_and(Node::is_null) {
                    document.remove(key);
                }
            }
        }
        admitted.insert(GATHERED, Node::sequence([document]));
        Ok(admitted)
    }

    fn overlay(&self, lower: &mut Node, upper: &Node, _: Seam, _: &Layers) {
        let mut gathered = lower.remove(GATHERED).unwrap_or_else(|| Node::sequence([]));
        let later = upper.get(GATHERED).and_then(Node::as_sequence).unwrap_or_default();
        if let Some(all) = gathered.as_sequence_mut() {
            all.extend_from_slice(later);
        }
        merge(lower, upper);
        lower.insert(GATHERED, gathered);
    }
}

fn check_layer(layer: &Node) -> Result<(), Diagnostic> {
    if let Some(version) = layer.get("apiVersion")
        && Dialect::of(layer)? != Dialect::Caulk
    {
        return Err(Diagnostic::error(format!("only a {API_VERSION} Cluster can be a layer"))
            .at(version.span())
            .help(
                "`caulk config -f FILE` converts one; another kind of document needs its `kind`",
            ));
    }
    let known = || ["apiVersion", "kind", "metadata", "spec", SUB_FILES].into_iter();
    let known = || known().chain(LAYERING_KEYS);
    let mut keys = layer.as_mapping().into_iter().flat_map(|it| it.entries()).map(|(key, _)| key);
    let Some(key) = keys.find(|key| known().all(|name| key.text() != Some(name))) else {
        return Ok(());
    };
    let name = key.text().unwrap_or_default();
    let help = match closest(name, known()).or((name == "helmfiles").then_some(SUB_FILES)) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => format!("the fields here are {}", known().collect::<Vec<_>>().join(", ")),
    };
    Err(Diagnostic::error(format!("the field `{name}` is unknown")).at(key.span()).help(help))
}
