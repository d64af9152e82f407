//! Patches, in the three fields that hold them, and their targets.

mod json;
mod lists;
mod strategic;

use std::sync::Arc;

use caulk_base::{Diagnostic, Source};
use caulk_yaml::{Node, parse_keeping_first};

use self::json::JsonPatch;
use crate::Result;
use crate::context::Context;
use crate::files::Root;
use crate::model::{Patch, PatchOptions, Text};
use crate::resource::{Resource, Resources, Switch, read};
use crate::select::select;

/// An item of `patches`, which may be of either sort.
pub(crate) fn apply(
    resources: &mut Resources,
    patch: &Patch,
    root: &Root<'_>,
    context: &mut Context,
) -> Result<()> {
    let source = text_of(patch, root)?;
    let mut repeats = Vec::new();
    let documents = parse_keeping_first(&source, &context.limits, &mut repeats)?;
    if documents.first().and_then(Node::as_sequence).is_some_and(|list| !list.is_empty()) {
        return apply_json(resources, patch, &source, true, context);
    }
    context.warnings.append(&mut repeats);
    let options = patch.options.unwrap_or_default();
    let patches = context.patches(documents)?;
    let Some(target) = &patch.target else {
        return patches.iter().try_for_each(|patch| {
            let at = target_of(patch, resources)?;
            let options = with_annotated(options, patch);
            resources.edit(at, |resource| merge(resource, patch.node.clone(), options, context))
        });
    };
    if let Some(second) = patches.get(1) {
        return Err(Diagnostic::error("a patch with a `target` must be one document")
            .at(second.span())
            .help("give each document an item of its own, or remove the `target`"));
    }
    patches.into_iter().try_for_each(|patch| {
        let selected = select(resources, target)?;
        merge_into_each(resources, &selected, patch, options, context)
    })
}

/// An item of `patchesJson6902`.
pub(crate) fn apply_json_6902(
    resources: &mut Resources,
    patch: &Patch,
    root: &Root<'_>,
    context: &mut Context,
) -> Result<()> {
    if patch.target.as_ref().is_none_or(|target| target.name.is_empty()) {
        return Err(Diagnostic::error("this patch needs a `target` with a `name`"));
    }
    apply_json(resources, patch, &text_of(patch, root)?, false, context)
}

/// The items of `patchesStrategicMerge`: each a file's name, or the text of patches.
pub(crate) fn apply_strategic_merge(
    resources: &mut Resources,
    items: &[Text],
    root: &Root<'_>,
    context: &mut Context,
) -> Result<()> {
    let mut count = 0;
    for item in items {
        let mut apply = || {
            let source =
                if read::is_inline(item) { read::inline(item) } else { root.source(item)? };
            let documents = parse_keeping_first(&source, &context.limits, &mut context.warnings)?;
            context.patches(documents)?.into_iter().try_for_each(|patch| {
                count += 1;
                let at = target_of(&patch, resources)?;
                merge_into_each(resources, &[at], patch, PatchOptions::default(), context)
            })
        };
        apply().map_err(|error| error.at(&item.span))?;
    }
    if count == 0 {
        let place = items.first().and_then(|item| item.span.as_ref());
        return Err(Diagnostic::error("these patches are all empty").at(place));
    }
    Ok(())
}

fn text_of(patch: &Patch, root: &Root<'_>) -> Result<Arc<Source>> {
    match (patch.path.as_str(), patch.patch.trim()) {
        ("", "") => Err(Diagnostic::error("this patch has neither `path` nor `patch`")),
        (path, "") => root.source(path),
        ("", text) => {
            Ok(read::inline(&Text { value: text.into(), span: patch.patch.span.clone() }))
        }
        _ => Err(Diagnostic::error("this patch has both `path` and `patch`").help("keep one")),
    }
}

