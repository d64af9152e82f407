//! The objects that a replacement reads and writes.

use caulk_base::Diagnostic;

use crate::Result;
use crate::model::{ReplacementSource, ReplacementTarget, Selector};
use crate::resource::{Gvk, Id, Resource, Resources, or_default};
use crate::select::Matcher;

/// A source is named exactly, where a target is named by patterns.
pub(super) fn source(resources: &Resources, source: &ReplacementSource) -> Result<usize> {
    let ReplacementSource { group, version, kind, name, namespace, .. } = source;
    let is_meant = |id: Id<'_>| {
        Gvk { group, version, kind }.selects(id.gvk)
            && (name.is_empty() || id.name == name)
            && (namespace.is_empty() || or_default(id.namespace) == namespace)
    };
    let candidates: Vec<usize> = match name.as_str() {
        "" => resources.positions().collect(),
        name => resources.ever_named(name).collect(),
    };
    let mut found = candidates.into_iter().filter(|&at| written_ids(&resources[at]).any(is_meant));
    match (found.next(), found.next()) {
        (Some(at), None) => Ok(at),
        (Some(one), Some(other)) => {
            let one = resources[one].id();
            let other = resources[other].id();
            Err(Diagnostic::error(format!("the `source` could be the {one} or the {other}"))
                .help("give its `kind`, `name` and `namespace`"))
        }
        (None, _) => Err(Diagnostic::error("no object matches the `source`")),
    }
}

pub(super) fn targets(resources: &Resources, target: &ReplacementTarget) -> Result<Vec<usize>> {
    let Some(select) = &target.select else {
        return Err(Diagnostic::error("a target of this replacement has no `select`"));
    };
    let select = Matcher::new(select)?;
    let rejects = target.reject.iter().map(Matcher::new).collect::<Result<Vec<_>>>()?;
    let mut chosen = Vec::new();
    for at in select.candidates(resources) {
        let resource = &resources[at];
        let mut keep = select.matches_pairs(resource)?
            && written_ids(resource).any(|id| select.matches_id(id));
        for (selector, matcher) in target.reject.iter().zip(&rejects) {
            keep = keep && !is_rejected(resource, selector, matcher)?;
        }
        chosen.extend(keep.then_some(at));
    }
    Ok(chosen)
}

/// An object is rejected if either its identity, or its labels and annotations, match.
fn is_rejected(resource: &Resource, selector: &Selector, matcher: &Matcher<'_>) -> Result<bool> {
    let Selector { group, version, kind, name, namespace, .. } = selector;
    let by_id = [group, version, kind, name, namespace].iter().any(|it| !it.is_empty());
    let by_pairs = !selector.label_selector.is_empty() || !selector.annotation_selector.is_empty();
    Ok((by_pairs && matcher.matches_pairs(resource)?)
        || (by_id && written_ids(resource).any(|id| matcher.matches_id(id))))
}

/// Here the current namespace is compared as written, so an empty one does not match `default`.
fn written_ids(resource: &Resource) -> impl Iterator<Item = Id<'_>> {
    let name = resource.name();
    let namespace = resource.namespace();
    resource.former_ids().chain([Id { gvk: resource.gvk(), name, namespace }])
}
