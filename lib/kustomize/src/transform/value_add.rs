//! `ValueAddTransformer`: one value, put into fields or into the paths that they hold.

use std::path::Path;

use caulk_base::Diagnostic;
use caulk_yaml::{Node, Spanned};
use serde::Deserialize;

use super::Namespace;
use crate::context::Context;
use crate::model::Selector;
use crate::resource::{Resource, Resources};
use crate::select::select;
use crate::tree::{self, path};
use crate::{Result, clean_path};

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Target {
    selector: Selector,
    field_path: String,
    /// Counted from 1. With 0, the value replaces the field.
    file_path_position: usize,
}

pub(crate) fn add_value(
    resources: &mut Resources,
    value: &str,
    target: &Spanned<Target>,
    context: &Context,
) -> Result<()> {
    if target.field_path.is_empty() {
        return Err(Diagnostic::error("this target has no `fieldPath`").at(&target.span));
    }
    let steps = path::split(&target.field_path, b'/');
    context.limits.nesting.check(steps.len())?;
    let add = |resource: &mut Resource| {
        if target.field_path == "metadata/namespace" {
            return Namespace { name: value, ..Namespace::default() }.apply_to(resource);
        }
        let Some(field) = path::find_mut(&mut resource.node, &steps, true)? else {
            return Err(Diagnostic::error(format!("`{}` cannot be made", target.field_path)));
        };
        let text = match target.file_path_position.checked_sub(1) {
            Some(position) => inserted(tree::scalar_text(field)?, position, value),
            None => value.to_owned(),
        };
        tree::assign_scalar(field, Node::plain(text))
    };
    select(resources, &target.selector)?.into_iter().try_for_each(|at| resources.edit(at, add))
}

fn inserted(path: &str, position: usize, part: &str) -> String {
    let mut parts: Vec<&str> = path.split('/').filter(|part| !part.is_empty()).collect();
    parts.insert(position.min(parts.len()), part);
    let root = if path.starts_with('/') { "/" } else { "" };
    clean_path(Path::new(&format!("{root}{}", parts.join("/")))).display().to_string()
}
