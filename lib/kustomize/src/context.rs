//! What all the kustomizations of one build share.

use std::rc::Rc;
use std::sync::Arc;

use caulk_base::{Diagnostic, Includes, Limits, Source};
use caulk_yaml::{Node, parse_allowing_repeats};

use crate::Result;
use crate::resource::{Resource, read};
use crate::schema::Schema;

/// Text counts as a node for each so many bytes.
const BYTES_PER_NODE: usize = 64;

pub(crate) struct Context {
    pub(crate) schema: Rc<Schema>,
    pub(crate) limits: Limits,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) includes: Includes,
    /// The nodes read or copied so far. They are limited, since each base and patch can double
    /// them.
    nodes: usize,
}

impl Context {
    pub(crate) fn new(limits: Limits) -> Self {
        let (schema, warnings, includes) = Default::default();
        Self { schema, limits, warnings, includes, nodes: 0 }
    }

    /// Reads a file of settings, of which kustomize takes only the first document.
    pub(crate) fn first_document(&mut self, source: &Arc<Source>) -> Result<Node> {
        let documents = parse_allowing_repeats(source, &self.limits, &mut self.warnings)?;
        if let Some(second) = documents.iter().skip(1).find(|document| !document.is_null()) {
            let warning = Diagnostic::warning("only the first document of this file has effect");
            self.warnings.push(warning.at(second.span()));
        }
        Ok(documents.into_iter().next().unwrap_or_default())
    }

    /// Makes objects of documents that were read or generated.
    pub(crate) fn resources(&mut self, documents: Vec<Node>) -> Result<Vec<Resource>> {
        let mut resources = self.patches(documents)?;
        resources.iter_mut().for_each(Resource::read_history);
        Ok(resources)
    }

    /// Like [`Self::resources`], but all annotations stay as they are written, to be passed on.
    pub(crate) fn patches(&mut self, documents: Vec<Node>) -> Result<Vec<Resource>> {
        documents.iter().try_for_each(|document| self.spend_on(document, 0))?;
        let objects = read::objects(documents, &mut self.warnings)?;
        Ok(objects.into_iter().map(|node| Resource::new(node, &self.schema)).collect())
    }

    pub(crate) fn spend(&mut self, nodes: usize) -> Result<()> {
        self.nodes = self.nodes.saturating_add(nodes);
        self.limits.nodes.check(self.nodes)
    }

    /// Counts a tree that is about to be placed `depth` levels down in an object.
    pub(crate) fn spend_on(&mut self, node: &Node, depth: usize) -> Result<()> {
        self.limits.nesting.check(depth)?;
        match node.text() {
            Some(text) => self.spend(1 + text.len() / BYTES_PER_NODE),
            None => {
                self.spend(1)?;
                node.children().try_for_each(|child| self.spend_on(child, depth + 1))
            }
        }
    }
}
