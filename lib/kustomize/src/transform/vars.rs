//! `vars`: `$(NAME)` in certain fields stands for a field of another object.

use std::collections::{BTreeMap, HashMap, HashSet};

use caulk_base::Diagnostic;
use caulk_yaml::{Node, Scalar, Spanned, Version};

use crate::Result;
use crate::context::Context;
use crate::model::{FieldSpec, ObjectRef, Var};
use crate::resource::{Gvk, Id, Resources};
use crate::tree::{self, path, shared, walk::Make};

/// The vars of a kustomization and of all that it builds on.
#[derive(Default)]
pub(crate) struct Vars(BTreeMap<String, Spanned<Var>>);

impl Vars {
    /// Ties a var to its object, which it then follows through renames.
    pub(crate) fn declare(&mut self, var: &Spanned<Var>, resources: &mut Resources) -> Result<()> {
        let ObjectRef { api_version, group, version, kind, name, namespace } = &var.objref;
        let gvk = match api_version.split_once('/') {
            Some((group, version)) => Gvk { group, version, kind },
            None if api_version.is_empty() => Gvk { group, version, kind },
            None => Gvk { group, version: api_version, kind },
        };
        let is_meant = |id: Id<'_>| {
            id.gvk == gvk && id.name == name && (namespace.is_empty() || id.namespace == namespace)
        };
        let found = resources.ever_named(name).filter(|&at| resources[at].ids().any(is_meant));
        match found.collect::<Vec<_>>()[..] {
            [] => {}
            [at] => resources.edit(at, |resource| resource.vars.push(var.name.clone())),
            _ => {
                let message = format!("more than one {kind} has been named `{name}`");
                return Err(Diagnostic::error(message)
                    .at(&var.span)
                    .help("give the `namespace` in `objref`"));
            }
        }
        self.add(var.clone())
    }

    pub(crate) fn append(&mut self, others: Self) -> Result<()> {
        others.0.into_values().try_for_each(|var| self.add(var))
    }

    fn add(&mut self, var: Spanned<Var>) -> Result<()> {
        if let Some(first) = self.0.get(&var.name) {
            return Err(Diagnostic::error(format!("the var `{}` is declared twice", var.name))
                .label(&var.span, "the second time")
                .label(&first.span, "the first time")
                .help("a var is known to the whole build; use `replacements` in a shared base"));
        }
        self.0.insert(var.name.clone(), var);
        Ok(())
    }

    pub(crate) fn expand(
        &self,
        resources: &mut Resources,
        specs: &[FieldSpec],
        context: &mut Context,
    ) -> Result<()> {
        if self.0.is_empty() {
            return Ok(());
        }
        let mut expander =
            Expander { values: self.values(resources)?, used: HashSet::new(), context };
        for resource in resources.iter_mut() {
            resource.visit_all(specs, Make::Nothing, &mut |field| expander.field(field))?;
            resource.spread_shared();
        }
        let unused = self.0.values().filter(|var| !expander.used.contains(&var.name));
        expander.context.warnings.extend(unused.map(|var| {
            Diagnostic::warning(format!("the var `{}` is never used", var.name))
                .at(&var.span)
                .help("only the fields under `varReference` in `configurations` are searched")
        }));
        Ok(())
    }

    fn values(&self, resources: &Resources) -> Result<HashMap<String, Node>> {
        let mut owners = HashMap::new();
        for resource in resources.iter() {
            owners.extend(resource.vars.iter().map(|name| (name, resource)));
        }
        let value = |var: &Spanned<Var>| {
            let ObjectRef { kind, name, .. } = &var.objref;
            let owner = owners.get(&var.name).ok_or_else(|| {
                Diagnostic::error(format!("there is no {kind} `{name}` for the var `{}`", var.name))
                    .help("`objref` needs the object's `apiVersion`, `kind` and `name`")
            })?;
            let field = Some(var.fieldref.field_path.as_str()).filter(|path| !path.is_empty());
            let field = field.unwrap_or("metadata.name");
            let found = path::find(&owner.node, &steps(field))?.map(typed);
            found.ok_or_else(|| Diagnostic::error(format!("the {} has no `{field}`", owner.id())))
        };
        let values = self.0.iter().map(|(name, var)| match value(var) {
            Ok(value) => Ok((name.clone(), value)),
            Err(error) => Err(error.at(&var.span)),
        });
        values.collect()
    }
}

