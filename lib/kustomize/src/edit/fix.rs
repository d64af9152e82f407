//! `edit fix`: replaces deprecated fields, wherever that does not change the build's output.

use caulk_base::Diagnostic;
use caulk_yaml::Node;

use super::{Editor, tree};
use crate::resource::read::is_inline;
use crate::{LoadRestrictions, Options, Output, Result};

/// These are applied after `patches` and before `patchesJson6902`.
const BETWEEN_PATCHES: [&str; 6] =
    ["namespace", "namePrefix", "nameSuffix", "labels", "commonLabels", "commonAnnotations"];

/// The fields of a `helmChartInflationGenerator` that count, and their names in `helmCharts`.
const CHART_FIELDS: [(&str, &str); 7] = [
    ("chartName", "name"),
    ("chartVersion", "version"),
    ("chartRepoUrl", "repo"),
    ("releaseName", "releaseName"),
    ("values", "valuesFile"),
    ("valuesLocal", "valuesInline"),
    ("valuesMerge", "valuesMerge"),
];

/// A way to rewrite a deprecated field.
struct Rewrite {
    tree: Node,
    /// Whether it keeps the order in which things are applied, and so needs no build to prove it.
    is_sure: bool,
}

impl Editor<'_> {
    /// Adds a missing `apiVersion` and `kind`, and rewrites deprecated fields. A field whose new
    /// form would build differently is left as it is, with a warning.
    ///
    /// # Errors
    ///
    /// If `vars` is true and `vars` cannot become `replacements` that build the same.
    pub fn fix(&mut self, vars: bool) -> Result<()> {
        add_type(&mut self.tree);
        // A component's patches cannot be tested here, since their objects come from the builds
        // that use it.
        let is_component = tree::text(&self.tree, "kind") == "Component";
        let before = self.built(&self.tree).ok().filter(|_| !is_component).map(|it| it.to_yaml());
        let fields = [
            ("bases", "resources"),
            ("imageTags", "images"),
            ("helmChartInflationGenerator", "helmCharts"),
            ("patchesJson6902", "patches"),
            ("patchesStrategicMerge", "patches"),
            ("commonLabels", "labels"),
        ];
        for (old, new) in fields {
            let Some(written) = tree::get(&self.tree, old).cloned() else { continue };
            let builds_the_same = |way: &Rewrite| match &before {
                Some(before) => self.built(&way.tree).is_ok_and(|after| after.to_yaml() == *before),
                None => way.is_sure,
            };
            if let Some(way) = self.rewrites(old, new, &written).into_iter().find(builds_the_same) {
                self.tree = way.tree;
                self.note(format!("`{old}` is now in `{new}`"));
            } else {
                let would = if before.is_some() { "would" } else { "could" };
                let left =
                    format!("`{old}` is left as it is: in `{new}` it {would} build differently");
                let why =
                    "kustomize applies the two at different times; move what can move by hand";
                self.notes.push(Diagnostic::warning(left).at(written.span()).help(why));
            }
        }
        match tree::get(&self.tree, "vars") {
            Some(_) if vars => self.convert_vars()?,
            Some(_) => self.note("`edit fix --vars` turns `vars` into `replacements`".to_owned()),
            None => {}
        }
        Ok(())
    }

    /// Builds without load restrictions, since the user may build it that way.
    pub(super) fn built(&self, tree: &Node) -> Result<Output> {
        let options =
            Options { load_restrictions: LoadRestrictions::None, ..self.root.options.clone() };
        self.build(self.content_with(tree)?, options)
    }

    /// Lists the possible rewrites, with kustomize's own first.
    fn rewrites(&self, old: &str, new: &str, written: &Node) -> Vec<Rewrite> {
        let items = written.as_sequence().unwrap_or_default();
        let way = |moved: Vec<Node>, in_front: bool, is_sure: bool| {
            let mut tree = self.tree.clone();
            fold(&mut tree, old, new, moved, in_front);
            Rewrite { tree, is_sure }
        };
        match old {
            "patchesJson6902" => {
                let is_next = BETWEEN_PATCHES.iter().all(|it| tree::get(&self.tree, it).is_none());
                vec![way(items.to_vec(), false, is_next || items.is_empty())]
            }
            "patchesStrategicMerge" => {
                let patches: Vec<Node> = items.iter().map(as_patch).collect();
                vec![way(patches.clone(), false, false), way(patches, true, true)]
            }
            "commonLabels" => {
                let item = Node::mapping([
                    ("includeSelectors", Node::plain("true")),
                    ("pairs", written.clone()),
                ]);
                let has_any = written.as_mapping().is_some_and(|pairs| !pairs.is_empty());
                vec![way(Vec::from_iter(has_any.then_some(item)), false, true)]
            }
            "helmChartInflationGenerator" => {
                let mut way = way(items.iter().map(as_chart).collect(), false, true);
                move_homes(items, &mut way.tree);
                vec![way]
            }
            _ => vec![way(items.to_vec(), false, true)],
        }
    }
}

