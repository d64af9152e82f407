//! Turns YAML documents into Kubernetes objects.

use std::collections::VecDeque;
use std::sync::Arc;

use caulk_base::{Diagnostic, Limits, Piece, Source, Span};
use caulk_yaml::{Node, parse, parse_allowing_repeats};

use crate::Result;
use crate::model::Text;
use crate::tree::{self, json};

/// YAML that is written within a kustomization. Its places are reported as those of that file.
pub(crate) fn inline(text: &Text) -> Arc<Source> {
    let mut pieces = Vec::new();
    if let Some(span) = &text.span {
        let mut start = 0;
        let mut from = span.range().start;
        for line in text.split_inclusive('\n') {
            let rest = &span.source().text()[from..span.range().end];
            let Some(at) = rest.find(line.trim_end_matches('\n')) else {
                pieces.push(Piece { start, origin: span.clone(), is_copy: false });
                break;
            };
            let found = from + at..from + at + line.trim_end_matches('\n').len();
            from = found.end;
            pieces.push(Piece { start, origin: Span::new(span.source(), found), is_copy: true });
            start += line.len();
        }
    }
    Source::derived("the text in the kustomization", text.as_str(), pieces)
}

/// Whether a field that takes a path or some YAML has been given YAML.
pub(crate) fn is_inline(text: &str) -> bool {
    text.is_empty() || text.contains('\n') || text.contains(": ") || text.starts_with('{')
}

/// Parses a file of objects. Only an annotation may be given twice, as in kustomize.
pub(crate) fn documents(
    source: &Arc<Source>,
    limits: &Limits,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Node>> {
    let mut repeats = Vec::new();
    let documents = parse_allowing_repeats(source, limits, &mut repeats)?;
    let is_annotation = |repeat: &Diagnostic| {
        let at = repeat.labels.first().map_or(0, |label| label.span.range().start);
        let ended = |document: &Node| document.span().is_none_or(|span| span.range().end <= at);
        let document = documents.get(documents.partition_point(ended));
        let annotations =
            document.and_then(|node| node.get("metadata")?.get("annotations")?.span());
        annotations.is_some_and(|span| span.range().contains(&at))
    };
    if !repeats.iter().all(is_annotation) {
        parse(source, limits)?;
    }
    warnings.append(&mut repeats);
    Ok(documents)
}

/// Drops empty documents, and opens lists. A list's items go last, unless it is alone in its file.
pub(crate) fn objects(documents: Vec<Node>, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Node>> {
    let mut waiting = VecDeque::from(documents);
    if let ([only], []) = waiting.as_slices()
        && matches!(tree::text_of(only, "kind"), "List" | "ResourceList")
        && let Some(items) = only.get("items").and_then(Node::as_sequence)
    {
        waiting = items.iter().cloned().collect();
    }
    let mut objects = Vec::with_capacity(waiting.len());
    while let Some(mut node) = waiting.pop_front() {
        if tree::is_empty(&node) {
            continue;
        }
        check(&node)?;
        let is_list = tree::text_of(&node, "kind").ends_with("List");
        match node.get_mut("items").filter(|_| is_list) {
            None => objects.push(node),
            Some(items) if items.is_null() => {}
            Some(items) if items.as_sequence().is_none() => {
                return Err(tree::mismatch("a list of objects", items));
            }
            Some(items) => {
                json::normalize(items, warnings)?;
                waiting.extend(items.children().cloned());
            }
        }
    }
    Ok(objects)
}

/// An object has a kind, and a name unless it is a list.
pub(crate) fn check(node: &Node) -> Result<()> {
    if node.as_mapping().is_none() {
        return Err(tree::mismatch("a Kubernetes object", node));
    }
    let kind = tree::text_of(node, "kind");
    let metadata = node.get("metadata");
    let is_named = metadata.is_some_and(|metadata| !tree::text_of(metadata, "name").is_empty());
    let annotations = metadata.and_then(|metadata| metadata.get("annotations"));
    if let Some(list) = annotations.filter(|node| node.text().is_none() && !tree::is_empty(node))
        && list.as_mapping().is_none()
    {
        return Err(tree::mismatch("a mapping of annotations", list));
    }
    let error = match kind {
        "" => Diagnostic::error("this object has no `kind`"),
        _ if is_named || kind.ends_with("List") => return Ok(()),
        "Kustomization" | "Component" => Diagnostic::error(format!("this {kind} is not an object"))
            .help("name its folder instead of its file"),
        _ => Diagnostic::error(format!("this {kind} has no `metadata.name`")),
    };
    Err(error.at(node.get("kind").and_then(Node::span).or(node.span())))
}
