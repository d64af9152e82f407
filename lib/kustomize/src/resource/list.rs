//! The objects of a kustomization, in order, and quick to find by name.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::hash::{BuildHasher, Hash};
use std::rc::Rc;

use caulk_base::Diagnostic;
use foldhash::quality::FixedState;
use foldhash::{HashMap, HashMapExt};

use super::{Id, Origin, Resource};
use crate::Result;

/// An object is known by its position, which holds until [`Self::iter_mut`] is called.
#[derive(Clone, Default)]
pub(crate) struct Resources {
    items: Vec<Resource>,
    by_id: OnceCell<Index>,
    by_name: OnceCell<Index>,
}

/// Pairs of a hash and a position. Some may be stale, so each result is checked.
type Index = BTreeSet<(u64, usize)>;

fn hash(key: impl Hash) -> u64 {
    FixedState::default().hash_one(key)
}

fn id_key(id: Id<'_>) -> u64 {
    hash((id.gvk.kind, id.name, id.namespace))
}

fn name_key(id: Id<'_>) -> u64 {
    hash(id.name)
}

impl Resources {
    pub(crate) fn iter(&self) -> impl Iterator<Item = &Resource> {
        self.positions().map(|at| &self.items[at])
    }

    pub(crate) fn positions(&self) -> impl Iterator<Item = usize> {
        (0..self.items.len()).filter(|&at| !self.items[at].is_deleted())
    }

    pub(crate) fn iter_mut(&mut self) -> std::slice::IterMut<'_, Resource> {
        *self = Self::unchecked(std::mem::take(self).into_vec());
        self.items.iter_mut()
    }

    pub(crate) fn into_vec(mut self) -> Vec<Resource> {
        self.items.retain(|resource| !resource.is_deleted());
        self.items
    }

    fn unchecked(items: Vec<Resource>) -> Self {
        Self { items, ..Self::default() }
    }

    /// Changes one object, which may rename or delete it.
    pub(crate) fn edit<T>(&mut self, at: usize, edit: impl FnOnce(&mut Resource) -> T) -> T {
        let result = edit(&mut self.items[at]);
        self.note(at);
        result
    }

    /// Adds an object, unless another has its identity.
    pub(crate) fn push(&mut self, resource: Resource) -> Result<()> {
        self.items.push(resource);
        self.note(self.items.len() - 1);
        self.check_unique_at(self.items.len() - 1)
    }

    pub(crate) fn append(&mut self, others: Vec<Resource>) -> Result<()> {
        if self.items.is_empty() {
            *self = Self::unchecked(others);
            return self.check_unique();
        }
        others.into_iter().try_for_each(|resource| self.push(resource))
    }

    /// Records the transformer on every object, changed or not. An object with no origin gets the
    /// transformer's.
    pub(crate) fn note_transformer(&mut self, origin: Option<Rc<Origin>>) {
        let Some(origin) = origin else { return };
        for resource in self.iter_mut() {
            resource.edit_strings("annotations", |_| {});
            let history = resource.record();
            match history.origin {
                Some(_) => history.transformers.push(Rc::clone(&origin)),
                None => history.origin = Some(Rc::clone(&origin)),
            }
        }
    }

    pub(crate) fn check_unique(&self) -> Result<()> {
        let mut seen = HashMap::with_capacity(self.items.len());
        self.iter().try_for_each(|resource| match seen.insert(resource.id(), resource) {
            Some(first) => Err(repeated(first, resource)),
            None => Ok(()),
        })
    }

    pub(crate) fn check_unique_at(&self, at: usize) -> Result<()> {
        let id = self.items[at].id();
        let mut others = self.ever_identified(id).filter(|&other| other != at);
        match others.find(|&other| self.items[other].id() == id) {
            Some(other) => Err(repeated(&self.items[other], &self.items[at])),
            None => Ok(()),
        }
    }

    /// The objects that have, or have had, an identity.
    pub(crate) fn ever_identified(&self, id: Id<'_>) -> impl Iterator<Item = usize> {
        let candidates = self.look_up(&self.by_id, id_key, id_key(id));
        candidates.filter(move |&at| self.items[at].ids().any(|other| other == id))
    }

    /// The objects that have, or have had, a name.
    pub(crate) fn ever_named(&self, name: &str) -> impl Iterator<Item = usize> {
        let candidates = self.look_up(&self.by_name, name_key, hash(name));
        candidates.filter(move |&at| self.items[at].ids().any(|id| id.name == name))
    }

    fn look_up<'a>(
        &'a self,
        index: &'a OnceCell<Index>,
        key_of: fn(Id<'_>) -> u64,
        key: u64,
    ) -> impl Iterator<Item = usize> + 'a {
        let pairs = |at: usize| self.items[at].ids().map(move |id| (key_of(id), at));
        let index = index.get_or_init(|| self.positions().flat_map(pairs).collect());
        let found = index.range((key, 0)..=(key, usize::MAX)).map(|&(_, at)| at);
        found.filter(|&at| !self.items[at].is_deleted())
    }

    fn note(&mut self, at: usize) {
        if let Some(index) = self.by_id.get_mut() {
            index.extend(self.items[at].ids().map(|id| (id_key(id), at)));
        }
        if let Some(index) = self.by_name.get_mut() {
            index.extend(self.items[at].ids().map(|id| (name_key(id), at)));
        }
    }
}

impl std::ops::Index<usize> for Resources {
    type Output = Resource;

    fn index(&self, at: usize) -> &Resource {
        &self.items[at]
    }
}

fn repeated(first: &Resource, second: &Resource) -> Diagnostic {
    let error = Diagnostic::error(format!("there are two of the {}", second.id()));
    if first.span().is_some() && first.span() == second.span() {
        return error.at(second.span()).help("this file is reached twice; name it once");
    }
    error
        .label(second.span(), "the second")
        .label(first.span(), "the first")
        .help("rename one; to change the other, list it under `patches`")
}
