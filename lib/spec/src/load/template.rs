//! Clusterfiles that are Go templates.

use std::sync::Arc;

use caulk_base::{Diagnostic, Source};
use caulk_template::{Options, Value, set_value};
use caulk_yaml::{Mapping, Node, merge, parse};

use super::Loader;

/// Renders `source` if it is a template, and otherwise returns it as it is.
pub(super) fn render(source: &Arc<Source>, loader: &Loader) -> Result<Arc<Source>, Diagnostic> {
    let declares = |family: &str| {
        let mut lines = source.text().lines();
        lines.any(|line| line.starts_with("apiVersion:") && line.contains(family))
    };
    if !(source.name().ends_with(".gotmpl") || (declares("sealos") && !declares("caulk/"))) {
        if loader.values.is_empty() && loader.set.is_empty() {
            return Ok(source.clone());
        }
        let unused =
            format!("--values and --set fill a template, and {} is not one", source.name());
        return Err(Diagnostic::error(unused).help("end the file's name in .gotmpl"));
    }
    let data = Node::mapping([("Values", values(loader)?)]);
    if !source.text().contains("{{") {
        return Ok(source.clone());
    }
    let options = Options {
        env: loader.process_env.clone(),
        limits: loader.limits,
        draws: loader.draws.clone(),
        ..Options::default()
    };
    let rendered = caulk_template::render_source(source, &Value::from_node(&data), &options)?;
    match rendered.text().find(NO_VALUE) {
        None => Ok(rendered),
        // If it were accepted, `<no value>` could become a password, a path or a variable's value.
        Some(start) => Err(Diagnostic::error("the template uses a value that was not given")
            .at(&caulk_base::Span::new(&rendered, start..start + NO_VALUE.len()))
            .help("give it with --values or --set, or write `default` in the template")),
    }
}

const NO_VALUE: &str = "<no value>";

pub(super) fn values(loader: &Loader) -> Result<Node, Diagnostic> {
    let mut values = Node::from(Mapping::default());
    for file in &loader.values {
        for document in parse(file, &loader.limits)?.iter().filter(|node| !node.is_null()) {
            if document.as_mapping().is_none() {
                let found =
                    format!("values must be a mapping, and this is {}", document.describe());
                return Err(Diagnostic::error(found).at(document.span()));
            }
            merge(&mut values, document);
        }
    }
    loader.set.iter().try_for_each(|assignment| set_value(&mut values, assignment))?;
    Ok(values)
}
