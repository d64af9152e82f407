//! `valuesInline`, joined with the chart's values as `valuesMerge` says.

use std::collections::BTreeSet;

use caulk_base::{Diagnostic, Source, did_you_mean};
use caulk_yaml::{Mapping, Node, Scalar, Version, emit_as_kubernetes, parse_allowing_repeats};

use crate::model::HelmChart;
use crate::{Options, Result, tree};

const MERGES: [&str; 3] = ["override", "merge", "replace"];
/// In the upper mapping, this key says how it is merged, as in a strategic-merge patch.
const DIRECTIVE: &str = "$patch";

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
        Some(values) if !values.is_empty() => with_settled_types(inline, Version::V1_1),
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
        let own = documents.first().filter(|own| !own.is_null());
        let own = own.map(|own| with_settled_types(own, Version::V1_2));
        let merged = match how {
            "merge" => laid_over(Some(&inline), own.as_ref())?,
            _ => laid_over(own.as_ref(), Some(&inline))?,
        };
        merged.unwrap_or_else(tree::empty_mapping)
    };
    Ok(emit_as_kubernetes(&values).into_bytes())
}

/// Merges the two values of one key. `None` leaves the key out, so that the chart's default holds.
///
/// A list replaces a list, and a null in `top` leaves its key out. A null in `bottom` reaches helm,
/// which then deletes the default, but only if it is spelt out: a blank is left out.
fn laid_over(bottom: Option<&Node>, top: Option<&Node>) -> Result<Option<Node>> {
    match (bottom.filter(|it| !it.is_null()), top) {
        (_, Some(top)) if top.is_null() => Ok(None),
        (Some(bottom), Some(top)) if shape(bottom) != shape(top) => Err(Diagnostic::error(
            format!("{} cannot be merged with {}", shape(top), shape(bottom)),
        )
        .label(top.span(), "this")
        .label(bottom.span(), "would be laid over this")
        .help("put the new value in a file, and list that in `additionalValuesFiles`")),
        (bottom, Some(top)) if top.as_mapping().is_some() => mappings(bottom, Some(top)),
        (Some(bottom), None) if bottom.as_mapping().is_some() => mappings(Some(bottom), None),
        (_, Some(top)) => Ok(Some(top.clone())),
        (_, None) => Ok(bottom.filter(|it| !(it.is_null() && it.text() == Some(""))).cloned()),
    }
}

fn mappings(bottom: Option<&Node>, top: Option<&Node>) -> Result<Option<Node>> {
    let directive = top.and_then(|top| top.get(DIRECTIVE));
    let bottom = match directive.map(|it| it.text().unwrap_or_default()) {
        None | Some("merge") => bottom,
        Some("replace") => None,
        Some("delete") => return Ok(None),
        Some(other) => {
            return Err(Diagnostic::error(format!("`{other}` is no value of `{DIRECTIVE}`"))
                .at(directive.and_then(Node::span))
                .help(did_you_mean(other, ["delete", "merge", "replace"])));
        }
    };
    let keys = [bottom, top].into_iter().filter_map(|it| it?.as_mapping()).flat_map(Mapping::keys);
    let mut merged = Mapping::default();
    for key in keys.filter(|key| directive.is_none() || *key != DIRECTIVE).collect::<BTreeSet<_>>()
    {
        let [below, above] = [bottom, top].map(|it| it?.get(key));
        if let Some(value) = laid_over(below, above)? {
            merged.insert(key, value);
        }
    }
    Ok(Some(merged.into()))
}

fn shape(node: &Node) -> &'static str {
    if node.text().is_some() { "a single value" } else { node.describe() }
}

/// A copy in which each scalar has its type whoever reads it next.
///
/// A kustomization is YAML 1.1, where `no` and `on` are booleans. A values file is read as YAML 1.2,
/// where they are strings, and a date becomes a time.
fn with_settled_types(node: &Node, version: Version) -> Node {
    let settled = |node| with_settled_types(node, version);
    let is_inline = version == Version::V1_1;
    let copy = match (node.scalar(version), node.as_mapping()) {
        (_, Some(mapping)) => Node::mapping(mapping.entries().map(|(key, value)| {
            (settled(key).text().unwrap_or_default().to_owned(), settled(value))
        })),
        (None, None) => Node::sequence(node.children().map(settled)),
        (Some(Scalar::Null), _) if is_inline => Node::null(),
        (Some(Scalar::Bool(truth)), _) => Node::plain(truth.to_string()),
        (Some(Scalar::Str(text)), _) => {
            Node::string(node.as_timestamp().filter(|_| !is_inline).as_deref().unwrap_or(text))
        }
        _ => node.clone(),
    };
    copy.with_span(node.span().cloned())
}
