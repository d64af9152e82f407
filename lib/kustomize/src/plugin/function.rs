//! KRM functions: programs that read a `ResourceList` and print another.

use std::path::PathBuf;

use caulk_base::{Diagnostic, Limits, Source};
use caulk_yaml::{Node, emit_as_kubernetes, from_node, parse};
use serde::Deserialize;

use super::container::Container;
use super::{Plugin, Role};
use crate::Result;
use crate::tree::text_of;

const FUNCTION: [&str; 2] = ["config.kubernetes.io/function", "config.k8s.io/function"];
const INDEX: [&str; 2] = ["config.kubernetes.io/index", "internal.config.kubernetes.io/index"];
const ID: [&str; 2] = ["config.k8s.io/id", "internal.config.kubernetes.io/id"];
const PATH: [&str; 2] = ["config.kubernetes.io/path", "internal.config.kubernetes.io/path"];

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Function {
    container: Container,
    exec: Exec,
    starlark: Option<Node>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Exec {
    path: String,
    args: Vec<String>,
    /// Each is `KEY=value`.
    envs: Vec<String>,
}

impl Function {
    /// The function that a plugin's settings name, if they name one.
    pub(super) fn of(config: &Node, limits: &Limits) -> Result<Option<Self>> {
        let metadata = config.get("metadata");
        let annotation = |name: &str| metadata?.get("annotations")?.get(name)?.as_str();
        let written = match FUNCTION.into_iter().find_map(annotation) {
            Some(text) => parse(&Source::new(FUNCTION[0], text), limits)?.pop(),
            None => metadata.and_then(|metadata| metadata.get("configFn")).cloned(),
        };
        let written = written.or_else(|| {
            let image = Node::string(annotation("config.kubernetes.io/container")?);
            Some(Node::mapping([("container", Node::mapping([("image", image)]))]))
        });
        written.map(|node| Ok(from_node(&node)?.value)).transpose()
    }

    pub(super) fn run(
        &self,
        plugin: &mut Plugin<'_>,
        role: Role,
        input: Vec<Node>,
    ) -> Result<Vec<Node>> {
        let name = &plugin.name;
        let (program, _variables) = if !self.container.image.is_empty() {
            self.container.command(plugin).map(|(program, file)| (program, Some(file)))?
        } else if self.starlark.is_some() {
            return Err(Diagnostic::error(format!(
                "{name} is in Starlark, which caulk cannot run"
            ))
            .help("make it a function with `exec` or `container`"));
        } else if self.exec.path.is_empty() {
            return Err(Diagnostic::error(format!("{name} names no function"))
                .help(format!("give `exec.path` or `container.image` in {}", FUNCTION[0])));
        } else if plugin.options.exec {
            (self.exec.command(plugin), None)
        } else {
            let skipped = Diagnostic::warning(format!("{name} was not run, as in kustomize"));
            let help = "give --enable-exec too, if you trust this kustomization";
            plugin.warnings.push(skipped.at(plugin.config.span()).help(help));
            return Ok(input);
        };

        let mut config = plugin.config.clone();
        annotate(&mut config, "config.kubernetes.io/local-config", "true");
        // Some generators look for their settings among the items.
        let items = if role == Role::Generator { vec![config.clone()] } else { input };
        let printed = plugin.start(&program, resource_list(items, &config))?;
        let notes = results(&printed).map(|it| format!("{} reports: {it}", plugin.name));
        plugin.warnings.extend(notes.map(Diagnostic::note));
        Ok(printed.into_iter().flat_map(items_of).map(without_tracking_annotations).collect())
    }
}

impl Exec {
    fn command(&self, plugin: &Plugin<'_>) -> duct::Expression {
        let is_path = self.path.contains('/') && plugin.root.files.is_disk();
        let program =
            if is_path { plugin.root.folder.join(&self.path) } else { PathBuf::from(&self.path) };
        let variables = self.envs.iter().rev().filter_map(|variable| variable.split_once('='));
        let command = duct::cmd(program.into_os_string(), &self.args);
        variables.fold(command, |command, (name, value)| command.env(name, value))
    }
}

/// Writes the input in kustomize's layout, since many functions edit it as text with sed.
fn resource_list(items: Vec<Node>, config: &Node) -> String {
    let items = items.into_iter().enumerate().map(|(index, mut item)| {
        INDEX.iter().for_each(|name| annotate(&mut item, name, &index.to_string()));
        ID.iter().for_each(|name| annotate(&mut item, name, &(index + 1).to_string()));
        item
    });
    let field = |name: &str, value: Node| emit_as_kubernetes(&Node::mapping([(name, value)]));
    format!(
        "apiVersion: config.kubernetes.io/v1\nkind: ResourceList\n{}{}",
        field("items", Node::sequence(items)),
        field("functionConfig", config.clone())
    )
}

/// A function may also print plain objects.
fn items_of(document: Node) -> Vec<Node> {
    match text_of(&document, "kind") {
        "ResourceList" => document.get("items").and_then(Node::as_sequence).unwrap_or(&[]).to_vec(),
        _ => vec![document],
    }
}

/// The messages in the `results` of what a function printed.
pub(super) fn results(printed: &[Node]) -> impl Iterator<Item = String> {
    let lists = printed.iter().filter(|document| text_of(document, "kind") == "ResourceList");
    let results = lists.filter_map(|list| list.get("results")?.as_sequence()).flatten();
    results.map(|result| text_of(result, "message").to_owned()).filter(|text| !text.is_empty())
}

fn annotate(object: &mut Node, name: &str, value: &str) {
    let mut metadata = object.get("metadata").cloned().unwrap_or_default();
    let mut annotations = metadata.get("annotations").cloned().unwrap_or_default();
    annotations.insert(name, Node::string(value));
    metadata.insert("annotations", annotations);
    object.insert("metadata", metadata);
}

fn without_tracking_annotations(mut object: Node) -> Node {
    if let Some(metadata) = object.get_mut("metadata")
        && let Some(annotations) = metadata.get_mut("annotations").and_then(Node::as_mapping_mut)
    {
        [INDEX, ID, PATH].as_flattened().iter().for_each(|name| _ = annotations.remove(name));
        if annotations.is_empty() {
            metadata.remove("annotations");
        }
    }
    object
}
