//! A replacement whose path goes on into JSON or YAML that a field holds as text.

use caulk_base::Source;
use caulk_yaml::{Node, parse_keeping_first};

use super::fields::Search;
use super::{overwrite, reprint};
use crate::Result;
use crate::context::Context;
use crate::tree::{self, json, path};

/// Writes the value, and returns false if the path does not lead into embedded text.
pub(super) fn write(object: &mut Node, search: &mut Search<'_>, value: &Node) -> Result<bool> {
    let target = search.path;
    let is_text = |depth: &usize| {
        let found = path::find(object, &target.steps[..*depth]);
        found.is_ok_and(|node| node.is_some_and(|node| node.as_str().is_some()))
    };
    let Some(depth) = (1..target.steps.len()).find(is_text) else { return Ok(false) };
    let Some(field) = path::find_mut(object, &target.steps[..depth], false)? else {
        return Ok(false);
    };
    let Some(original) = parse(field, search.context) else { return Ok(false) };
    let mut data = original.clone();
    let mut set =
        |inner: &mut Node, context: &mut Context| overwrite(inner, value, target, context);
    if !search.visit_from(depth, &mut data, &mut set).unwrap_or(false) {
        // Errors inside the embedded text are ignored here, unless a limit was exceeded.
        return search.context.spend(0).map(|()| false);
    }
    let old = field.text().unwrap_or_default();
    let text = if old.trim_start().starts_with(['{', '[']) {
        json::normalize(&mut data, &mut Vec::new())?;
        json::to_json(&data, old.contains('\n') && old.contains("  "))
    } else {
        reprint::yaml(&data, &original).trim().to_owned()
    };
    tree::replace_text(field, &text).map(|()| true)
}

/// The mapping or list that a scalar's text spells.
pub(super) fn parse(field: &Node, context: &Context) -> Option<Node> {
    let source = Source::new("the text of a field", field.text()?);
    let documents = parse_keeping_first(&source, &context.limits, &mut Vec::new()).ok()?;
    documents.into_iter().next().filter(|data| data.text().is_none())
}
