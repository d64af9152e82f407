//! The annotations in which kustomize keeps the state of a build. Users read and write them too.
//!
//! A switch is a real annotation of the object. Former names, which every step looks up, are in its
//! [`History`](super::History), and are written out only for a step that can read them.

use std::rc::Rc;

use caulk_yaml::{Mapping, Node};

use super::{FormerId, Resource, or_default};
use crate::tree;

const DOMAIN: &str = "internal.config.kubernetes.io/";

/// kustomize keeps an object's history in its annotations. So a JSON patch can add an annotation
/// without creating the map, and a patch that removes all annotations erases the history. This
/// annotation reproduces both effects. It is never copied, and never reaches the output.
pub(crate) const MARK: &str = "internal.config.kubernetes.io/history";
/// A generated object's `behavior`.
pub(crate) const BEHAVIOR: &str = "internal.config.kubernetes.io/generatorBehavior";

const NAMES: &str = "internal.config.kubernetes.io/previousNames";
const NAMESPACES: &str = "internal.config.kubernetes.io/previousNamespaces";
const KINDS: &str = "internal.config.kubernetes.io/previousKinds";
const PREFIXES: &str = "internal.config.kubernetes.io/prefixes";
const SUFFIXES: &str = "internal.config.kubernetes.io/suffixes";

/// An annotation that is on if it has one certain value.
#[derive(Clone, Copy)]
pub(crate) struct Switch {
    pub(crate) key: &'static str,
    on: &'static str,
}

impl Switch {
    /// The object's name gets the hash of its content.
    pub(crate) const NEEDS_HASH: Self =
        Self { key: "internal.config.kubernetes.io/needsHashSuffix", on: "enabled" };
    /// helm has chosen the object's namespace.
    pub(crate) const FROM_HELM: Self =
        Self { key: "internal.config.kubernetes.io/helm-generated", on: "true" };
    /// The patch may change its target's name.
    pub(crate) const MAY_CHANGE_NAME: Self =
        Self { key: "internal.config.kubernetes.io/allowNameChange", on: "enabled" };
    /// The patch may change its target's kind.
    pub(crate) const MAY_CHANGE_KIND: Self =
        Self { key: "internal.config.kubernetes.io/allowKindChange", on: "enabled" };
}

/// Whether it is one of the annotations that kustomize and its functions use among themselves.
pub(crate) fn is_internal(key: &str) -> bool {
    const KNOWN: [&str; 16] = [
        "allowKindChange",
        "allowNameChange",
        "annotations-migration-resource-id",
        "generatorBehavior",
        "helm-generated",
        "id",
        "index",
        "needsHashSuffix",
        "path",
        "prefixes",
        "previousKinds",
        "previousNames",
        "previousNamespaces",
        "refBy",
        "seqindent",
        "suffixes",
    ];
    key == MARK || is_older(key) || key.strip_prefix(DOMAIN).is_some_and(|it| KNOWN.contains(&it))
}

fn is_older(key: &str) -> bool {
    ["config.kubernetes.io/path", "config.kubernetes.io/index", "config.k8s.io/id"].contains(&key)
}

/// Removes [`MARK`] from a part of an object that is about to be put elsewhere.
pub(crate) fn remove_mark(node: &mut Node) {
    if let Some(entries) = node.as_mapping_mut() {
        entries.remove(MARK);
        entries.iter_mut().for_each(|(_, value)| remove_mark(value));
    }
}

impl Resource {
    pub(crate) fn is_on(&self, switch: Switch) -> bool {
        self.annotation(switch.key) == Some(switch.on)
    }

    pub(crate) fn turn_on(&mut self, switch: Switch) {
        self.annotate(switch.key, switch.on);
    }

    /// Any `behavior` but these means `create` too, under another name.
    pub(crate) fn set_behavior(&mut self, behavior: &str) {
        let is_known = matches!(behavior, "create" | "merge" | "replace");
        self.annotate(BEHAVIOR, if is_known { behavior } else { "unspecified" });
    }

