//! Explains which file and line set a field, and which ones it overrode.

use std::collections::HashMap;

use caulk_base::{Diagnostic, Span, did_you_mean};
use caulk_secrets::Mask;
use caulk_secrets::mask::has_named_credential;
use caulk_yaml::{Node, Scalar, Version};

use super::Clusterfile;
use super::field::{item_field, key_field};
use super::layered::outline::words_of_actions;
use crate::concealed::Place;
use crate::{Content, mask};

/// The Cluster as it was written, with the source position of each node.
#[derive(Clone, Debug, Default)]
pub(super) struct History {
    pub(super) cluster: Node,
    /// The layers, from the lowest to the highest.
    pub(super) layers: Vec<Node>,
    pub(super) values: Node,
}

#[derive(Debug)]
pub struct Explanation {
    pub field: String,
    /// The value with secrets masked, or `None` if a later layer removed the field.
    pub value: Option<Node>,
    /// Where the field was set or removed.
    pub place: Option<Span>,
    /// The state values that the template's line uses, and where each was set. One from the command
    /// line has no place.
    pub from: Vec<(String, Option<Span>)>,
    /// The earlier settings that were overridden, the latest first.
    pub overrode: Vec<Span>,
}

/// A value that has no fields of its own.
struct Leaf<'a> {
    field: String,
    /// The field's name with list items named by position.
    by_position: String,
    keys: String,
    node: &'a Node,
}

impl Clusterfile {
    /// Explains each value at or below `field`, which may leave out `spec.`.
    pub fn explain(&self, field: &str) -> Result<Vec<Explanation>, Diagnostic> {
        let History { cluster, layers, .. } = &self.history;
        let field = field.trim_start_matches('.');
        let wanted = [field.to_owned(), key_field("spec", field)];
        let is_wanted = |leaf: &&Leaf<'_>| {
            let names = [&leaf.field, &leaf.by_position];
            names.iter().any(|name| wanted.iter().any(|wanted| is_within(name, wanted)))
        };
        let last = leaves(cluster);
        let earlier = Vec::from_iter(layers.iter().flat_map(leaves));
        let mut lost: HashMap<&str, Vec<Span>> = HashMap::new();
        let standing: std::collections::HashSet<_> = last.iter().map(identity).collect();
        let overridden = || earlier.iter().rev().filter(|it| !standing.contains(&identity(it)));
        for leaf in overridden() {
            lost.entry(&leaf.field).or_default().extend(leaf.node.span().map(Span::origin));
        }
        let mut explanations: Vec<Explanation> = Vec::new();
        for leaf in last.iter().filter(is_wanted) {
            explanations.push(Explanation {
                field: leaf.field.clone(),
                value: Some(self.shown(leaf)),
                place: leaf.node.span().map(Span::origin),
                from: self.sources(leaf.node),
                overrode: lost.remove(leaf.field.as_str()).unwrap_or_default(),
            });
        }
        for leaf in overridden().filter(|it| wanted.iter().any(|name| is_within(&it.field, name))) {
            let Some(overrode) = lost.remove(leaf.field.as_str()) else { continue };
            let field = leaf.field.clone();
            let place = replacement(cluster, &leaf.keys);
            explanations.push(Explanation { field, value: None, place, from: vec![], overrode });
        }
        if explanations.is_empty() {
            let known = last.iter().map(|leaf| leaf.field.as_str());
            let full = &wanted[usize::from(!field.starts_with("spec."))];
            let help = match caulk_base::closest(full, known.clone()) {
                Some(_) => did_you_mean(full, known),
                None => "`--explain spec` lists every field that is set".to_owned(),
            };
            return Err(Diagnostic::error(format!("no file sets `{field}`")).help(help));
        }
        Ok(explanations)
    }

    fn shown(&self, leaf: &Leaf<'_>) -> Node {
        let place = Place::of(&leaf.keys);
        let text = match (place, leaf.node.scalar(Version::V1_2)) {
            (Place::Credential, _) => return Node::string(mask::HIDDEN),
            // A file's content is not printed, since the place shows where to find it.
            (Place::Content, _) => {
                let content = caulk_yaml::from_node::<Content>(leaf.node).map(|it| it.value.0);
                return Node::string(format!("({} bytes)", content.unwrap_or_default().len()));
            }
            (_, None) => return leaf.node.clone(),
            (_, Some(_)) => leaf.node.text().unwrap_or_default(),
        };
        let masked = self.concealed.stand_in(text).unwrap_or_else(|| match text.split_once('=') {
            Some((key, _)) if place == Place::Env && mask::is_sensitive(key) => {
                format!("{key}={}", mask::HIDDEN)
            }
            _ if place == Place::Tree
                && has_named_credential(&format!("{}: {text}", leaf.keys)) =>
            {
                mask::HIDDEN.to_owned()
            }
            _ => mask::settings(&Mask::default().hide(text)),
        });
        match leaf.node.scalar(Version::V1_2) {
            _ if place == Place::Env => Node::string(masked.split_once('=').unwrap_or_default().1),
            Some(Scalar::Bool(_) | Scalar::Int(_) | Scalar::Null) if masked == text => {
                leaf.node.clone()
            }
            _ => Node::string(masked),
        }
    }

    fn sources(&self, node: &Node) -> Vec<(String, Option<Span>)> {
        let Some(span) = node.span() else { return Vec::new() };
        let last = Span::new(span.source(), span.range().end.saturating_sub(1)..span.range().end);
        let first = span.origin();
        let last = last.origin();
        let text = first.source().text();
        let end = if first.source().name() == last.source().name() { last } else { first.clone() };
        // The origin may lie inside a template action, so it is widened to the whole action.
        let start = first.range().start;
        let end = end.range().end.max(first.range().end);
        let open = text[..start].rfind("{{").filter(|open| !text[*open..start].contains("}}"));
        let written = format!("{}}}}}", text.get(open.unwrap_or(start)..end).unwrap_or_default());
        let source = |word: &str| {
            let word = word.trim_start_matches('$');
            let path = word.strip_prefix(".Values.").or(word.strip_prefix(".StateValues."))?;
            let value =
                path.split('.').try_fold(&self.history.values, |node, key| node.get(key))?;
            Some((word.to_owned(), value.span().map(Span::origin)))
        };
        words_of_actions(&written).filter_map(source).collect()
    }
}

