//! Decides what may be deleted of all that an app has let go of.

use std::collections::{HashMap, HashSet};

use caulk_base::Diagnostic;
use caulk_spec::record::{Created, Object};

use super::Holdings;
use super::objects::{self, NAMESPACE};
use super::undo::{self, Stale};
use crate::Line;
use crate::builder::Builder;

/// Kubernetes' own, which outlive any app that describes them.
const SYSTEM_NAMESPACES: [&str; 4] = ["default", "kube-node-lease", "kube-public", "kube-system"];

pub(super) struct Pruning {
    pub(super) objects: Vec<Line>,
    pub(super) releases: Vec<Line>,
}

impl Holdings {
    /// The lines that delete all that the app holds alone.
    pub(crate) fn prune_all(&mut self, image: &str, app: &str, out: &mut Builder) -> Vec<Line> {
        let Pruning { objects, releases } = self.prune(image, app, &[], out);
        [objects, releases].concat()
    }

    /// The lines that leave the app with `holds` and no more.
    pub(super) fn prune(
        &mut self,
        image: &str,
        app: &str,
        holds: &[Created],
        out: &mut Builder,
    ) -> Pruning {
        let mut released = self.replace(image, app, holds);
        let live: HashSet<&Created> = self.live().collect();
        released.retain(|created| !live.contains(created));
        let namesakes = by_kind_and_name(self.live());

        let mut stale = Vec::new();
        let mut releases = Vec::new();
        for created in &released {
            match created {
                Created::Release { name, namespace } => {
                    if !live.iter().any(|other| is_same_release(created, other)) {
                        releases.push(undo::release(name, namespace.as_ref()));
                    }
                }
                Created::Object(object) if is_system(object) => {}
                Created::Object(object) => match self.user_of(object) {
                    Some(user) => out.warn(spared(created, user)),
                    None => {
                        let twins = namesakes.get(&(&object.kind, &object.name));
                        stale.push(Stale { object, twins: twins.map_or(&[], Vec::as_slice) });
                    }
                },
            }
        }
        Pruning { objects: undo::objects(&stale), releases }
    }

    /// An app that would lose something along with this Namespace or definition of a kind.
    fn user_of(&self, object: &Object) -> Option<&str> {
        if !objects::is_foundation(object) {
            return None;
        }
        let mut remaining = self.at_end();
        remaining.find(|(_, created)| stands_on(created, object)).map(|(app, _)| app)
    }
}

fn by_kind_and_name<'a>(
    all: impl Iterator<Item = &'a Created>,
) -> HashMap<(&'a str, &'a str), Vec<&'a Object>> {
    let mut namesakes: HashMap<_, Vec<&Object>> = HashMap::new();
    for created in all {
        if let Created::Object(object) = created {
            let alike = namesakes.entry((object.kind.as_str(), object.name.as_str())).or_default();
            if !alike.contains(&object) {
                alike.push(object);
            }
        }
    }
    namesakes
}

fn is_system(object: &Object) -> bool {
    NAMESPACE.is_kind_of(object) && SYSTEM_NAMESPACES.contains(&object.name.as_str())
}

fn is_same_release(one: &Created, other: &Created) -> bool {
    fn place(created: &Created) -> Option<(&str, &str)> {
        let Created::Release { name, namespace } = created else { return None };
        Some((name, namespace.as_deref().unwrap_or("default")))
    }
    place(one) == place(other)
}

fn stands_on(created: &Created, foundation: &Object) -> bool {
    let (Created::Release { namespace, .. } | Created::Object(Object { namespace, .. })) = created;
    match created {
        _ if NAMESPACE.is_kind_of(foundation) => namespace.as_ref() == Some(&foundation.name),
        Created::Object(object) => objects::may_define(foundation, object),
        Created::Release { .. } => false,
    }
}

fn spared(foundation: &Created, user: &str) -> Diagnostic {
    Diagnostic::warning(format!("{foundation} stays, since the app {user} still needs it"))
        .help("caulk forgets it; delete it with kubectl once nothing does")
}
