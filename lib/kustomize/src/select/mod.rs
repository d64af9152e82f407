//! Choosing the objects that a patch or a replacement applies to.

mod labels;
pub(crate) mod pattern;

use self::labels::Requirements;
use self::pattern::Pattern;
use crate::Result;
use crate::model::Selector;
use crate::resource::{Gvk, Id, Resource, Resources};

/// A selector, ready to be tried on many objects.
pub(crate) struct Matcher<'a> {
    group: Pattern,
    version: Pattern,
    kind: Pattern,
    name: Pattern,
    namespace: Pattern,
    /// As in kustomize, an invalid label or annotation selector is an error only once an object is
    /// tested against it.
    labels: Result<Requirements<'a>>,
    annotations: Result<Requirements<'a>>,
}

impl<'a> Matcher<'a> {
    pub(crate) fn new(selector: &'a Selector) -> Result<Self> {
        Ok(Self {
            group: Pattern::whole(&selector.group)?,
            version: Pattern::whole(&selector.version)?,
            kind: Pattern::whole(&selector.kind)?,
            name: Pattern::whole(&selector.name)?,
            namespace: Pattern::whole(&selector.namespace)?,
            labels: Requirements::parse(&selector.label_selector),
            annotations: Requirements::parse(&selector.annotation_selector),
        })
    }

    /// The objects that are worth trying.
    pub(crate) fn candidates(&self, resources: &Resources) -> Vec<usize> {
        match self.name.literal() {
            Some(name) => resources.ever_named(name).collect(),
            None => resources.positions().collect(),
        }
    }

    pub(crate) fn matches_id(&self, id: Id<'_>) -> bool {
        self.matches_gvk(id.gvk)
            && self.name.matches(id.name)
            && self.namespace.matches(id.namespace)
    }

    pub(crate) fn matches_pairs(&self, resource: &Resource) -> Result<bool> {
        let holds = |requirements: &Result<Requirements<'_>>, field| match requirements {
            Ok(requirements) => Ok(requirements.hold_for(resource.metadata(field))),
            Err(error) => Err(error.clone()),
        };
        Ok(holds(&self.labels, "labels")? && holds(&self.annotations, "annotations")?)
    }

    fn matches_gvk(&self, gvk: Gvk<'_>) -> bool {
        self.kind.matches(gvk.kind)
            && self.group.matches(gvk.group)
            && self.version.matches(gvk.version)
    }
}

/// The targets of a patch. A name and a namespace may each be the original one or the present one.
pub(crate) fn select(resources: &Resources, selector: &Selector) -> Result<Vec<usize>> {
    let matcher = Matcher::new(selector)?;
    let mut selected = Vec::new();
    for at in matcher.candidates(resources) {
        let resource = &resources[at];
        if !matcher.matches_gvk(resource.gvk()) {
            continue;
        }
        let ids = [resource.original_id(), resource.id()];
        if ids.iter().any(|id| matcher.name.matches(id.name))
            && ids.iter().any(|id| matcher.namespace.matches(id.namespace))
            && matcher.matches_pairs(resource)?
        {
            selected.push(at);
        }
    }
    Ok(selected)
}