fn identity<'a>(leaf: &'a Leaf<'_>) -> (&'a str, Option<(&'a str, usize)>) {
    (&leaf.keys, leaf.node.span().map(|span| (span.source().name(), span.origin().range().start)))
}

fn is_within(field: &str, outer: &str) -> bool {
    field.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// The place of the list or null that has replaced the field at `keys`.
fn replacement(cluster: &Node, keys: &str) -> Option<Span> {
    let mut node = cluster;
    let mut place = None;
    for key in keys.split('.') {
        let Some((key, value)) = node.as_mapping().and_then(|it| it.entry(key)) else { break };
        node = value;
        place = key.span();
    }
    place.map(Span::origin)
}

fn leaves(document: &Node) -> Vec<Leaf<'_>> {
    fn descend<'a>(at: Leaf<'a>, found: &mut Vec<Leaf<'a>>) {
        let items = at.node.as_sequence().unwrap_or_default();
        let fields = at.node.as_mapping();
        let has_none = items.is_empty() && fields.is_none_or(|fields| fields.is_empty());
        if has_none || Place::of(&at.keys) == Place::Content {
            return found.push(at);
        }
        for (position, node) in items.iter().enumerate() {
            let field = item_field(&at.field, position, node);
            let by_position = format!("{}[{position}]", at.by_position);
            descend(Leaf { field, by_position, keys: at.keys.clone(), node }, found);
        }
        for (key, node) in fields.into_iter().flatten() {
            let [field, by_position, keys] =
                [&at.field, &at.by_position, &at.keys].map(|parent| key_field(parent, key));
            descend(Leaf { field, by_position, keys, node }, found);
        }
    }
    let mut found = Vec::new();
    let [field, by_position, keys] = <[String; 3]>::default();
    descend(Leaf { field, by_position, keys, node: document }, &mut found);
    found.retain(|leaf| is_within(&leaf.keys, "spec") || is_within(&leaf.keys, "metadata"));
    found
}