fn apply_json(
    resources: &mut Resources,
    patch: &Patch,
    source: &Arc<Source>,
    may_rename: bool,
    context: &mut Context,
) -> Result<()> {
    let operations = JsonPatch::new(&context.first_document(source)?)?;
    let target =
        patch.target.as_ref().ok_or_else(|| Diagnostic::error("a JSON patch needs a `target`"))?;
    select(resources, target)?.into_iter().try_for_each(|at| {
        resources.edit(at, |resource| {
            if may_rename {
                resource.remember_id();
            }
            resource.keeping_internal(|resource| {
                let mut node = resource.take_content();
                let patched = operations.apply(&mut node, context);
                patched.map_err(|error| resource.name_in_error(error))?;
                resource.node = node;
                Ok(())
            })
        })
    })
}

/// The one object that has, or has had, the identity of a patch.
fn target_of(patch: &Resource, resources: &Resources) -> Result<usize> {
    let id = patch.id();
    let error = match resources.ever_identified(id).take(2).collect::<Vec<_>>()[..] {
        [at] => return Ok(at),
        [] => {
            let mut namesakes = resources.ever_named(id.name).map(|at| &resources[at]);
            let help = match namesakes.find(|it| it.kind() == id.gvk.kind) {
                Some(it) => {
                    format!("there is a {} with `apiVersion: {}`", it.id(), it.api_version())
                }
                None => "a patch has the apiVersion, kind, name and namespace of its object".into(),
            };
            Diagnostic::error(format!("there is no {id} to patch")).help(help)
        }
        _ => Diagnostic::error(format!("more than one object has been the {id}"))
            .help("name the one that is meant by its present name"),
    };
    Err(error.at(patch.span()))
}

/// Adds the options that a patch gives itself by annotation.
fn with_annotated(options: PatchOptions, patch: &Resource) -> PatchOptions {
    PatchOptions {
        allow_name_change: options.allow_name_change || patch.is_on(Switch::MAY_CHANGE_NAME),
        allow_kind_change: options.allow_kind_change || patch.is_on(Switch::MAY_CHANGE_KIND),
    }
}

/// Here kustomize first makes strings of the patch's labels and annotations, nulls included.
fn merge_into_each(
    resources: &mut Resources,
    selected: &[usize],
    mut patch: Resource,
    options: PatchOptions,
    context: &mut Context,
) -> Result<()> {
    let options = with_annotated(options, &patch);
    patch.edit_strings("labels", |_| {});
    patch.edit_strings("annotations", |_| {});
    patch.node.remove("apiVersion");
    for &at in selected {
        let mut node = patch.node.clone();
        if let Some(api_version) = resources[at].node.get("apiVersion") {
            node.insert("apiVersion", api_version.clone());
        }
        resources.edit(at, |resource| merge(resource, node, options, context))?;
    }
    let may_collide = options.allow_name_change || options.allow_kind_change;
    let mut patched = selected.iter().filter(|&&at| may_collide && !resources[at].is_deleted());
    patched.try_for_each(|&at| resources.check_unique_at(at))
}

fn merge(
    resource: &mut Resource,
    patch: Node,
    options: PatchOptions,
    context: &mut Context,
) -> Result<()> {
    context.spend_on(&patch, 0)?;
    let [kind, name, namespace] =
        [resource.kind(), resource.name(), resource.namespace()].map(str::to_owned);
    if options.allow_name_change || options.allow_kind_change {
        resource.remember_id();
    }
    let merged = strategic::merge(&mut resource.node, patch, &context.schema);
    merged.map_err(|error| error.context(format_args!("{kind} `{name}`")))?;
    if resource.is_deleted() {
        return Ok(());
    }
    resource.check_history();
    resource.spread_shared();
    if !options.allow_kind_change && resource.kind() != kind {
        resource.node.insert("kind", Node::string(kind));
    }
    if !options.allow_name_change {
        resource.set_metadata("name", &name)?;
    }
    resource.set_metadata("namespace", &namespace)
}