/// Here `ports[0]` may stand for `ports.0`.
fn steps(field_path: &str) -> Vec<String> {
    let indexed = |step: String| match step.strip_suffix(']').and_then(|it| it.rsplit_once('[')) {
        Some((key, index)) if index.parse::<usize>().is_ok() => vec![key.into(), index.into()],
        _ => vec![step],
    };
    path::split_dotted(field_path).into_iter().flat_map(indexed).collect()
}

fn typed(field: &Node) -> Node {
    let Some(text) = field.text() else { return field.clone() };
    match field.scalar(Version::V1_2).filter(|_| field.span().is_some()) {
        Some(Scalar::Bool(truth)) => Node::plain(truth.to_string()),
        Some(Scalar::Int(whole)) => Node::plain(text.parse().unwrap_or(whole).to_string()),
        Some(Scalar::Float(number)) => Node::plain(number.to_string()),
        _ => Node::string(text),
    }
}

struct Expander<'a> {
    values: HashMap<String, Node>,
    used: HashSet<String>,
    context: &'a mut Context,
}

impl Expander<'_> {
    fn field(&mut self, field: &mut Node) -> Result<()> {
        if let Some(items) = field.as_sequence_mut() {
            if let Some(stray) = items.iter().find(|item| !is_string(item)) {
                return Err(tree::mismatch("a string", stray).help("put it in quotes"));
            }
            return items.iter_mut().try_for_each(|item| self.scalar(item));
        }
        match field.as_mapping_mut() {
            Some(entries) => entries.iter_mut().try_for_each(|(_, value)| self.scalar(value)),
            None => self.scalar(field),
        }
    }

    fn scalar(&mut self, field: &mut Node) -> Result<()> {
        let Some(text) = field.text().filter(|_| is_string(field)) else { return Ok(()) };
        let whole = text.strip_prefix("$(").and_then(|rest| rest.strip_suffix(')'));
        let value = match whole.and_then(|name| self.value(name)) {
            Some(value) => value,
            None => Node::string(self.text(text)?),
        };
        shared::write(field, value.with_span(field.span().cloned()));
        Ok(())
    }

    /// `$$` is `$`, and an unknown name stays as it is written.
    fn text(&mut self, mut rest: &str) -> Result<String> {
        let mut out = String::new();
        while let Some((before, after)) = rest.split_once('$') {
            out.push_str(before);
            let Some((name, later)) = after.strip_prefix('(').and_then(|it| it.split_once(')'))
            else {
                out.push('$');
                rest = after.strip_prefix('$').unwrap_or(after);
                continue;
            };
            match self.value(name) {
                Some(value) => {
                    self.context.spend_on(&value, 0)?;
                    out.push_str(value.text().unwrap_or_default());
                }
                None => out.extend(["$(", name, ")"]),
            }
            rest = later;
        }
        Ok(out + rest)
    }

    fn value(&mut self, name: &str) -> Option<Node> {
        let value = self.values.get(name)?;
        self.used.insert(name.to_owned());
        value.text().map(|_| value.clone())
    }
}

/// A scalar that the build made counts as one, whatever its text.
fn is_string(node: &Node) -> bool {
    match node.scalar(Version::V1_2) {
        Some(Scalar::Str(_)) => node.as_timestamp().is_none(),
        Some(_) => node.span().is_none() && !node.is_null(),
        None => false,
    }
}
