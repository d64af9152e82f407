//! Tracks who created each object and release, and who will own it once the plan has run.

use std::collections::{HashMap, HashSet};

use caulk_objects::live::{DEFINITION, Live, NAMESPACE, data_kind};
use caulk_objects::manifest::Declared;
use caulk_spec::Record;
use caulk_spec::record::{Created, Custody, Object};

use super::api::Access;
use super::releases::{Placed, Rendered};

#[derive(Default)]
pub(crate) struct Ledger {
    /// Everything that an app has owned at some time in this run, or has left for another to take.
    pub(super) recorded: Index,
    /// Everything that existed before an app took it over. caulk never deletes these.
    pub(super) borrowed: Index,
    /// Everything that the apps will own according to the record, once the plan has run.
    pub(super) held: Index,
    /// The objects and hooks of each of the plan's releases, as it was last rendered.
    pub(super) rendered: HashMap<Created, Index>,
    /// The CRDs in the `crds` folders of those releases' charts.
    definitions: Index,
    pub(super) refuses_network_policy: bool,
}

/// A set of objects and releases that finds an entry whether or not its namespace was given.
#[derive(Default)]
pub(super) struct Index {
    /// Maps each entry, without its namespace, to the namespaces that it occurs in.
    places: HashMap<Created, HashSet<Option<String>>>,
    namespaces: HashSet<String>,
    kinds: HashSet<(String, String)>,
}

impl Ledger {
    pub(super) fn new(record: &Record, held: &[Created]) -> Self {
        let mut ledger = Self { held: held.iter().cloned().collect(), ..Self::default() };
        record.apps.iter().for_each(|app| ledger.note(&app.created));
        ledger.change(&record.custody, &Custody::default());
        ledger
    }

    /// Records the objects and releases that a line is about to create.
    pub(crate) fn note(&mut self, creates: &[Created]) {
        self.recorded.extend(creates.iter().cloned());
    }

    pub(crate) fn change(&mut self, begins: &Custody, ends: &Custody) {
        ends.borrowed.iter().for_each(|it| self.borrowed.remove(it));
        self.borrowed.extend(begins.borrowed.iter().cloned());
        self.recorded.extend(begins.in_transit.iter().cloned());
    }

    pub(super) fn predict(&mut self, release: &Placed, rendered: &Rendered) {
        self.definitions.extend(rendered.definitions.iter().map(|it| it.declared.id()));
        if let Ok(objects) = &rendered.objects {
            self.rendered.insert(release.id(), objects.iter().map(Declared::id).collect());
        }
    }

    /// Whether a manifest or a chart will hold it once the plan has run.
    pub(super) fn is_wanted(&self, thing: &Created, access: &Access) -> bool {
        self.all_wanted().any(|index| index.has(thing, access))
    }

    fn all_wanted(&self) -> impl Iterator<Item = &Index> {
        [&self.held, &self.definitions].into_iter().chain(self.rendered.values())
    }

    /// Whether another app will own it under exactly the same name and namespace.
    pub(crate) fn is_handed_on(&self, created: &Created) -> bool {
        self.held.has_exactly(created)
    }

    /// Whether an app applied the object, or it belongs to a release that caulk installed.
    pub(super) fn is_ours(&self, live: &Live, access: &Access) -> bool {
        let is_own_release =
            |it: Created| self.recorded.has(&it, access) && !self.borrowed.has(&it, access);
        self.recorded.has(&live.id(), access) || live.release().is_some_and(is_own_release)
    }

    /// Whether the object is a Namespace or a CRD that some remaining object needs.
    pub(super) fn is_needed(&self, live: &Live) -> bool {
        let is_in = |index: &Index| match data_kind(&live.object) {
            Some(NAMESPACE) => index.namespaces.contains(&live.object.name),
            Some(DEFINITION) => {
                let text = |pointer| live.text(pointer).unwrap_or_default().to_owned();
                index.kinds.contains(&(text("/spec/group"), text("/spec/names/kind")))
            }
            _ => false,
        };
        self.all_wanted().any(is_in)
    }
}

impl Index {
    /// `thing` must be named as the cluster names it: with a namespace, unless it is
    /// cluster-scoped.
    pub(super) fn has(&self, thing: &Created, access: &Access) -> bool {
        let usual = match thing {
            Created::Release { .. } => access.helm_namespace(),
            Created::Object(_) => access.namespace(),
        };
        let (key, namespace) = split(thing.clone());
        self.places.get(&key).is_some_and(|places| {
            namespace.is_none()
                || places.contains(&namespace)
                || (namespace.as_deref() == Some(usual) && places.contains(&None))
        })
    }

    pub(super) fn has_exactly(&self, thing: &Created) -> bool {
        let (key, namespace) = split(thing.clone());
        self.places.get(&key).is_some_and(|places| places.contains(&namespace))
    }

    fn remove(&mut self, thing: &Created) {
        let (key, namespace) = split(thing.clone());
        if self.places.get_mut(&key).is_some_and(|it| it.remove(&namespace) && it.is_empty()) {
            self.places.remove(&key);
        }
    }
}

impl Extend<Created> for Index {
    fn extend<T: IntoIterator<Item = Created>>(&mut self, things: T) {
        for (key, namespace) in things.into_iter().map(split) {
            if let Created::Object(object) = &key {
                self.kinds.insert((object.group.clone(), object.kind.clone()));
            }
            self.namespaces.extend(namespace.clone());
            self.places.entry(key).or_default().insert(namespace);
        }
    }
}

impl FromIterator<Created> for Index {
    fn from_iter<T: IntoIterator<Item = Created>>(things: T) -> Self {
        let mut index = Self::default();
        index.extend(things);
        index
    }
}

/// Returns the object or release without its namespace, and that namespace.
pub(super) fn split(mut thing: Created) -> (Created, Option<String>) {
    let (Created::Release { namespace, .. } | Created::Object(Object { namespace, .. })) =
        &mut thing;
    let namespace = namespace.take();
    (thing, namespace)
}
