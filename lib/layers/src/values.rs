//! From `values` and `environments` in a document to an [`Environment`].

use std::path::Path;
use std::sync::Arc;

use caulk_base::{Diagnostic, Source, did_you_mean};
use caulk_template::on_deep_stack;
use caulk_yaml::{Node, Spanned, from_node, merge};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::environment::no_values;
use crate::{Environment, Layers, Lists, Missing, hcl, is_template, merge_values};

/// An entry of `environments`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Definition {
    values: Vec<Node>,
    secrets: Vec<Node>,
    kube_context: Option<String>,
    missing_file_handler: Option<String>,
    missing_file_handler_config: Option<MissingConfig>,
    merge_strategy: Option<Spanned<String>>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct MissingConfig {
    ignore_missing_git_branch: bool,
}

/// How a list of files and mappings is read.
#[derive(Clone, Copy)]
struct ValuesOptions<'a> {
    folder: &'a Path,
    /// The environment that the files' templates see.
    context: &'a Environment,
    missing: Missing<'a>,
    /// Whether the first to set a value wins.
    is_fallback: bool,
}

impl Layers {
    /// A list of files and mappings as one mapping. Every file must exist.
    pub fn load_values(
        &self,
        entries: &[Node],
        folder: &Path,
        context: &Environment,
    ) -> Result<Node, Diagnostic> {
        let missing = Missing::default();
        self.entries(
            entries,
            Vec::new(),
            ValuesOptions { folder, context, missing, is_fallback: false },
        )
    }

    /// `context` with the values that `document` gives.
    pub(crate) fn environment_after(
        &self,
        document: &Node,
        folder: &Path,
        context: &Environment,
    ) -> Result<Environment, Diagnostic> {
        let definition = document.get("environments").and_then(|all| all.get(&context.name));
        let definition: Definition = decode(definition)?;
        let config: Option<MissingConfig> = decode(document.get("missingFileHandlerConfig"))?;
        let config = definition.missing_file_handler_config.or(config).unwrap_or_default();
        let own = definition.missing_file_handler.as_deref();
        let missing = Missing {
            handler: own.or_else(|| document.get("missingFileHandler")?.as_str()),
            includes_branches: config.ignore_missing_git_branch,
        };
        let is_fallback = is_fallback(definition.merge_strategy.as_ref())?;
        let mut secrets = no_values();
        let mut in_hcl = Vec::new();
        for entry in &definition.secrets {
            let written = entry.as_str().ok_or_else(|| unexpected(entry, "a path"))?;
            for path in self.locate("secrets file", written, entry.span(), folder, missing)? {
                let encrypted = self.read(&path)?;
                if is_hcl(&path) {
                    let text = self.outside.secrets()?.decrypt_text(&encrypted)?;
                    self.secret_tracker.pass_unaltered()?;
                    in_hcl.push(Source::new(encrypted.name(), text));
                } else {
                    merge(&mut secrets, &self.decrypt_values(&encrypted)?);
                }
            }
        }
        // As in helmfile, the top-level handler is for secrets and not for values.
        let missing = Missing { handler: own, ..missing };
        let reading = ValuesOptions { folder, context, missing, is_fallback };
        let mut values = self.entries(&definition.values, in_hcl, reading)?;
        merge(&mut values, &secrets);
        let defaults: Vec<Node> = decode(document.get("values"))?;
        let mut environment = context.clone();
        merge(&mut environment.defaults, &self.load_values(&defaults, folder, context)?);
        environment.add_values(&values);
        if let Some(kube_context) = definition.kube_context.filter(|name| !name.is_empty()) {
            environment.kube_context = kube_context;
        }
        Ok(environment)
    }

    /// Files in HCL refer to each other, so they are read together, after all the rest.
    fn entries(
        &self,
        entries: &[Node],
        mut in_hcl: Vec<Arc<Source>>,
        reading: ValuesOptions<'_>,
    ) -> Result<Node, Diagnostic> {
        let mut values = no_values();
        for entry in entries {
            if entry.as_mapping().is_some() {
                reading.add(&mut values, entry.clone());
                continue;
            }
            let written = entry.as_str().ok_or_else(|| unexpected(entry, "a path or a mapping"))?;
            let ValuesOptions { folder, missing, .. } = reading;
            for path in self.locate("values file", written, entry.span(), folder, missing)? {
                if is_hcl(&path) {
                    in_hcl.push(self.read(&path)?);
                } else {
                    let file = self.values_file(&path, &values, reading)?;
                    reading.add(&mut values, file);
                }
            }
        }
        if !in_hcl.is_empty() {
            let limits = &self.settings.limits;
            reading.add(&mut values, on_deep_stack(limits, || hcl::values(&in_hcl, limits))??);
        }
        Ok(values)
    }

    fn values_file(
        &self,
        path: &Path,
        earlier: &Node,
        reading: ValuesOptions<'_>,
    ) -> Result<Node, Diagnostic> {
        let source = self.read(path)?;
        if !is_template(path) {
            return self.parse_values(&source);
        }
        let mut seen = if reading.is_fallback { earlier.clone() } else { no_values() };
        merge(&mut seen, &reading.context.merged());
        let data = reading.context.template_data("", &seen);
        self.parse_values(&self.render(&source, &data, path.parent().unwrap_or(path))?)
    }
}

impl ValuesOptions<'_> {
    fn add(&self, values: &mut Node, mut later: Node) {
        if self.is_fallback {
            merge_values(&mut later, values, Lists::WithGaps);
            *values = later;
        } else {
            merge(values, &later);
        }
    }
}

fn is_hcl(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "hcl")
}

fn is_fallback(strategy: Option<&Spanned<String>>) -> Result<bool, Diagnostic> {
    let Some(strategy) = strategy else { return Ok(false) };
    match strategy.as_str() {
        "" | "override" => Ok(false),
        "fallback" => Ok(true),
        other => Err(Diagnostic::error(format!("`{other}` is no mergeStrategy"))
            .at(strategy.span.as_ref())
            .help(did_you_mean(other, ["override", "fallback"]))),
    }
}

pub(crate) fn unexpected(node: &Node, expected: &str) -> Diagnostic {
    Diagnostic::error(format!("expected {expected}, found {}", node.describe())).at(node.span())
}

pub(crate) fn decode<T: DeserializeOwned + Default>(node: Option<&Node>) -> Result<T, Diagnostic> {
    let Some(node) = node else { return Ok(T::default()) };
    let decoded = from_node(node)?;
    match decoded.unknown.first() {
        None => Ok(decoded.value),
        Some(field) => Err(Diagnostic::error(format!("unknown field `{}`", field.name))
            .at(field.span.as_ref())
            .help(did_you_mean(&field.name, field.known.iter().copied()))),
    }
}
