//! JSON patches (RFC 6902), with kustomize's liberties: `replace` adds a key that is missing, and a
//! negative index counts from the end.

use caulk_base::{Diagnostic, did_you_mean};
use caulk_yaml::{Node, Scalar, Version};

use crate::Result;
use crate::context::Context;
use crate::resource::internal::remove_mark;
use crate::tree::{self, json};

pub(super) struct JsonPatch(Vec<Node>);

impl JsonPatch {
    pub(super) fn new(document: &Node) -> Result<Self> {
        let operations = document.as_sequence().filter(|list| !list.is_empty());
        let operations =
            operations.ok_or_else(|| tree::mismatch("a list of operations", document))?;
        if let Some(stray) = operations.iter().find(|it| it.as_mapping().is_none()) {
            return Err(tree::mismatch("an operation with `op` and `path`", stray));
        }
        let mut operations = operations.to_vec();
        operations.iter_mut().for_each(read_as_old_yaml);
        Ok(Self(operations))
    }

    pub(super) fn apply(&self, object: &mut Node, context: &mut Context) -> Result<()> {
        json::normalize(object, &mut context.warnings)?;
        for operation in &self.0 {
            perform(operation, object, context).map_err(|error| error.at(operation.span()))?;
        }
        if object.as_mapping().is_none() {
            return Err(tree::mismatch("an object after the patch", object));
        }
        Ok(())
    }
}

/// kustomize reads these patches as YAML 1.1, where `yes` is a boolean, but leaves dates alone.
fn read_as_old_yaml(node: &mut Node) {
    let span = node.span().cloned();
    match node.scalar(Version::V1_1) {
        Some(Scalar::Null) => *node = Node::null().with_span(span),
        Some(Scalar::Bool(truth)) => *node = Node::plain(truth.to_string()).with_span(span),
        Some(Scalar::Str(_)) => tree::make_string(node),
        Some(_) => {}
        None => {
            if let Some(items) = node.as_sequence_mut() {
                items.iter_mut().for_each(read_as_old_yaml);
            }
            if let Some(mapping) = node.as_mapping_mut() {
                mapping.iter_mut().for_each(|(_, value)| read_as_old_yaml(value));
            }
        }
    }
}

fn perform(operation: &Node, object: &mut Node, context: &mut Context) -> Result<()> {
    let pointer = |field: &str| {
        let text = operation.get(field).and_then(Node::as_str).map(Pointer);
        text.ok_or_else(|| Diagnostic::error(format!("this operation has no `{field}`")))
    };
    let name = tree::text_of(operation, "op");
    let path = pointer("path")?;
    let mut value = match name {
        "add" | "replace" | "test" => {
            let mut value = operation.get("value").cloned().unwrap_or_default();
            json::normalize(&mut value, &mut context.warnings)?;
            value
        }
        "remove" => return path.remove(object).map(drop),
        "move" => pointer("from")?.remove(object)?,
        "copy" => pointer("from")?.get(object)?,
        _ => {
            return Err(Diagnostic::error(format!("`{name}` is not an operation of a JSON patch"))
                .help(did_you_mean(name, ["add", "remove", "replace", "move", "copy", "test"])));
        }
    };
    remove_mark(&mut value);
    context.spend_on(&value, path.0.matches('/').count())?;
    match name {
        "replace" if path.0.is_empty() => *object = value,
        "replace" => path.put(object, value, false)?,
        "test" => {
            let found = if path.0.is_empty() { object.clone() } else { path.get(object)? };
            if json::to_json(&found, false) != json::to_json(&value, false) {
                return Err(Diagnostic::error(format!("`{}` has another value", path.0)));
            }
        }
        _ => path.put(object, value, true)?,
    }
    Ok(())
}

#[derive(Clone, Copy)]
struct Pointer<'a>(&'a str);

impl Pointer<'_> {
    /// A key that is missing reads as null.
    fn get(self, object: &mut Node) -> Result<Node> {
        let (parent, step) = self.parent(object)?;
        match parent.as_sequence() {
            Some(items) => Ok(items[self.index(&step, items.len())?].clone()),
            None => Ok(parent.get(&step).cloned().unwrap_or_default()),
        }
    }

    fn put(self, object: &mut Node, value: Node, insert: bool) -> Result<()> {
        let (parent, step) = self.parent(object)?;
        match parent.as_sequence_mut() {
            Some(items) if insert && step == "-" => items.push(value),
            Some(items) if insert => items.insert(self.index(&step, items.len() + 1)?, value),
            Some(items) => {
                let at = self.index(&step, items.len())?;
                items[at] = value;
            }
            None => _ = parent.insert(step, value),
        }
        Ok(())
    }

    fn remove(self, object: &mut Node) -> Result<Node> {
        let (parent, step) = self.parent(object)?;
        match parent.as_sequence_mut() {
            Some(items) => Ok(items.remove(self.index(&step, items.len())?)),
            None => parent.remove(&step).ok_or_else(|| self.missing(&step)),
        }
    }

    /// The collection that holds the place, and the last step.
    fn parent(self, object: &mut Node) -> Result<(&mut Node, String)> {
        let mut steps =
            self.0.split('/').skip(1).map(|it| it.replace("~1", "/").replace("~0", "~"));
        let Some(mut last) = steps.next() else {
            return Err(Diagnostic::error(format!("the path `{}` must start with `/`", self.0)));
        };
        let mut node = object;
        for next in steps {
            let step = std::mem::replace(&mut last, next);
            let at = node.as_sequence().map(|items| self.index(&step, items.len())).transpose()?;
            let child = match at {
                Some(at) => node.as_sequence_mut().and_then(|items| items.get_mut(at)),
                None => node.get_mut(&step),
            };
            node = child.filter(|it| it.text().is_none()).ok_or_else(|| self.missing(&step))?;
        }
        Ok((node, last))
    }

    fn index(self, step: &str, length: usize) -> Result<usize> {
        let counted = |at: isize| at.try_into().ok().or(length.checked_add_signed(at));
        let at = step.parse().ok().and_then(counted).filter(|&at| at < length);
        at.ok_or_else(|| {
            Diagnostic::error(format!("in `{}`, the list has no item `{step}`", self.0))
        })
    }

    fn missing(self, step: &str) -> Diagnostic {
        Diagnostic::error(format!("in `{}`, there is nothing at `{step}`", self.0))
            .help("add a mapping or a list before what goes in it; within a key, write `/` as `~1`")
    }
}
