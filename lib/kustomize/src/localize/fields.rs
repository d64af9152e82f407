//! The fields that name files and folders.

use caulk_yaml::Node;

use crate::Result;
use crate::edit::tree;

/// What a field's text names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Named {
    File,
    /// `PATH` or `KEY=PATH`.
    KeyedFile,
    /// A file, unless the text is the patch.
    Patch,
    /// A kustomization.
    Root,
    /// A file or a kustomization.
    Resource,
    /// A file or a kustomization, unless the text itself is the settings of plugins.
    Plugins,
    /// A chart home. The empty text means the default one.
    ChartHome,
}

/// Fields from the outermost in, joined by dots. Lists on the way are entered.
type Fields = [(&'static str, Named)];

const KUSTOMIZATION: &Fields = &[
    ("openapi.path", Named::File),
    ("bases", Named::Root),
    ("components", Named::Root),
    ("resources", Named::Resource),
    ("configurations", Named::File),
    ("crds", Named::File),
    ("helmChartInflationGenerator.values", Named::File),
    ("helmChartInflationGenerator.chartHome", Named::ChartHome),
    ("helmCharts.valuesFile", Named::File),
    ("helmCharts.additionalValuesFiles", Named::File),
    ("helmGlobals.chartHome", Named::ChartHome),
    ("patches.path", Named::File),
    ("patchesJson6902.path", Named::File),
    ("patchesStrategicMerge", Named::Patch),
    ("replacements.path", Named::File),
    ("generators", Named::Plugins),
    ("transformers", Named::Plugins),
    ("validators", Named::Plugins),
];
const GENERATOR: &Fields =
    &[("env", Named::File), ("envs", Named::File), ("files", Named::KeyedFile)];
const CHART: &Fields = &[
    ("valuesFile", Named::File),
    ("additionalValuesFiles", Named::File),
    ("chartHome", Named::ChartHome),
];

/// Takes a field's text, and returns the text that it has in the copy.
pub(super) type RewritePath<'a> = dyn FnMut(Named, &str) -> Result<String> + 'a;

pub(super) fn of_kustomization(node: &mut Node, visit: &mut RewritePath<'_>) -> Result<()> {
    each(node, KUSTOMIZATION, visit)?;
    for field in ["configMapGenerator", "secretGenerator"] {
        tree::get_mut(node, field)
            .map_or(Ok(()), |generators| each(generators, GENERATOR, visit))?;
    }
    let home =
        tree::get(node, "helmGlobals").map_or("", |globals| tree::text(globals, "chartHome"));
    let older = tree::items(node, "helmChartInflationGenerator");
    let has_charts = !tree::items(node, "helmCharts").is_empty()
        || older.iter().any(|chart| tree::text(chart, "chartHome").is_empty());
    if has_charts && home.is_empty() {
        visit(Named::ChartHome, "")?;
    }
    Ok(())
}

/// Only the built-in plugins are known to name files.
pub(super) fn of_plugin(config: &mut Node, visit: &mut RewritePath<'_>) -> Result<()> {
    let fields: &Fields = match tree::text(config, "kind") {
        _ if tree::text(config, "apiVersion") != "builtin" => &[],
        "ConfigMapGenerator" | "SecretGenerator" => GENERATOR,
        "HelmChartInflationGenerator" => {
            if tree::text(config, "chartHome").is_empty() {
                visit(Named::ChartHome, "")?;
            }
            CHART
        }
        "PatchTransformer" | "PatchJson6902Transformer" => &[("path", Named::File)],
        "PatchStrategicMergeTransformer" => &[("paths", Named::Patch)],
        "ReplacementTransformer" => &[("replacements.path", Named::File)],
        "ValueAddTransformer" => &[("targetFilePath", Named::File)],
        _ => &[],
    };
    each(config, fields, visit)
}

fn each(node: &mut Node, fields: &Fields, visit: &mut RewritePath<'_>) -> Result<()> {
    fields.iter().try_for_each(|&(path, named)| at(node, path, named, visit))
}

fn at(node: &mut Node, path: &str, named: Named, visit: &mut RewritePath<'_>) -> Result<()> {
    if let Some(items) = node.as_sequence_mut() {
        return items.iter_mut().try_for_each(|item| at(item, path, named, visit));
    }
    if !path.is_empty() {
        let (field, rest) = path.split_once('.').unwrap_or((path, ""));
        return tree::get_mut(node, field).map_or(Ok(()), |inner| at(inner, rest, named, visit));
    }
    let Some(text) = node.as_str().filter(|text| !text.is_empty()) else { return Ok(()) };
    let new = visit(named, text).map_err(|error| error.at(node.span()))?;
    if new != text {
        *node = Node::string(new);
    }
    Ok(())
}
