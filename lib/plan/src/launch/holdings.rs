//! Which app holds which object or release, so that none is deleted while another needs it.

use std::collections::{BTreeMap, HashMap, HashSet};

use caulk_spec::Record;
use caulk_spec::record::{Created, Object};

use super::undo;
use crate::Line;

/// By image and app.
pub(crate) struct Holdings(BTreeMap<(String, String), Vec<Created>>);

/// The lines that take away what a launch no longer holds.
pub(super) struct Pruning {
    /// A release goes first, since its successor may need its objects' names.
    pub(super) before: Vec<Line>,
    pub(super) after: Vec<Line>,
}

impl Holdings {
    pub(crate) fn of(record: &Record) -> Self {
        Self(
            record
                .apps
                .iter()
                .map(|app| ((app.image.clone(), app.name.clone()), app.created.clone()))
                .collect(),
        )
    }

    pub(super) fn of_app(&self, image: &str, app: &str) -> &[Created] {
        self.0.get(&(image.to_owned(), app.to_owned())).map_or(&[], Vec::as_slice)
    }

    /// The lines that delete all that the app holds alone.
    pub(crate) fn give_up(&mut self, image: &str, app: &str) -> Vec<Line> {
        let Pruning { before, after } = self.replace(image, app, &[]);
        after.into_iter().chain(before).collect()
    }

    pub(super) fn replace(&mut self, image: &str, app: &str, holds: &[Created]) -> Pruning {
        let old =
            self.0.insert((image.to_owned(), app.to_owned()), holds.to_vec()).unwrap_or_default();
        let mut live: HashSet<&Created> = self.0.values().flatten().collect();
        let mut namesakes: HashMap<(&str, &str), Vec<&Object>> = HashMap::new();
        for created in self.0.values().flatten() {
            if let Created::Object(object) = created {
                namesakes.entry((&object.kind, &object.name)).or_default().push(object);
            }
        }

        let mut before = Vec::new();
        let mut stale = Vec::new();
        for created in old.iter().rev().filter(|created| live.insert(created)) {
            match created {
                Created::Release { name, namespace } => {
                    let is_default = |namespace: &Option<String>| {
                        namespace.as_ref().is_none_or(|name| name == "default")
                    };
                    let is_same = |other: &Created| matches!(other, Created::Release { name: other, namespace: there } if other == name && is_default(there));
                    if !(is_default(namespace) && self.0.values().flatten().any(is_same)) {
                        before.push(undo::release(name, namespace.as_ref()));
                    }
                }
                Created::Object(object) => {
                    let twins = namesakes.get(&(&object.kind, &object.name));
                    stale.push((object, twins.map_or(&[][..], Vec::as_slice)));
                }
            }
        }
        Pruning { before, after: undo::objects(&stale) }
    }
}
