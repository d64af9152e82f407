//! The fields that a state file may hold, and how its parts and bases are merged.

use std::path::Path;
use std::sync::Arc;

use caulk_base::{Diagnostic, Source};
use caulk_layers::{Dialect, Layers, Policy, Seam, is_remote, join};
use caulk_yaml::Node;

use crate::model::{Field, Loss, Overlay};
use crate::print::BUILT_KEYS;
use crate::{EnvironmentSpec, Spec, SubHelmfile};

/// If a later part replaces one of these lists, that is probably a mistake.
const WARN_IF_REPLACED: [&str; 4] = ["releases", "helmfiles", "repositories", "hooks"];

pub(super) struct StateFile {
    pub(super) has_absolute_paths: bool,
}

impl Dialect for StateFile {
    fn policy(&self) -> Policy {
        Policy::Helmfile
    }

    fn check(&self, file: &Arc<Source>) -> Result<(), Diagnostic> {
        super::policy::check(file)
    }

    fn admit(&self, mut document: Node, _folder: &Path) -> Result<Node, Diagnostic> {
        BUILT_KEYS.iter().for_each(|key| _ = document.remove(key));
        spell_out(&mut document);
        Spec::read(&document)?.helmfiles.iter().try_for_each(check_sub_helmfile)?;
        Ok(document)
    }

    fn overlay(&self, lower: &mut Node, upper: &Node, seam: Seam, layers: &Layers) {
        let lost = &|loss: Loss<'_>| match loss.later.as_sequence() {
            None => layers.report(loss.ignored_zero()),
            Some(_) if WARN_IF_REPLACED.contains(&loss.key) => layers.report(replaced(&loss)),
            Some(_) => {}
        };
        let overlay = Overlay { appends: seam != Seam::Part, lost };
        let mut upper = upper.clone();
        // As in helmfile, environments are merged across bases, and replaced across parts.
        let later = upper.get_mut("environments").and_then(Node::as_mapping_mut);
        for (name, later) in
            later.filter(|_| seam == Seam::Base).into_iter().flat_map(|all| all.iter_mut())
        {
            if let Some(mut both) = lower.get("environments").and_then(|all| all.get(name)).cloned()
            {
                overlay.record(&mut both, later, EnvironmentSpec::LAYOUT);
                *later = both;
            }
        }
        overlay.record(lower, &upper, Spec::LAYOUT);
    }

    /// Gives each file that a pattern in `helmfiles` matches an entry of its own.
    fn finish_part(
        &self,
        part: &mut Node,
        folder: &Path,
        layers: &Layers,
    ) -> Result<(), Diagnostic> {
        let Some(entries) = part.get("helmfiles").and_then(Node::as_sequence) else {
            return Ok(());
        };
        let is_strict =
            part.get("missingFileHandler").and_then(Node::as_str).is_none_or(|it| it == "Error");
        let mut expanded = Vec::new();
        for entry in entries {
            let place = entry.get("path").and_then(Node::span);
            let Some(pattern) = entry.get("path").and_then(Node::as_str) else { continue };
            if is_remote(pattern) {
                expanded.push(entry.clone());
                continue;
            }
            let paths = layers.glob(folder, pattern).map_err(|error| error.at(place))?;
            if paths.is_empty() {
                let message = format!("no file matches {pattern}");
                if is_strict {
                    let help = "if it is optional, set `missingFileHandler: Warn`";
                    return Err(Diagnostic::error(message).at(place).help(help));
                }
                layers.report(Diagnostic::warning(message).at(place));
            }
            for path in paths {
                let path = if self.has_absolute_paths { join(folder, path) } else { path };
                let mut entry = entry.clone();
                entry
                    .insert("path", Node::string(path.to_string_lossy()).with_span(place.cloned()));
                expanded.push(entry);
            }
        }
        let place = part.get("helmfiles").and_then(Node::span).cloned();
        part.insert("helmfiles", Node::sequence(expanded).with_span(place));
        Ok(())
    }
}

/// Rewrites the short forms: a path for a sub-helmfile, and one item for a list of them.
fn spell_out(document: &mut Node) {
    let as_list = |node: &mut Node| {
        if node.as_sequence().is_none() && !node.is_null() {
            *node = Node::sequence([node.clone()]).with_span(node.span().cloned());
        }
    };
    if let Some(inherit) = document.get_mut("defaultInherit") {
        as_list(inherit);
    }
    for entry in document.get_mut("helmfiles").and_then(Node::as_sequence_mut).into_iter().flatten()
    {
        if entry.as_str().is_some() {
            *entry = Node::mapping([("path", entry.clone())]).with_span(entry.span().cloned());
        }
    }
    for release in
        document.get_mut("releases").and_then(Node::as_sequence_mut).into_iter().flatten()
    {
        if let Some(inherit) = release.get_mut("inherit") {
            as_list(inherit);
        }
    }
    let templates = document.get_mut("templates").and_then(Node::as_mapping_mut);
    for (_, template) in templates.into_iter().flat_map(|all| all.iter_mut()) {
        if let Some(inherit) = template.get_mut("inherit") {
            as_list(inherit);
        }
    }
}

fn check_sub_helmfile(entry: &SubHelmfile) -> Result<(), Diagnostic> {
    let fault = if entry.path.is_empty() {
        Diagnostic::error("this entry of `helmfiles` has no `path`")
    } else if entry.selectors_inherited && !entry.selectors.is_empty() {
        Diagnostic::error("this entry has both `selectors` and `selectorsInherited`")
            .help("keep one")
    } else {
        return super::from_parent::check(entry);
    };
    Err(fault.at(entry.written.span()))
}

fn replaced(loss: &Loss<'_>) -> Diagnostic {
    Diagnostic::warning(format!("a later part replaces `{}`, and does not add to it", loss.key))
        .label(loss.later.span(), "only these count")
        .label(loss.earlier.span(), "these are dropped")
        .help("list them all in one part, or bring the earlier ones in by `bases` in this part")
}
