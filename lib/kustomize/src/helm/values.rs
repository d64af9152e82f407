//! `valuesInline`, joined with the chart's values as `valuesMerge` says.

use caulk_base::{Diagnostic, Source, did_you_mean};
use caulk_yaml::{Node, Scalar, Version, emit_as_kubernetes, parse_allowing_repeats};

use crate::model::HelmChart;
use crate::{Options, Result};

const MERGES: [&str; 3] = ["override", "merge", "replace"];

/// The first file of values that helm gets. `own` reads the values file, and names it.
pub(super) fn first_file(
    chart: &HelmChart,
    options: &Options,
    own: impl FnOnce() -> Result<(String, Vec<u8>)>,
) -> Result<Vec<u8>> {
    let how = chart.values_merge.as_str();
    let inline = &chart.values_inline;
    if !how.is_empty() && !MERGES.contains(&how) {
        return Err(Diagnostic::error(format!("`{how}` is no `valuesMerge`"))
            .help(did_you_mean(how, MERGES)));
    }
    let inline = match inline.as_mapping() {
        Some(values) if !values.is_empty() => with_old_booleans(inline),
        None if !inline.is_null() => {
            let wrong = format!("`valuesInline` must be a mapping, found {}", inline.describe());
            return Err(Diagnostic::error(wrong).at(inline.span()));
        }
        _ => return Ok(own()?.1),
    };
    let values = if how == "replace" {
        inline
    } else {
        let (name, content) = own()?;
        let source = Source::decode(name, &content)?;
        let documents = parse_allowing_repeats(&source, &options.limits, &mut Vec::new())?;
        match documents.into_iter().next().filter(|own| !own.is_null()) {
            Some(own) if how == "merge" => laid_over(Some(&inline), &own),
            own => laid_over(own.as_ref(), &inline),
        }
    };
    Ok(emit_as_kubernetes(&values).into_bytes())
}

/// A null in `top` removes its key, and a list replaces a list.
fn laid_over(bottom: Option<&Node>, top: &Node) -> Node {
    let Some(entries) = top.as_mapping() else { return top.clone() };
    let mut merged = bottom.and_then(Node::as_mapping).cloned().unwrap_or_default();
    for (key, value) in entries {
        let below = merged.remove(key);
        if !value.is_null() {
            merged.insert(key, laid_over(below.as_ref(), value));
        }
    }
    merged.into()
}

/// A kustomization is YAML 1.1, where `no` and `on` are booleans; a values file is read as 1.2.
fn with_old_booleans(node: &Node) -> Node {
    if let Some(mapping) = node.as_mapping() {
        let entries = mapping.entries().map(|(key, value)| {
            (with_old_booleans(key).text().unwrap_or_default().to_owned(), with_old_booleans(value))
        });
        return Node::mapping(entries);
    }
    match (node.as_sequence(), node.scalar(Version::V1_1)) {
        (Some(items), _) => Node::sequence(items.iter().map(with_old_booleans)),
        (_, Some(Scalar::Bool(value))) => Node::plain(value.to_string()),
        _ => node.clone(),
    }
}