fn as_patch(item: &Node) -> Node {
    let text = item.as_str().unwrap_or_default();
    Node::mapping([(if is_inline(text) { "patch" } else { "path" }, item.clone())])
}

/// Replaces the field `old` with `moved` in the list `new`, which takes its place if it is empty.
pub(super) fn fold(node: &mut Node, old: &str, new: &str, moved: Vec<Node>, in_front: bool) {
    if tree::items(node, new).is_empty() && !moved.is_empty() {
        // A list that stays a list keeps its lines.
        let written = tree::get(node, old).filter(|written| written.as_sequence().is_some());
        let mut list = written.cloned().unwrap_or_else(|| Node::sequence([]));
        if let Some(items) = list.as_sequence_mut() {
            items.clone_from(&moved);
        }
        tree::replace(node, old, new, list);
    } else {
        tree::remove(node, old);
        tree::with_list(node, new, |items| {
            let at = if in_front { 0 } else { items.len() };
            items.splice(at..at, moved);
        });
    }
}

/// Puts `apiVersion` and `kind` first, where they are missing.
pub(super) fn add_type(node: &mut Node) {
    let is_component = tree::text(node, "kind") == "Component";
    let version = if is_component {
        "kustomize.config.k8s.io/v1alpha1"
    } else {
        "kustomize.config.k8s.io/v1beta1"
    };
    let mut typed = Node::null();
    for (field, usual) in [("apiVersion", version), ("kind", "Kustomization")] {
        if let Some(value) =
            tree::get_mut(node, field).filter(|value| value.as_str().is_none_or(str::is_empty))
        {
            *value = Node::string(usual);
        }
        let written = node.get(field).cloned();
        if written.is_some() || tree::get(node, field).is_none() {
            typed.insert(field, written.unwrap_or_else(|| Node::string(usual)));
        }
    }
    node.as_mapping()
        .into_iter()
        .flatten()
        .for_each(|(key, value)| _ = typed.insert(key, value.clone()));
    *node = typed;
}

fn as_chart(legacy: &Node) -> Node {
    let fields = legacy.as_mapping().into_iter().flatten().filter_map(|(old, value)| {
        let (_, new) = CHART_FIELDS.iter().find(|(name, _)| name.eq_ignore_ascii_case(old))?;
        Some((new, value.clone()))
    });
    Node::mapping(fields).with_span(legacy.span().cloned())
}

/// The last of the old items says where all charts are, unless `helmGlobals` does.
fn move_homes(legacy: &[Node], node: &mut Node) {
    let Some(last) = legacy.last().filter(|_| tree::get(node, "helmGlobals").is_none()) else {
        return;
    };
    let homes = [
        ("chartHome", tree::text(last, "chartHome")),
        ("configHome", tree::text(last, "helmHome")),
    ];
    tree::with_mapping(node, "helmGlobals", |globals| *globals = tree::texts(homes));
}
