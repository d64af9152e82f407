//! What the entries above a value say about it.

use super::names::Hint;
use super::outline::{Id, Outline};

/// Keys whose values only tell of things, or select them.
const INERT: [&str; 11] = [
    "alm-examples",
    "description",
    "example",
    "examples",
    "kubectl.kubernetes.io/last-applied-configuration",
    "labels",
    "matchExpressions",
    "matchLabels",
    "nodeSelector",
    "selector",
    "x-kubernetes-validations",
];

#[derive(Clone, Copy, Default)]
pub(super) struct Scope {
    is_inert: bool,
    /// Of a CustomResourceDefinition's schema, only the defaults are ever used.
    is_schema: bool,
    /// The object can do without its images, as a `helm test` Pod or a schema's default can.
    pub(super) is_optional: bool,
    /// A word in a Secret that only looks like a name may be a password, which must not be shown.
    pub(super) is_secret: bool,
    /// The value is inside a file or a script that another value holds.
    pub(super) is_embedded: bool,
    /// That file is not known to be data.
    pub(super) may_be_code: bool,
    /// The key above the value, or above its list or file, is about images.
    pub(super) is_among_images: bool,
    /// The nearest mapping with a `hub` and a `tag`.
    pub(super) hub: Option<Id>,
}

impl Scope {
    /// The scope of an entry, given that `self` is its parent's.
    pub(super) fn enter(mut self, outline: &Outline<'_>, id: Id) -> Self {
        let key = outline.entries[id].key;
        self.is_inert |= INERT.contains(&key);
        if self.is_inert {
            return self;
        }
        self.is_schema = key == "openAPIV3Schema" || self.is_schema && key != "default";
        self.is_optional |= self.is_schema;
        let has_children = outline.entries.get(id + 1).is_some_and(|it| it.parent == Some(id));
        if !has_children || self.is_schema {
            return self;
        }
        let value = |path: &[&str]| {
            outline.short_value(path.iter().try_fold(id, |id, key| outline.child(id, key))?)
        };
        let hooks = value(&["metadata", "annotations", "helm.sh/hook"]);
        self.is_optional |=
            hooks.is_some_and(|it| it.split(',').all(|hook| hook.trim().starts_with("test")));
        self.is_secret |= value(&["kind"]) == Some("Secret");
        if !key.is_empty() {
            self.is_among_images = Hint::of(key) >= Hint::Related;
        }
        self.hub = value(&["hub"]).and(value(&["tag"])).map(|_| id).or(self.hub);
        self
    }

    /// The scope inside the text that is the value of `key`.
    pub(super) fn embed(self, key: &str, hint: Hint) -> Self {
        let is_data = [".yaml", ".yml", ".json"].iter().any(|ending| key.ends_with(ending));
        Self {
            is_embedded: true,
            may_be_code: self.may_be_code || !is_data,
            is_among_images: hint >= Hint::Related,
            hub: None,
            ..self
        }
    }

    pub(super) fn is_searched(self) -> bool {
        !self.is_inert && !self.is_schema
    }
}
