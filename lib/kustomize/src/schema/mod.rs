//! What a build knows about kinds of object: the built-in schema, or the one in `openapi`.

mod builtin;

use std::cell::{Cell, OnceCell};
use std::collections::HashMap;

use caulk_base::Diagnostic;
use caulk_yaml::{Mapping, Node, parse_allowing_repeats};

use self::builtin::Type;
use crate::Result;
use crate::files::Root;
use crate::model::Pairs;
use crate::resource::Gvk;
use crate::tree::{mismatch, text_of};

const BUILTIN_VERSION: &str = "v1.21.2";
const GVK: &str = "x-kubernetes-group-version-kind";

/// The first kustomization that has `openapi` chooses the schema for the rest of the build.
#[derive(Default)]
pub(crate) struct Schema {
    chosen: OnceCell<Option<Custom>>,
    /// kustomize keeps the built-in schema beside a custom one if it has needed it by then.
    builtin_needed: Cell<bool>,
}

struct Custom {
    definitions: Node,
    /// By group, version and kind.
    kinds: HashMap<[String; 3], Node>,
    cluster_scoped: HashMap<[String; 3], bool>,
    keeps_builtin: bool,
}

/// What the schema says of one node.
#[derive(Clone, Copy)]
pub(crate) enum Shape<'a> {
    Builtin(Type),
    Custom(&'a Node),
}

impl Schema {
    /// Takes in a kustomization's `openapi` field.
    pub(crate) fn choose(&self, root: &Root<'_>, field: &Pairs) -> Result<()> {
        let source = field.get("path").map(|path| root.source(path)).transpose()?;
        let custom = match (source, field.get("version").map(String::as_str)) {
            _ if self.chosen.get().is_some() => return Ok(()),
            (None, None | Some("")) => return Ok(()),
            (None, Some(BUILTIN_VERSION)) => None,
            (None, Some(version)) => {
                return Err(Diagnostic::error(format!("the schema `{version}` is not built in"))
                    .help(format!("give `version: {BUILTIN_VERSION}`, or a file as `path`")));
            }
            (Some(_), Some(_)) => {
                return Err(Diagnostic::error("`openapi` takes a `path` or a `version`, not both"));
            }
            (Some(source), None) => {
                let documents = parse_allowing_repeats(&source, &root.options.limits, &mut vec![])?;
                let document = documents.into_iter().next().unwrap_or_default();
                Some(Custom::new(&document, self.builtin_needed.get())?)
            }
        };
        self.chosen.get_or_init(|| custom);
        Ok(())
    }

    /// Records that the build has met this kind.
    pub(crate) fn note(&self, gvk: Gvk<'_>) {
        self.builtin_needed.set(self.builtin_needed.get() || builtin::kind(gvk).is_none());
    }

    pub(crate) fn is_cluster_scoped(&self, gvk: Gvk<'_>) -> bool {
        match builtin::kind(gvk) {
            Some(kind) => kind.cluster_scoped,
            None => {
                self.custom().and_then(|custom| custom.cluster_scoped.get(&key(gvk))) == Some(&true)
            }
        }
    }

