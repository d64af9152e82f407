//! An object on its way through a build, with what is remembered about it.

mod id;
pub(crate) mod internal;
mod list;
mod origin;
pub(crate) mod read;

use std::rc::Rc;

use caulk_base::{Diagnostic, Span};
use caulk_yaml::{Mapping, Node};

pub(crate) use self::id::{Gvk, Id, NO_NAMESPACE, or_default};
pub(crate) use self::internal::{MARK, Switch};
pub(crate) use self::list::Resources;
pub(crate) use self::origin::Origin;
use crate::model::FieldSpec;
use crate::schema::Schema;
use crate::tree::shared::Shared;
use crate::tree::walk::{self, FieldVisitor, Make};
use crate::{Result, tree};

#[derive(Clone)]
pub(crate) struct Resource {
    /// Null once a patch has deleted the object.
    pub(crate) node: Node,
    pub(crate) history: History,
    /// The vars that take their values from this object.
    pub(crate) vars: Vec<String>,
    pub(crate) shared: Shared,
    schema: Rc<Schema>,
}

#[derive(Clone, Default)]
pub(crate) struct History {
    /// Its identity before each step that could have changed it, the oldest first.
    former: Vec<FormerId>,
    pub(crate) prefixes: Vec<Rc<str>>,
    pub(crate) suffixes: Vec<Rc<str>>,
    pub(crate) origin: Option<Rc<Origin>>,
    pub(crate) transformers: Vec<Rc<Origin>>,
}

#[derive(Clone)]
struct FormerId {
    kind: Box<str>,
    name: Box<str>,
    namespace: Box<str>,
}

impl Resource {
    pub(crate) fn new(node: Node, schema: &Rc<Schema>) -> Self {
        let (history, vars, shared) = Default::default();
        let resource = Self { node, history, vars, shared, schema: Rc::clone(schema) };
        schema.note(resource.gvk());
        resource
    }

    pub(crate) fn is_deleted(&self) -> bool {
        tree::is_empty(&self.node)
    }

    pub(crate) fn kind(&self) -> &str {
        tree::text_of(&self.node, "kind")
    }

    pub(crate) fn api_version(&self) -> &str {
        tree::text_of(&self.node, "apiVersion")
    }

