//! `inherits`: the settings that a sub-helmfile takes from the file that names it.

use std::collections::HashSet;

use caulk_base::{Diagnostic, did_you_mean};
use caulk_layers::{Environment, Layers, Loaded};
use caulk_yaml::Node;

use crate::model::{Field, Loss, Overlay};
use crate::{Release, Spec, SubHelmfile};

const ENVIRONMENTS: &str = "environments";
const INHERITABLE: [&str; 7] = [
    "apiVersions",
    "commonLabels",
    ENVIRONMENTS,
    "helmDefaults",
    "kubeVersion",
    "repositories",
    "templates",
];

pub(super) fn check(entry: &SubHelmfile) -> Result<(), Diagnostic> {
    let Some(key) = entry.inherits.iter().find(|key| !INHERITABLE.contains(&key.as_str())) else {
        return Ok(());
    };
    Err(Diagnostic::error(format!("`{key}` cannot be inherited"))
        .at(entry.written.get("inherits").and_then(Node::span))
        .help(did_you_mean(key, INHERITABLE)))
}

/// A loaded file, and the keys that one entry of its `helmfiles` inherits.
#[derive(Clone, Copy)]
pub(super) struct FromParent<'a> {
    pub(super) parent: &'a Loaded,
    pub(super) keys: &'a [String],
}

impl<'a> FromParent<'a> {
    /// The values that the child's own are laid over, as it is loaded.
    pub(super) fn environment(self) -> Option<&'a Environment> {
        self.keys.iter().any(|key| key == ENVIRONMENTS).then_some(&self.parent.environment)
    }

    /// Fills in what the loaded child leaves out.
    pub(super) fn fill(self, child: &mut Node, layers: &Layers) {
        for key in self.keys.iter().filter(|key| *key != ENVIRONMENTS) {
            let Some(inherited) = self.parent.document.get(key).cloned() else { continue };
            let mut both = Node::mapping([(key, inherited)]);
            let own = Node::mapping(child.get(key).map(|own| (key, own.clone())));
            // The parent's lists come first, except that one within `helmDefaults` is replaced.
            let lost = &|loss: Loss<'_>| {
                if loss.later.as_sequence().is_none() {
                    layers.report(loss.ignored_zero());
                }
            };
            Overlay { appends: key != "helmDefaults", lost }.record(&mut both, &own, Spec::LAYOUT);
            let mut both = both.remove(key).unwrap_or_default();
            both.as_sequence_mut().into_iter().for_each(drop_repeats);
            child.insert(key, both);
        }
    }

    /// Warns of each repository that the child's releases name and that only its parent has.
    pub(super) fn warn_of_missing_repositories(self, child: &Spec, layers: &Layers) {
        let theirs = self.parent.document.get("repositories").and_then(Node::as_sequence);
        for name in theirs.into_iter().flatten().filter_map(name_of) {
            let is_user = |release: &&Release| {
                release.chart.split_once('/').is_some_and(|(start, _)| start == name)
                    && child.repository_of(&release.chart).is_none()
            };
            if let Some(release) = child.releases.iter().find(is_user) {
                let note = format!("only the parent helmfile has the repository `{name}`");
                let help = "give this file's entry in `helmfiles` `inherits: [repositories]`";
                layers.report(Diagnostic::note(note).at(release.place_of("chart")).help(help));
            }
        }
    }
}

fn name_of(repository: &Node) -> Option<&str> {
    repository.get("name")?.text()
}

/// Keeps the first of each API version, and the last repository of each name.
fn drop_repeats(items: &mut Vec<Node>) {
    let mut seen = HashSet::new();
    let mut is_new = |name: Option<&str>| name.is_none_or(|name| seen.insert(name.to_owned()));
    items.retain(|item| is_new(item.text()));
    items.reverse();
    items.retain(|item| is_new(name_of(item)));
    items.reverse();
}
