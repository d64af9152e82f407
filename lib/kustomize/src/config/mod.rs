//! The fields that each built-in transformer works on, and how `configurations` add to them.

mod crds;
mod defaults;
mod references;

use std::sync::{Arc, LazyLock};

use caulk_base::Diagnostic;
use serde::Deserialize;

pub(crate) use self::crds::from_crds;
use crate::Result;
use crate::model::FieldSpec;
use crate::order::KindOrder;
use crate::resource::Gvk;

/// The content of a file in `configurations`.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Config {
    pub(crate) name_prefix: Vec<FieldSpec>,
    pub(crate) name_suffix: Vec<FieldSpec>,
    pub(crate) namespace: Vec<FieldSpec>,
    pub(crate) common_labels: Vec<FieldSpec>,
    pub(crate) labels: Vec<FieldSpec>,
    pub(crate) template_labels: Vec<FieldSpec>,
    pub(crate) common_annotations: Vec<FieldSpec>,
    pub(crate) var_reference: Vec<FieldSpec>,
    pub(crate) images: Vec<FieldSpec>,
    pub(crate) replicas: Vec<FieldSpec>,
    pub(crate) name_reference: Vec<Referent>,
}

/// A kind of object, and the fields that refer to one by its name.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Referent {
    group: String,
    version: String,
    kind: String,
    pub(crate) field_specs: Vec<FieldSpec>,
}

impl Referent {
    pub(crate) fn gvk(&self) -> Gvk<'_> {
        Gvk { group: &self.group, version: &self.version, kind: &self.kind }
    }
}

impl FieldSpec {
    pub(crate) fn gvk(&self) -> Gvk<'_> {
        Gvk { group: &self.group, version: &self.version, kind: &self.kind }
    }

    /// A field that every kind of object has, or is given.
    pub(crate) fn everywhere(path: &str) -> Self {
        Self { path: path.to_owned(), create: true, ..Self::default() }
    }
}

impl Config {
    /// The default configuration is shared, so a build with no `configurations` sees at once that
    /// there is nothing to merge.
    pub(crate) fn builtin() -> Arc<Self> {
        static BUILTIN: LazyLock<Arc<Config>> =
            LazyLock::new(|| Arc::new(defaults::config().sorted()));
        Arc::clone(&BUILTIN)
    }

    /// The order counts, since [`add_specs`] lets an earlier spec hide a later one.
    pub(crate) fn sorted(mut self) -> Self {
        let order = KindOrder::default();
        for specs in self.lists_mut() {
            specs.sort_by_cached_key(|spec| (order.key(spec.gvk()), spec.path.clone()));
        }
        self.name_reference.sort_by_cached_key(|referent| order.key(referent.gvk()));
        self
    }

    pub(crate) fn merged(mut self, mut other: Self) -> Result<Self> {
        for (ours, theirs) in self.lists_mut().into_iter().zip(other.lists_mut()) {
            add_specs(ours, theirs)?;
        }
        for referent in other.name_reference {
            match self.name_reference.iter_mut().find(|known| known.gvk() == referent.gvk()) {
                Some(known) => add_specs(&mut known.field_specs, &referent.field_specs)?,
                None => self.name_reference.push(referent),
            }
        }
        Ok(self.sorted())
    }

    fn lists_mut(&mut self) -> [&mut Vec<FieldSpec>; 10] {
        [
            &mut self.name_prefix,
            &mut self.name_suffix,
            &mut self.namespace,
            &mut self.common_labels,
            &mut self.labels,
            &mut self.template_labels,
            &mut self.common_annotations,
            &mut self.var_reference,
            &mut self.images,
            &mut self.replicas,
        ]
    }
}

/// Adds each new spec, unless one for the same path and for a kind that it covers is there.
pub(crate) fn add_specs(specs: &mut Vec<FieldSpec>, more: &[FieldSpec]) -> Result<()> {
    for new in more {
        match specs.iter().find(|old| old.path == new.path && new.gvk().selects(old.gvk())) {
            None => specs.push(new.clone()),
            Some(old) if old.create == new.create => {}
            Some(old) => {
                let message = format!("two field specs for `{}` differ in `create`", new.path);
                let help = format!("give `create: {}` in both", old.create);
                return Err(Diagnostic::error(message).help(help));
            }
        }
    }
    Ok(())
}
