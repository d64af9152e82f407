//! Strategic merge, as kustomize does it.
//!
//! The whole object is walked, not only what the patch names, and the walk has effects of its own:
//! it drops keys with no value, and repeats in lists that merge.

use caulk_base::Diagnostic;
use caulk_yaml::{Mapping, Node};

use super::lists;
use crate::schema::{Schema, Shape};
use crate::{Result, tree};

const DIRECTIVE: &str = "$patch";

/// What the patch has at one place.
pub(super) enum Change<'a> {
    Nothing,
    /// It is changed by being applied, since its directives are taken out.
    Node(&'a mut Node),
    /// The node being walked is the patch's own, and has no counterpart in the object.
    Itself,
}

pub(super) enum Merged {
    InPlace,
    New(Node),
    Removed,
}

#[derive(PartialEq, Eq)]
enum Directive {
    Merge,
    Replace,
    Delete,
}

/// A place in an object, as the schema sees it.
#[derive(Clone, Copy)]
pub(super) struct Place<'s> {
    schema: &'s Schema,
    shape: Option<Shape<'s>>,
}

/// Leaves `object` null if the patch deletes it.
pub(super) fn merge(object: &mut Node, mut patch: Node, schema: &Schema) -> Result<()> {
    match (Place { schema, shape: None }).walk(Some(object), Change::Node(&mut patch))? {
        Merged::InPlace => {}
        Merged::New(node) => *object = node,
        Merged::Removed => *object = Node::null(),
    }
    Ok(())
}

impl Place<'_> {
    pub(super) fn walk(self, old: Option<&mut Node>, change: Change<'_>) -> Result<Merged> {
        let place = old.as_deref().map_or(self, |node| self.with_schema_of(node));
        match (old, change) {
            (old, Change::Node(patch)) => place.patched(old.filter(|it| !it.is_null()), patch),
            (None, _) => Ok(Merged::Removed),
            (Some(node), change) if node.is_null() => {
                let is_kept = matches!(change, Change::Nothing) && node.text() != Some("");
                Ok(if is_kept { Merged::InPlace } else { Merged::Removed })
            }
            (Some(node), change) => {
                let is_own = matches!(change, Change::Itself) && place.merges(node);
                if is_own && take_directive(node)? == Directive::Delete {
                    return Ok(Merged::Removed);
                }
                place.descend(node, change).map(|()| Merged::InPlace)
            }
        }
    }

    fn patched(self, old: Option<&mut Node>, patch: &mut Node) -> Result<Merged> {
        if patch.is_null() {
            return Ok(Merged::Removed);
        }
        if let Some(old) = old.as_deref().filter(|old| sort_of(old) != sort_of(patch)) {
            return Err(tree::mismatch(sort_of(old), patch).label(old.span(), "what is patched"));
        }
        let place = self.with_schema_of(patch);
        if !place.merges(patch) {
            return Ok(Merged::New(patch.clone()));
        }
        let directive = match (&old, patch.as_mapping()) {
            (Some(_), _) => take_directive(patch)?,
            (None, Some(_)) => take_directive(patch).unwrap_or(Directive::Merge),
            (None, None) => Directive::Merge,
        };
        match (directive, old) {
            (Directive::Delete, _) => Ok(Merged::Removed),
            (Directive::Merge, Some(old)) => {
                if tree::is_empty(old) {
                    old.set_style(patch.style());
                }
                place.descend(old, Change::Node(patch)).map(|()| Merged::InPlace)
            }
            _ => place.descend(patch, Change::Itself).map(|()| Merged::New(patch.clone())),
        }
    }

    /// Finds the schema of a nested object by its own kind, where the outer schema has none for it.
    fn with_schema_of(self, node: &Node) -> Self {
        Self { shape: self.shape.or_else(|| self.schema.shape_of(node)), ..self }
    }

    /// Whether the node is merged part by part, and not replaced as a whole.
    fn merges(self, node: &Node) -> bool {
        let has_keys = || self.shape.and_then(Shape::merge_keys).is_some();
        node.as_mapping().is_some() || (node.as_sequence().is_some() && has_keys())
    }

    fn descend(self, node: &mut Node, change: Change<'_>) -> Result<()> {
        if let Some(entries) = node.as_mapping_mut() {
            return self.fields(entries, change);
        }
        let Some((shape, keys)) = self.shape.and_then(|shape| Some((shape, shape.merge_keys()?)))
        else {
            return Ok(());
        };
        let inner = Self { shape: self.schema.items(shape), ..self };
        node.as_sequence_mut().map_or(Ok(()), |items| lists::merge(items, change, &keys, inner))
    }

    fn fields(self, entries: &mut Mapping, mut change: Change<'_>) -> Result<()> {
        let at = |key: &str| Self {
            shape: self.shape.and_then(|it| self.schema.field(it, key)),
            ..self
        };
        let mut added = Vec::new();
        if let Change::Node(patch) = &mut change {
            let changes = patch.as_mapping_mut().into_iter().flat_map(Mapping::iter_mut);
            for (key, value) in changes.filter(|(key, _)| !entries.contains_key(key)) {
                if let Merged::New(node) = at(key).patched(None, value)? {
                    added.push((key.to_owned(), node));
                }
            }
        }
        let mut outcome = Ok(());
        entries.retain(|key, value| {
            let change = match &mut change {
                Change::Node(patch) => patch.get_mut(key).map_or(Change::Nothing, Change::Node),
                Change::Nothing => Change::Nothing,
                Change::Itself => Change::Itself,
            };
            match at(key).walk(Some(value), change) {
                Ok(Merged::InPlace) => tree::keep_string(value),
                Ok(Merged::New(node)) => tree::assign(value, node),
                Ok(Merged::Removed) => return false,
                Err(error) => outcome = Err(error),
            }
            true
        });
        added.into_iter().for_each(|(key, node)| _ = entries.insert(&key, node));
        outcome
    }
}

fn sort_of(node: &Node) -> &'static str {
    if node.text().is_some() { "a single value" } else { node.describe() }
}

/// Removes and gives the `$patch` key of a mapping, or the item of a list that has only that key.
fn take_directive(patch: &mut Node) -> Result<Directive> {
    let holder = match patch.as_sequence() {
        Some(items) => items
            .iter()
            .find(|item| item.get(DIRECTIVE).is_some())
            .filter(|item| item.children().count() == 1),
        None => Some(&*patch),
    };
    let Some(word) = holder.and_then(|holder| holder.get(DIRECTIVE)).cloned() else {
        return Ok(Directive::Merge);
    };
    let directive = match word.text() {
        Some("merge") => Directive::Merge,
        Some("replace") => Directive::Replace,
        Some("delete") => Directive::Delete,
        _ => {
            let error = Diagnostic::error("`$patch` must be `merge`, `replace` or `delete`");
            return Err(error.at(word.span()));
        }
    };
    match patch.as_sequence_mut() {
        Some(items) => items.retain(|item| item.get(DIRECTIVE) != Some(&word)),
        None => _ = patch.remove(DIRECTIVE),
    }
    Ok(directive)
}
