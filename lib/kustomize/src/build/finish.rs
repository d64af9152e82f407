//! The last steps, after the outermost kustomization: name hashes, references, vars and sorting.

use std::collections::HashSet;

use caulk_base::{Diagnostic, did_you_mean};
use caulk_yaml::{Node, emit};

use super::{Gathered, Layer};
use crate::context::Context;
use crate::generate::add_hashes;
use crate::model::{FieldSpec, Pairs};
use crate::order::KindOrder;
use crate::resource::internal::is_internal;
use crate::resource::{NO_NAMESPACE, Resource, read};
use crate::transform::{add_pairs, follow_renames};
use crate::tree::json;
use crate::{KUSTOMIZE_VERSION, Object, Output, Result};

const LOCAL: &str = "config.kubernetes.io/local-config";
const ORIGIN: &str = "config.kubernetes.io/origin";
const TRANSFORMATIONS: &str = "alpha.config.kubernetes.io/transformations";
const BUILD_METADATA: [&str; 3] = ["originAnnotations", "transformerAnnotations", "managedByLabel"];

pub(super) fn finish(top: &Layer<'_>, gathered: Gathered, mut context: Context) -> Result<Output> {
    let config = gathered.config();
    let Gathered { mut resources, vars, .. } = gathered;
    let [origins, transformers, managed_by] = build_metadata(top, &mut context.warnings);
    add_hashes(&mut resources)?;
    follow_renames(&mut resources, &config.name_reference)?;
    vars.expand(&mut resources, &config.var_reference, &mut context)?;
    for resource in resources.iter_mut() {
        read::check(&resource.node)?;
        if resource.annotation(LOCAL).is_some_and(|value| value != "false") {
            resource.node = Node::null();
        }
    }
    resources.check_unique()?;
    if managed_by || top.root.options.managed_by_label {
        let value = format!("kustomize-v{KUSTOMIZE_VERSION}");
        let label = Pairs::from([("app.kubernetes.io/managed-by".into(), value)]);
        add_pairs(&mut resources, &label, &[FieldSpec::everywhere("metadata/labels")])?;
    }

    let mut resources = resources.into_vec();
    let asked = top.file.sort_options.as_ref();
    let order = KindOrder::chosen(asked.map(|it| &it.value), top.root.options.order);
    if let Some(order) = order.map_err(|error| error.at(asked.and_then(|it| it.span.as_ref())))? {
        order.sort(&mut resources);
    }
    let objects = resources.into_iter().map(|mut resource| {
        annotate(&mut resource, origins, transformers);
        json::normalize(&mut resource.node, &mut context.warnings)
            .map_err(|it| resource.name_in_error(it))?;
        Ok(Object { cluster_scoped: resource.id().namespace == NO_NAMESPACE, node: resource.node })
    });
    Ok(Output { objects: objects.collect::<Result<_>>()?, warnings: distinct(context.warnings) })
}

fn build_metadata(top: &Layer<'_>, warnings: &mut Vec<Diagnostic>) -> [bool; 3] {
    let asked = &top.file.build_metadata;
    warnings.extend(asked.iter().filter(|it| !BUILD_METADATA.contains(&it.as_str())).map(|it| {
        let warning = Diagnostic::warning(format!("`{it}` has no effect"));
        warning.at(&it.span).help(did_you_mean(it, BUILD_METADATA))
    }));
    BUILD_METADATA.map(|option| asked.iter().any(|it| **it == option))
}

fn annotate(resource: &mut Resource, origins: bool, transformers: bool) {
    let history = &resource.history;
    let origin = history.origin.as_ref().filter(|_| origins).map(|it| it.to_node());
    let steps = Some(&history.transformers).filter(|steps| transformers && !steps.is_empty());
    let steps = steps.map(|steps| Node::sequence(steps.iter().map(|it| it.to_node())));
    resource.edit_strings("annotations", |annotations| {
        annotations.retain(|key, _| match key {
            ORIGIN => origins,
            TRANSFORMATIONS => transformers,
            _ => !is_internal(key),
        });
        for (key, node) in [(ORIGIN, origin), (TRANSFORMATIONS, steps)] {
            if let Some(node) = node {
                annotations.insert(key, Node::string(emit(&node)));
            }
        }
    });
}

/// Drops repeated warnings, which come from a base that is used twice.
fn distinct(mut warnings: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut seen = HashSet::new();
    warnings.retain(|warning| {
        let span = warning.labels.first().map(|label| &label.span);
        let place = span.map(|span| (span.source().name().to_owned(), span.range()));
        seen.insert((warning.message.clone(), place))
    });
    warnings
}
