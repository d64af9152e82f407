//! `replacements`: a field of one object, copied into fields of others.

mod embedded;
mod fields;
mod objects;
mod reprint;

use std::borrow::Cow;

use caulk_base::Diagnostic;
use caulk_yaml::{Node, Spanned};

use self::fields::{Search, TargetPath};
use crate::Result;
use crate::context::Context;
use crate::files::Root;
use crate::model::{FieldOptions, Replacement, ReplacementSource, Text, decode_loosely};
use crate::resource::{Resource, Resources};
use crate::tree::{self, path, shared};

const DEFAULT_PATH: &str = "metadata.name";

pub(crate) fn replace(
    resources: &mut Resources,
    item: &Spanned<Replacement>,
    root: &Root<'_>,
    context: &mut Context,
) -> Result<()> {
    let result = match item.path.as_str() {
        "" => apply(resources, item, context),
        _ => load(item, root, context).and_then(|listed| {
            let mut listed = listed.iter();
            listed.try_for_each(|it| {
                apply(resources, it, context).map_err(|error| error.at(&it.span))
            })
        }),
    };
    result.map_err(|error| error.at(&item.span))
}

/// A file holds one replacement, or a list of them.
fn load(
    item: &Replacement,
    root: &Root<'_>,
    context: &mut Context,
) -> Result<Vec<Spanned<Replacement>>> {
    if item.source.is_some() || item.targets.as_ref().is_some_and(|targets| !targets.is_empty()) {
        return Err(Diagnostic::error("a replacement with a `path` takes no other field"));
    }
    let document = context.first_document(&root.source(&item.path)?)?;
    if document.text().is_some() {
        return Err(tree::mismatch("a replacement, or a list of them", &document));
    }
    let nodes = document.as_sequence().unwrap_or(std::slice::from_ref(&document));
    nodes.iter().map(|node| decode_loosely(node, &mut context.warnings)).collect()
}

fn apply(
    resources: &mut Resources,
    replacement: &Replacement,
    context: &mut Context,
) -> Result<()> {
    let Some(targets) = &replacement.targets else {
        return Err(Diagnostic::error("this replacement has no `targets`"));
    };
    let mut value = match (&replacement.source, &replacement.source_value) {
        (Some(source), None) => Value::read(resources, source)?,
        (None, Some(text)) => Value { node: Node::plain(text), place: None },
        _ => return Err(Diagnostic::error("a replacement takes either `source` or `sourceValue`")),
    };
    for target in targets {
        let default = [Text::from(DEFAULT_PATH.to_owned())];
        let texts = if target.field_paths.is_empty() { &default[..] } else { &target.field_paths };
        let paths =
            texts.iter().map(|text| TargetPath::new(text, context)).collect::<Result<Vec<_>>>()?;
        let options = target.options.clone().unwrap_or_default();
        for at in objects::targets(resources, target)? {
            for path in &paths {
                resources.edit(at, |resource| {
                    let written = write(&mut resource.node, path, &value.node, &options, context);
                    resource.check_history();
                    resource.spread_shared();
                    written.map_err(|error| resource.name_in_error(error.at(&path.text.span)))
                })?;
                value.refresh(resources, at);
            }
        }
    }
    Ok(())
}

struct Value {
    node: Node,
    /// The object and the path that it is read from, if it is the whole of that field.
    place: Option<(usize, Vec<String>)>,
}

impl Value {
    fn read(resources: &Resources, source: &ReplacementSource) -> Result<Self> {
        let at = objects::source(resources, source)?;
        let text = if source.field_path.is_empty() { DEFAULT_PATH } else { &source.field_path };
        let steps = path::split_dotted(text);
        let fault = |message: String| {
            resources[at].name_in_error(Diagnostic::error(message)).at(&source.field_path.span)
        };
        let object = seen_by(&steps, &resources[at]);
        let field = path::find(&object, &steps)?.filter(|it| !tree::is_empty(it));
        let field = field.ok_or_else(|| fault(format!("there is no value at `{text}`")))?;
        let options = source.options.as_ref().filter(|it| !it.delimiter.is_empty());
        let Some(FieldOptions { delimiter, index, .. }) = options else {
            return Ok(Self { node: field.clone(), place: Some((at, steps)) });
        };
        let mut parts = tree::scalar_text(field)?.split(delimiter);
        let part = usize::try_from(*index).ok().and_then(|index| parts.nth(index));
        let part =
            part.ok_or_else(|| fault(format!("`{text}` has no part {index}, counting from 0")))?;
        Ok(Self { node: Node::string(part), place: None })
    }

    /// As in kustomize, later targets see what an earlier one did to the source itself.
    fn refresh(&mut self, resources: &Resources, changed: usize) {
        if let Some((at, steps)) = self.place.as_ref().filter(|(at, _)| *at == changed)
            && let Ok(Some(node)) = path::find(&seen_by(steps, &resources[*at]), steps)
        {
            self.node = node.clone();
        }
    }
}

/// The object, with its history in its annotations if the path can lead to those.
fn seen_by<'a>(steps: &[String], resource: &'a Resource) -> Cow<'a, Node> {
    let steps = steps.iter().filter(|step| !step.is_empty());
    if steps.zip(["metadata", "annotations"]).all(|(step, field)| step == field) {
        Cow::Owned(resource.with_history_written())
    } else {
        Cow::Borrowed(&resource.node)
    }
}

fn write(
    object: &mut Node,
    path: &TargetPath,
    value: &Node,
    options: &FieldOptions,
    context: &mut Context,
) -> Result<()> {
    let blank = options.create.then(|| match (value.text(), value.as_sequence()) {
        (Some(_), _) => Node::plain(""),
        (None, Some(_)) => Node::sequence([]),
        (None, None) => tree::empty_mapping(),
    });
    let mut search = Search { path, blank, context };
    if embedded::write(object, &mut search, value)? {
        return Ok(());
    }
    search.visit(object, &mut |field, context| {
        if options.delimiter.is_empty() {
            return overwrite(field, value, path, context);
        }
        let mut parts: Vec<&str> = tree::scalar_text(field)?.split(&options.delimiter).collect();
        let part = value.text().unwrap_or_default();
        match usize::try_from(options.index) {
            Ok(index) if index < parts.len() => parts[index] = part,
            Ok(_) => parts.push(part),
            Err(_) => parts.insert(0, part),
        }
        let joined = Node::string(parts.join(&options.delimiter));
        overwrite(field, &joined, path, context)
    })
}

/// A scalar takes only the text, and keeps its type.
fn overwrite(
    field: &mut Node,
    value: &Node,
    path: &TargetPath,
    context: &mut Context,
) -> Result<()> {
    context.spend_on(value, path.steps.len())?;
    if field.text().is_some() {
        return tree::replace_text(field, value.text().unwrap_or_default());
    }
    *field = shared::detached(value);
    Ok(())
}