    pub(crate) fn gvk(&self) -> Gvk<'_> {
        Gvk::new(self.api_version(), self.kind())
    }

    pub(crate) fn name(&self) -> &str {
        self.metadata("name").and_then(Node::as_str).unwrap_or_default()
    }

    /// The namespace as it is written, which may be empty.
    pub(crate) fn namespace(&self) -> &str {
        self.metadata("namespace").and_then(Node::as_str).unwrap_or_default()
    }

    #[inline]
    pub(crate) fn metadata(&self, field: &str) -> Option<&Node> {
        self.node.get("metadata")?.get(field)
    }

    pub(crate) fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata("annotations")?.get(key).map(|value| value.text().unwrap_or_default())
    }

    /// Where the object starts in its file.
    pub(crate) fn span(&self) -> Option<&Span> {
        self.node.get("kind").and_then(Node::span).or(self.node.span())
    }

    pub(crate) fn id(&self) -> Id<'_> {
        let gvk = self.gvk();
        let scoped = self.schema.is_cluster_scoped(gvk);
        let namespace = if scoped { NO_NAMESPACE } else { or_default(self.namespace()) };
        Id { gvk, name: self.name(), namespace }
    }

    pub(crate) fn former_ids(&self) -> impl Iterator<Item = Id<'_>> {
        let gvk = self.gvk();
        self.history.former.iter().map(move |FormerId { kind, name, namespace }| Id {
            gvk: Gvk { kind, ..gvk },
            name,
            namespace,
        })
    }

    /// Every identity that it has had, the present one last.
    pub(crate) fn ids(&self) -> impl Iterator<Item = Id<'_>> {
        self.former_ids().chain([self.id()])
    }

    pub(crate) fn original_id(&self) -> Id<'_> {
        self.former_ids().next().unwrap_or_else(|| self.id())
    }

    /// Notes the present identity, so that references and patches still find the object by it.
    pub(crate) fn remember_id(&mut self) {
        let Id { gvk, name, namespace } = self.id();
        let former =
            FormerId { kind: gvk.kind.into(), name: name.into(), namespace: namespace.into() };
        self.record().former.push(former);
    }

    /// Returns the object's history, for adding to it.
    pub(crate) fn record(&mut self) -> &mut History {
        if !self.has_history() {
            self.annotate(MARK, "kept");
        }
        &mut self.history
    }

    /// Notes where it came from, in a build that reports origins.
    pub(crate) fn with_origin(mut self, origin: Option<Rc<Origin>>) -> Self {
        if origin.is_some() {
            self.record().origin = origin;
        }
        self
    }

    pub(crate) fn has_history(&self) -> bool {
        self.annotation(MARK).is_some()
    }

    /// Call this after any change that could have written to the annotations, or replaced them.
    pub(crate) fn check_history(&mut self) {
        if !self.has_history() {
            self.history = History::default();
        }
        self.read_history();
    }

    /// Call this after any change that could have written to a label or an annotation.
    pub(crate) fn spread_shared(&mut self) {
        self.shared.spread(&mut self.node);
    }

    /// Changes the labels or the annotations. They all become strings, and go if none is left.
    pub(crate) fn edit_strings(&mut self, field: &str, edit: impl FnOnce(&mut Mapping)) {
        let Some(metadata) = self.node.get_mut("metadata").and_then(Node::as_mapping_mut) else {
            return;
        };
        if let Some(entries) = metadata.get_mut(field).and_then(Node::as_mapping_mut) {
            entries.iter_mut().for_each(|(_, value)| tree::make_string(value));
            edit(entries);
            if entries.is_empty() {
                metadata.remove(field);
            }
            return;
        }
        let mut entries = Mapping::default();
        edit(&mut entries);
        if entries.is_empty() {
            metadata.remove(field);
        } else {
            metadata.insert(field, entries.into());
        }
    }

    /// Sets the name or the namespace. An empty namespace is removed.
    pub(crate) fn set_metadata(&mut self, field: &str, text: &str) -> Result<()> {
        if self.node.get("metadata").is_none() {
            self.node.insert("metadata", tree::empty_mapping());
        }
        match self.node.get_mut("metadata") {
            Some(metadata) if text.is_empty() => _ = metadata.remove(field),
            Some(metadata) => tree::assign_key(metadata, field, Node::plain(text))?,
            None => {}
        }
        Ok(())
    }

    /// Calls `visit` on each field that `spec` names, if it is a spec for this kind of object.
    pub(crate) fn visit(
        &mut self,
        spec: &FieldSpec,
        make: Make,
        visit: FieldVisitor<'_>,
    ) -> Result<()> {
        self.visit_all(std::slice::from_ref(spec), make, visit)
    }

    pub(crate) fn visit_all(
        &mut self,
        specs: &[FieldSpec],
        make: Make,
        visit: FieldVisitor<'_>,
    ) -> Result<()> {
        let gvk = self.gvk();
        let mut fitting =
            specs.iter().filter(|spec| spec.gvk().selects(gvk)).collect::<Vec<_>>().into_iter();
        let visited = fitting.try_for_each(|spec| walk::fields(&mut self.node, spec, make, visit));
        visited.map_err(|error| self.name_in_error(error))
    }

    /// Takes the object out, and leaves only what identifies it.
    pub(crate) fn take_content(&mut self) -> Node {
        let identity = ["apiVersion", "kind", "metadata"].into_iter();
        let identity =
            Node::mapping(identity.filter_map(|key| Some((key, self.node.get(key)?.clone()))));
        std::mem::replace(&mut self.node, identity)
    }

    /// Names the object in an error that is about it.
    pub(crate) fn name_in_error(&self, error: Diagnostic) -> Diagnostic {
        error.context(self.id())
    }
}
