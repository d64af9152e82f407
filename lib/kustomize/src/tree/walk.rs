//! Follows the path of a field spec, such as `spec/containers/env/value`, through maps and lists.

use std::borrow::Cow;

use caulk_base::Diagnostic;
use caulk_yaml::Node;

use super::path::{Step, split_first};
use super::{empty_mapping, mismatch};
use crate::Result;
use crate::model::FieldSpec;

/// Trees are walked by recursion, so a path may create only this many levels.
const MOST_MADE: usize = 100;

/// The kind of node to create at the end of a path, if its spec has `create`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Make {
    Nothing,
    Scalar,
    Mapping,
}

pub(crate) type FieldVisitor<'a> = &'a mut dyn FnMut(&mut Node) -> Result<()>;

/// Calls `visit` on each field that the spec's path reaches in `object`.
pub(crate) fn fields(
    object: &mut Node,
    spec: &FieldSpec,
    make: Make,
    visit: FieldVisitor<'_>,
) -> Result<()> {
    let make = if spec.create { make } else { Make::Nothing };
    let is_long = spec.path.len() >= MOST_MADE && spec.path.matches('/').count() >= MOST_MADE;
    if make != Make::Nothing && is_long {
        let message = format!("the path of a field spec with `create` has over {MOST_MADE} steps");
        return Err(Diagnostic::error(message));
    }
    let path = spec.path.strip_prefix('/').unwrap_or(&spec.path);
    descend(object, path, make, visit).map_err(|error| error.context(&spec.path))
}

fn descend(node: &mut Node, path: &str, make: Make, visit: FieldVisitor<'_>) -> Result<()> {
    if let Some(items) = node.as_sequence_mut() {
        return items.iter_mut().try_for_each(|item| descend(item, path, make, visit));
    }
    let Some(entries) = node.as_mapping_mut() else {
        return if node.is_null() { Ok(()) } else { Err(mismatch("a mapping or a list", node)) };
    };
    let (step, rest): (Cow<'_, str>, _) = split_first(path, b'/');
    let (key, is_list) = step.strip_suffix("[]").map_or((&*step, false), |key| (key, true));
    let key = key.trim();
    if key.is_empty() || !matches!(Step::of(key), Ok(Step::Key(_))) {
        return Err(Diagnostic::error(format!("`{key}` cannot be a step of a field spec's path"))
            .help("give only keys: every item of a list on the way is entered"));
    }
    let blank = || match (make, rest) {
        _ if is_list => Some(Node::sequence([])),
        (Make::Nothing, _) => None,
        (Make::Scalar, None) => Some(Node::string("")),
        _ => Some(empty_mapping()),
    };
    if make != Make::Nothing && !is_list && !entries.contains_key(key) {
        entries.insert(key, Node::null());
    }
    let Some(field) = entries.get_mut(key) else { return Ok(()) };
    if let Some(blank) = field.is_null().then(blank).flatten() {
        *field = blank;
    }
    match rest {
        Some(rest) => descend(field, rest, make, visit),
        None => visit(field),
    }
}
