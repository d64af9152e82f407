//! Which app holds which object or release, so that none is deleted while another needs it.

use std::collections::{BTreeMap, HashSet};

use caulk_spec::Record;
use caulk_spec::record::Created;

/// By image and app.
type ByApp = BTreeMap<(String, String), Vec<Created>>;

pub(crate) struct Holdings {
    /// Once the steps so far have run.
    now: ByApp,
    /// What some app has let go of in those steps.
    released: HashSet<Created>,
    /// How a draft of the same plan ended.
    foreseen: Option<Box<Self>>,
}

impl Holdings {
    pub(crate) fn of(record: &Record) -> Self {
        let apps = record.apps.iter();
        let now = apps.map(|app| ((app.image.clone(), app.name.clone()), app.created.clone()));
        Self { now: now.collect(), released: HashSet::new(), foreseen: None }
    }

    /// What one app lets go of, a later step may give to another. If the draft that led to `self`
    /// let go of anything, this is what the plan must be made again from.
    pub(crate) fn with_hindsight(self, record: &Record) -> Option<Self> {
        let is_needed = !self.released.is_empty();
        is_needed.then(|| Self { foreseen: Some(Box::new(self)), ..Self::of(record) })
    }

    pub(super) fn of_app(&self, image: &str, app: &str) -> &[Created] {
        self.now.get(&(image.to_owned(), app.to_owned())).map_or(&[], Vec::as_slice)
    }

    /// What the app may treat as its own: that which it holds, and that which the plan sets free.
    pub(super) fn open_to(&self, image: &str, app: &str) -> HashSet<&Created> {
        let freed = self.foreseen.iter().flat_map(|end| &end.released);
        self.of_app(image, app).iter().chain(freed).collect()
    }

    /// Makes `holds` the app's, and returns what it has thereby let go of, newest first.
    pub(crate) fn replace(&mut self, image: &str, app: &str, holds: &[Created]) -> Vec<Created> {
        let old = self.now.insert((image.to_owned(), app.to_owned()), holds.to_vec());
        let mut seen: HashSet<Created> = holds.iter().cloned().collect();
        let released = old.into_iter().flatten().rev().filter(|old| seen.insert(old.clone()));
        let released: Vec<Created> = released.collect();
        self.released.extend(released.iter().cloned());
        released
    }

    /// All that is held once the whole plan has run, with the name of its app.
    pub(super) fn at_end(&self) -> impl Iterator<Item = (&str, &Created)> {
        let apps = self.foreseen.iter().flat_map(|end| &end.now);
        apps.flat_map(|((_, app), holds)| holds.iter().map(|created| (app.as_str(), created)))
    }

    /// All that is held once the steps so far have run.
    pub(crate) fn all(&self) -> Vec<Created> {
        self.now.values().flatten().cloned().collect()
    }

    /// All that is held now, or will be.
    pub(super) fn live(&self) -> impl Iterator<Item = &Created> {
        self.now.values().flatten().chain(self.at_end().map(|(_, created)| created))
    }
}