    /// The other annotations keep their types, which a later patch or replacement sees.
    pub(super) fn annotate(&mut self, key: &str, value: &str) {
        let insert = |annotations: &mut Mapping| _ = annotations.insert(key, tree::string(value));
        match self.annotations_mut() {
            Some(annotations) => insert(annotations),
            None => self.edit_strings("annotations", insert),
        }
    }

    fn annotations_mut(&mut self) -> Option<&mut Mapping> {
        self.node.get_mut("metadata")?.get_mut("annotations")?.as_mapping_mut()
    }

    /// Moves the former names that its annotations give into its history.
    pub(crate) fn read_history(&mut self) {
        let keys = [NAMES, NAMESPACES, KINDS, PREFIXES, SUFFIXES];
        let Some(annotations) = self.annotations_mut() else { return };
        let lists = keys.map(|key| annotations.remove(key));
        if lists.iter().all(Option::is_none) {
            return;
        }
        let [names, namespaces, kinds, prefixes, suffixes] =
            lists.each_ref().map(|list| list.as_ref().and_then(Node::text).map(|it| it.split(',')));
        let history = self.record();
        if let Some(names) = names {
            let [mut namespaces, mut kinds] =
                [namespaces, kinds].map(|it| it.into_iter().flatten());
            let former = names.map(|name| FormerId {
                kind: kinds.next().unwrap_or_default().into(),
                name: name.into(),
                namespace: or_default(namespaces.next().unwrap_or_default()).into(),
            });
            history.former = former.collect();
        }
        for (own, given) in [(&mut history.prefixes, prefixes), (&mut history.suffixes, suffixes)] {
            if let Some(given) = given {
                *own = given.map(Rc::from).collect();
            }
        }
    }

    /// Writes the history into the annotations, and returns the keys that it took.
    fn write_history(&mut self) -> Vec<&'static str> {
        let history = &self.history;
        let of_ids = |part: fn(&FormerId) -> &str| -> String {
            history.former.iter().map(part).collect::<Vec<_>>().join(",")
        };
        let lists = [
            (NAMES, of_ids(|id| &id.name)),
            (NAMESPACES, of_ids(|id| &id.namespace)),
            (KINDS, of_ids(|id| &id.kind)),
            (PREFIXES, history.prefixes.join(",")),
            (SUFFIXES, history.suffixes.join(",")),
        ];
        let mut keys = Vec::new();
        for (key, list) in lists.into_iter().filter(|(_, list)| !list.is_empty()) {
            self.annotate(key, &list);
            keys.push(key);
        }
        keys
    }

    /// A copy of the object with the annotations that it has in kustomize at this step.
    pub(crate) fn with_history_written(&self) -> Node {
        let mut copy = self.clone();
        copy.write_history();
        if copy.annotations_mut().is_some_and(|it| it.remove(MARK).is_some() && it.is_empty()) {
            copy.edit_strings("annotations", |_| {});
        }
        copy.node
    }

    /// Applies a JSON patch. It can read the internal annotations and add more, but kustomize puts
    /// back those that it changes or removes.
    pub(crate) fn keeping_internal<T>(&mut self, patch: impl FnOnce(&mut Self) -> T) -> T {
        let written = self.write_history();
        let annotations = self.metadata("annotations").and_then(Node::as_mapping);
        let kept: Vec<(String, Node)> = (annotations.into_iter().flatten())
            .filter(|(key, _)| (key.starts_with(DOMAIN) || is_older(key)) && !written.contains(key))
            .map(|(key, value)| (key.to_owned(), value.clone()))
            .collect();
        let result = patch(self);
        if !self.has_history() {
            // These two are not in internal annotations.
            (self.history.origin, self.history.transformers) = Default::default();
        }
        self.edit_strings("annotations", |annotations| {
            annotations.retain(|key, _| !written.contains(&key));
            kept.into_iter().for_each(|(key, value)| _ = annotations.insert(&key, value));
        });
        self.read_history();
        result
    }
}
