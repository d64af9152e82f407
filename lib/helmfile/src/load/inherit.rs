//! `inherit` and `defaultInherit`: merges a release with the templates that it names.

use std::collections::HashMap;

use caulk_base::{Diagnostic, did_you_mean};
use caulk_layers::Layers;
use caulk_yaml::{Mapping, Node};

use crate::model::{Field, Loss, Overlay};
use crate::{Inherit, Release};

const EXCEPTABLE: [&str; 7] =
    ["labels", "values", "valuesTemplate", "set", "setTemplate", "setString", "secrets"];

/// For each optional field, the template that set it first.
///
/// helmfile shares such a field with that template, so a later value is written into the template
/// too, where the releases that follow find it.
type Owners = Vec<(String, String)>;

struct Resolver<'a> {
    layers: &'a Layers,
    templates: Node,
    /// By template and key, the values that were written into templates.
    leaked: HashMap<(String, String), Node>,
    /// The templates being resolved, outermost first.
    path: Vec<String>,
    /// How many more nodes inheritance may copy before the limit is reached.
    budget: usize,
}

/// Replaces each release of a state with the result of merging it with its templates.
pub(super) fn resolve(document: &mut Node, layers: &Layers) -> Result<(), Diagnostic> {
    let defaults = document.get("defaultInherit").cloned().unwrap_or_default();
    let mut resolver = Resolver {
        layers,
        templates: document.get("templates").cloned().unwrap_or_default(),
        leaked: HashMap::new(),
        path: Vec::new(),
        budget: layers.settings().limits.nodes.value,
    };
    let releases = document.get_mut("releases").and_then(Node::as_sequence_mut);
    for release in releases.into_iter().flatten().filter(|release| !release.is_null()) {
        let (merged, owners) = resolver.merge(release, None, &parents(release, &defaults)?)?;
        resolver.warn_of_leaks(release, &merged, owners);
        *release = merged;
    }
    document.insert("templates", resolver.templates);
    Ok(())
}

/// The default templates that a release does not name itself, and then those that it names.
fn parents(release: &Node, defaults: &Node) -> Result<Vec<Inherit>, Diagnostic> {
    let named = release.get("inherit").map(Vec::<Inherit>::read).transpose()?.unwrap_or_default();
    let mut all: Vec<Inherit> = Vec::new();
    for written in defaults.as_sequence().unwrap_or_default() {
        let template = written.as_str().unwrap_or_default().trim().to_owned();
        if all.iter().chain(&named).all(|other| other.template != template) {
            all.push(Inherit { template, except: Vec::new(), written: written.clone() });
        }
    }
    all.extend(named);
    all.retain(|parent| !parent.template.trim().is_empty());
    Ok(all)
}

impl Resolver<'_> {
    /// `own` is a release, or the template `name`.
    fn merge(
        &mut self,
        own: &Node,
        name: Option<&str>,
        parents: &[Inherit],
    ) -> Result<(Node, Owners), Diagnostic> {
        let mut merged = Node::from(Mapping::default()).with_span(own.span().cloned());
        let mut owners = Owners::new();
        for parent in parents {
            let (inherited, theirs) = self.template(parent)?;
            self.lay(&mut merged, &mut owners, &inherited, theirs);
        }
        let ours = name
            .into_iter()
            .flat_map(|name| optional_keys(own).map(|key| (key.into(), name.into())));
        self.lay(&mut merged, &mut owners, own, ours.collect());
        merged.remove("inherit");
        Ok((merged, owners))
    }

    fn template(&mut self, parent: &Inherit) -> Result<(Node, Owners), Diagnostic> {
        let Inherit { template: name, except, written } = parent;
        let Some(template) = self.templates.get(name).cloned() else {
            let names = self.templates.as_mapping().into_iter().flat_map(Mapping::keys);
            return Err(Diagnostic::error(format!("there is no template `{name}` to inherit"))
                .at(written.span())
                .help(did_you_mean(name, names)));
        };
        if self.path.contains(name) {
            let circle = self.path.join(" -> ");
            return Err(Diagnostic::error(format!(
                "a template inherits itself: {circle} -> {name}"
            ))
            .at(written.span()));
        }
        let limits = &self.layers.settings().limits;
        limits.includes.check(self.path.len()).map_err(|over| over.at(written.span()))?;
        self.path.push(name.clone());
        let (mut merged, owners) =
            self.merge(&template, Some(name), &parents(&template, &Node::null())?)?;
        self.path.pop();
        let fields = merged.as_mapping().into_iter().flatten();
        let size: usize =
            fields.map(|(_, value)| value.as_sequence().map_or(1, <[Node]>::len)).sum();
        self.budget = (self.budget.checked_sub(size + 1))
            .ok_or_else(|| limits.nodes.exceeded().at(written.span()))?;
        for key in except {
            if !EXCEPTABLE.contains(&key.as_str()) {
                return Err(Diagnostic::error(format!("`{key}` cannot be left out of a template"))
                    .at(written.get("except").and_then(Node::span))
                    .help(did_you_mean(key, EXCEPTABLE)));
            }
            merged.remove(key);
        }
        Ok((merged, owners))
    }

    fn lay(&mut self, lower: &mut Node, owners: &mut Owners, upper: &Node, theirs: Owners) {
        let lost = &|loss: Loss<'_>| self.layers.report(loss.ignored_zero());
        Overlay { appends: true, lost }.record(lower, upper, Release::LAYOUT);
        for (key, owner) in owners.iter().filter(|(key, _)| upper.get(key).is_some()) {
            let shared = self.templates.get_mut(owner).and_then(|template| template.get_mut(key));
            if let Some((shared, value)) =
                shared.zip(lower.get(key)).filter(|(old, new)| **old != **new)
            {
                *shared = value.clone();
                self.leaked.insert((key.clone(), owner.clone()), value.clone());
            }
        }
        for (key, owner) in theirs {
            if owners.iter().all(|(known, _)| *known != key) {
                owners.push((key, owner));
            }
        }
    }

    fn warn_of_leaks(&self, release: &Node, merged: &Node, owners: Owners) {
        for shared in owners.iter().filter(|(key, _)| release.get(key).is_none()) {
            let (key, template) = shared;
            let from_release = |value: &&Node| {
                let fields = self.templates.as_mapping().into_iter().flatten();
                let mut others = fields.filter(|(name, _)| name != template);
                merged.get(key) == Some(value)
                    && !others.any(|(_, other)| other.get(key).and_then(Node::span) == value.span())
            };
            if let Some(value) = self.leaked.get(shared).filter(from_release) {
                let message =
                    format!("`{key}` also holds for later releases that inherit `{template}`");
                let help =
                    format!("helmfile writes it into the template; take `{key}` out of that");
                self.layers.report(Diagnostic::warning(message).at(value.span()).help(help));
            }
        }
    }
}

fn optional_keys(record: &Node) -> impl Iterator<Item = &str> {
    let is_optional = |key| Release::LAYOUT.field(key).is_some_and(|field| field.is_pointer);
    let entries = record.as_mapping().into_iter().flatten();
    entries.filter(move |(key, value)| is_optional(key) && !value.is_null()).map(|(key, _)| key)
}