    /// The shape of a node that has an `apiVersion` and a `kind`, wherever it stands.
    pub(crate) fn shape_of(&self, node: &Node) -> Option<Shape<'_>> {
        let gvk = Gvk::new(node.get("apiVersion")?.as_str()?, node.get("kind")?.as_str()?);
        self.builtin_needed.set(true);
        if gvk == Gvk::new("kustomize.config.k8s.io/v1beta1", "Kustomization") {
            return Some(Shape::Builtin(Type::Object(builtin::KUSTOMIZATION)));
        }
        let custom = self.custom().and_then(|custom| custom.kinds.get(&key(gvk)));
        let builtin = builtin::kind(gvk).filter(|_| self.custom().is_none_or(|c| c.keeps_builtin));
        custom.map(Shape::Custom).or(builtin.map(|kind| Shape::Builtin(Type::Object(kind.fields))))
    }

    pub(crate) fn field<'a>(&'a self, shape: Shape<'a>, name: &str) -> Option<Shape<'a>> {
        match shape {
            Shape::Builtin(Type::List(..)) => None,
            Shape::Builtin(Type::Object(fields)) => {
                fields.iter().find(|(known, _)| *known == name).map(|(_, it)| Shape::Builtin(*it))
            }
            Shape::Custom(node) => {
                let property = node.get("properties").and_then(|properties| properties.get(name));
                self.resolved(property.or_else(|| node.get("additionalProperties"))?)
            }
        }
    }

    pub(crate) fn items<'a>(&'a self, shape: Shape<'a>) -> Option<Shape<'a>> {
        match shape {
            Shape::Builtin(Type::List(_, fields)) => Some(Shape::Builtin(Type::Object(fields))),
            Shape::Custom(node) if text_of(node, "type") == "array" => {
                self.resolved(node.get("items")?)
            }
            _ => None,
        }
    }

    fn resolved<'a>(&'a self, mut node: &'a Node) -> Option<Shape<'a>> {
        const LONGEST_CHAIN: usize = 32;
        let custom = self.custom()?;
        for _ in 0..LONGEST_CHAIN {
            let name = match text_of(node, "$ref") {
                "" => return node.as_mapping().map(|_| Shape::Custom(node)),
                reference => reference.strip_prefix("#/definitions/")?,
            };
            let Some(definition) = custom.definitions.get(name) else {
                let fields = builtin::definition(name).filter(|_| custom.keeps_builtin)?;
                return Some(Shape::Builtin(Type::Object(fields)));
            };
            node = definition;
        }
        None
    }

    fn custom(&self) -> Option<&Custom> {
        self.chosen.get()?.as_ref()
    }
}

impl<'a> Shape<'a> {
    /// For a list that merges, the keys that identify its items. A list of scalars has none.
    pub(crate) fn merge_keys(self) -> Option<Vec<&'a str>> {
        match self {
            Self::Builtin(Type::Object(_)) => None,
            Self::Builtin(Type::List(keys, _)) => Some(keys.to_vec()),
            Self::Custom(node) => {
                text_of(node, "x-kubernetes-patch-strategy")
                    .split(',')
                    .find(|way| *way == "merge")?;
                Some(match node.get("x-kubernetes-list-map-keys") {
                    Some(keys) => keys.children().filter_map(Node::as_str).collect(),
                    None => Vec::from_iter(
                        node.get("x-kubernetes-patch-merge-key").and_then(Node::as_str),
                    ),
                })
            }
        }
    }
}

impl Custom {
    fn new(document: &Node, keeps_builtin: bool) -> Result<Self> {
        if document.as_mapping().is_none() && !document.is_null() {
            return Err(mismatch("an OpenAPI document", document));
        }
        let named = |gvk: &Node| ["group", "version", "kind"].map(|part| text_of(gvk, part).into());
        let definitions = document.get("definitions").cloned().unwrap_or_default();
        let mut kinds = HashMap::new();
        for definition in definitions.children() {
            let gvks = definition.get(GVK).and_then(Node::as_sequence).unwrap_or_default();
            kinds.extend(gvks.iter().map(|gvk| (named(gvk), definition.clone())));
        }
        let mut cluster_scoped = HashMap::new();
        let paths = document.get("paths").and_then(Node::as_mapping);
        for (path, operations) in paths.into_iter().flat_map(Mapping::iter) {
            if let Some(gvk) = operations.get("get").and_then(|get| get.get(GVK)) {
                *cluster_scoped.entry(named(gvk)).or_insert(true) &=
                    !path.contains("namespaces/{namespace}");
            }
        }
        Ok(Self { definitions, kinds, cluster_scoped, keeps_builtin })
    }
}

fn key(gvk: Gvk<'_>) -> [String; 3] {
    [gvk.group, gvk.version, gvk.kind].map(str::to_owned)
}
