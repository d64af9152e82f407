//! Puts a text's nodes together as they are read, without recursion and within the limits.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use caulk_base::{Limits, Source, Span};

use super::collection::{Collection, Kind, Repeats};
use super::recent::Recent;
use super::{DEEPEST, advice, too_deep};
use crate::node::Content;
use crate::{Mapping, Node, Style, YamlError};

/// Aliased text counts as one node for every so many bytes. Otherwise aliases of one long scalar
/// could exhaust memory.
const BYTES_PER_NODE: usize = 64;

/// What an alias of a node counts against the limits.
#[derive(Clone, Copy, Default)]
struct Weight {
    nodes: usize,
    levels: usize,
}

/// What is written before a node.
#[derive(Default)]
pub(super) struct Properties {
    /// The parser numbers anchors from 1.
    pub(super) anchor: usize,
    pub(super) tag: Option<Arc<String>>,
}

/// A collection whose end has not been read yet.
struct Open {
    collection: Collection,
    style: Style,
    tag: Option<Arc<String>>,
    anchor: usize,
    start: usize,
    /// Where its last child ends.
    end: usize,
    children: Weight,
}

pub(super) struct Builder<'a> {
    source: &'a Arc<Source>,
    limits: &'a Limits,
    repeats: Repeats<'a>,
    open: Vec<Open>,
    anchors: HashMap<usize, (Node, Weight)>,
    recent: Recent,
    /// Mappings are read into these, so that each is allocated once, at its final size.
    spare: Vec<Mapping>,
    nodes: usize,
    documents: Vec<Node>,
}

impl<'a> Builder<'a> {
    pub(super) fn new(source: &'a Arc<Source>, limits: &'a Limits, repeats: Repeats<'a>) -> Self {
        let (open, anchors, recent, spare, documents) = Default::default();
        Self { source, limits, repeats, open, anchors, recent, spare, nodes: 0, documents }
    }

    pub(super) fn finish(self) -> Vec<Node> {
        self.documents
    }

    /// `at` is the node's bytes. Only a node or an error gets a [`Span`], which counts references.
    pub(super) fn scalar(
        &mut self,
        text: &str,
        style: Style,
        Properties { anchor, tag }: Properties,
        at: Range<usize>,
    ) -> Result<(), YamlError> {
        let own = own_nodes(tag.as_deref());
        self.count(own, &at)?;
        let span = self.span(&at);
        if style == Style::Plain && !text.starts_with(|first: char| first.is_ascii()) {
            advice::check_indentation(&span)?;
        }
        let content = Content::Scalar(self.recent.share(text));
        let node = Node { content, style, tag, span: Some(span), mark: 0 };
        self.add(
            node,
            anchor,
            Weight { nodes: own + text.len() / BYTES_PER_NODE, levels: 0 },
            at.end,
        )
    }

    pub(super) fn begin(
        &mut self,
        kind: Kind,
        style: Style,
        Properties { anchor, tag }: Properties,
        at: Range<usize>,
    ) -> Result<(), YamlError> {
        self.count(own_nodes(tag.as_deref()), &at)?;
        self.check_depth(1, &at)?;
        self.open.push(Open {
            collection: Collection::new(kind, &mut self.spare),
            style,
            tag,
            anchor,
            start: at.start,
            end: at.end,
            children: Weight::default(),
        });
        Ok(())
    }

    pub(super) fn end(&mut self, closed_at: usize) -> Result<(), YamlError> {
        let Some(open) = self.open.pop() else { return Ok(()) };
        let end = if open.style == Style::Flow { closed_at } else { open.end };
        let span = Some(Span::new(self.source, open.start..end));
        let node = Node {
            content: open.collection.finish(&mut self.spare)?,
            style: open.style,
            tag: open.tag,
            span,
            mark: 0,
        };
        let nodes = open.children.nodes + own_nodes(node.tag.as_deref());
        let weight = Weight { nodes, levels: open.children.levels + 1 };
        self.add(node, open.anchor, weight, end)
    }

    pub(super) fn alias(&mut self, anchor: usize, at: Range<usize>) -> Result<(), YamlError> {
        let Some((node, weight)) = self.anchors.get(&anchor).cloned() else {
            return Err(YamlError::new("this alias is inside the node that it names")
                .at(Some(&self.span(&at)))
                .help("a node cannot hold itself; move the anchor to an earlier node"));
        };
        self.count(weight.nodes, &at)?;
        self.check_depth(weight.levels, &at)?;
        self.add(node, 0, weight, at.end)
    }

    fn count(&mut self, nodes: usize, at: &Range<usize>) -> Result<(), YamlError> {
        self.nodes = self.nodes.saturating_add(nodes);
        Ok(self.limits.nodes.check(self.nodes).map_err(|error| error.at(&self.span(at)))?)
    }

    /// Checks that so many more levels fit below those that are open.
    fn check_depth(&self, levels: usize, at: &Range<usize>) -> Result<(), YamlError> {
        if self.open.len() + levels > self.limits.nesting.value.min(DEEPEST) {
            return Err(too_deep(self.limits.nesting, &self.span(at)));
        }
        Ok(())
    }

    fn span(&self, at: &Range<usize>) -> Span {
        Span::new(self.source, at.clone())
    }

    /// Hands a finished node to its parent.
    fn add(
        &mut self,
        node: Node,
        anchor: usize,
        weight: Weight,
        end: usize,
    ) -> Result<(), YamlError> {
        if anchor != 0 {
            self.anchors.insert(anchor, (node.clone(), weight));
        }
        let Some(parent) = self.open.last_mut() else {
            self.documents.push(node);
            return Ok(());
        };
        parent.end = parent.end.max(end);
        parent.children.nodes = parent.children.nodes.saturating_add(weight.nodes);
        parent.children.levels = parent.children.levels.max(weight.levels);
        parent.collection.push(node, &mut self.repeats)
    }
}

/// A `%TAG` directive repeats its text in every tag that uses it.
fn own_nodes(tag: Option<&String>) -> usize {
    1 + tag.map_or(0, String::len) / BYTES_PER_NODE
}
