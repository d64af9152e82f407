//! The fields that a replacement's target path reaches: perhaps many, through `*` and `[k=v]`.

use caulk_base::Diagnostic;
use caulk_yaml::{Node, Style};

use super::embedded;
use crate::Result;
use crate::context::Context;
use crate::model::Text;
use crate::select::pattern::Pattern;
use crate::tree::{self, path, path::Step};

type FieldVisitor<'a> = &'a mut dyn FnMut(&mut Node, &mut Context) -> Result<()>;

pub(super) struct TargetPath {
    pub(super) text: Text,
    pub(super) steps: Vec<String>,
    /// For each step of the form `[key=value]`, its value, which is a regular expression.
    patterns: Vec<Option<Result<Pattern>>>,
}

impl TargetPath {
    pub(super) fn new(text: &Text, context: &Context) -> Result<Self> {
        let steps = path::split_dotted(text);
        context.limits.nesting.check(steps.len()).map_err(|error| error.at(&text.span))?;
        let patterns = steps.iter().map(|step| match Step::of(step) {
            Ok(Step::Match(_, value)) => Some(Pattern::new(value, || value.to_owned())),
            _ => None,
        });
        Ok(Self { text: text.clone(), patterns: patterns.collect(), steps })
    }
}

pub(super) struct Search<'a> {
    pub(super) path: &'a TargetPath,
    /// What a missing field starts as, if missing fields are made.
    pub(super) blank: Option<Node>,
    pub(super) context: &'a mut Context,
}

impl Search<'_> {
    /// Visits each field, and fails if there is none.
    pub(super) fn visit(&mut self, object: &mut Node, visit: FieldVisitor<'_>) -> Result<()> {
        if self.visit_from(0, object, visit)? {
            return Ok(());
        }
        let error = Diagnostic::error(format!("there is no field at `{}`", self.path.text));
        Err(if self.blank.is_some() {
            error
        } else {
            error.help("add `options: {create: true}` to make it")
        })
    }

    /// Follows the steps from the one at `depth`, and tells whether any field was found.
    pub(super) fn visit_from(
        &mut self,
        depth: usize,
        node: &mut Node,
        visit: FieldVisitor<'_>,
    ) -> Result<bool> {
        let steps = &self.path.steps;
        let Some(text) = steps.get(depth) else { return visit(node, self.context).map(|()| true) };
        if node.text().is_some() {
            return self.visit_and_discard(depth, node);
        }
        let made = || Some(path::blank_before(&steps[depth + 1..], self.blank.clone()?));
        let step = Step::of(text)?;
        if matches!(step, Step::Key(_) | Step::Last) {
            let Some(entries) = node.as_mapping_mut() else {
                return Err(tree::mismatch("a mapping", node));
            };
            if let Some(field) = (!entries.contains_key(text)).then(made).flatten() {
                entries.insert(text, field);
            }
            return entries
                .get_mut(text)
                .map_or(Ok(false), |it| self.visit_from(depth + 1, it, visit));
        }
        let Some(items) = node.as_sequence_mut() else {
            return Err(tree::mismatch("a list", node));
        };
        if let Step::Index(at) = step {
            items.extend((at == items.len()).then(made).flatten());
            let missing =
                || Diagnostic::error(format!("the list has no item {at}, counting from 0"));
            return self.visit_from(depth + 1, items.get_mut(at).ok_or_else(missing)?, visit);
        }
        let mut found = false;
        for item in items.iter_mut() {
            found |= self.visit_item(depth, step, item, visit)?;
        }
        if let (false, Some(_), Step::Match(key, value)) = (found, &self.blank, step) {
            let mut item = path::item_matching(key, value);
            found = self.visit_item(depth, step, &mut item, visit)?;
            items.push(item);
        }
        Ok(found)
    }

    fn visit_item(
        &mut self,
        depth: usize,
        step: Step<'_>,
        item: &mut Node,
        visit: FieldVisitor<'_>,
    ) -> Result<bool> {
        if let (Step::Match(key, _), Some(pattern)) = (step, &self.path.patterns[depth]) {
            let pattern = pattern.as_ref().map_err(Clone::clone)?;
            let compared = if key.is_empty() { Some(&*item) } else { item.get(key) };
            if !compared.is_some_and(|it| pattern.occurs_in(&as_written(it))) {
                return Ok(false);
            }
            if key.is_empty() {
                return visit(item, self.context).map(|()| true);
            }
        }
        self.visit_from(depth + 1, item, visit)
    }

    /// Below a null, or in text that a `*` led to, kustomize finds fields but discards its changes
    /// to them.
    fn visit_and_discard(&mut self, depth: usize, scalar: &Node) -> Result<bool> {
        let TargetPath { text, steps, .. } = self.path;
        let mut copy = match embedded::parse(scalar, self.context) {
            _ if scalar.is_null() => path::blank_before(&steps[depth..], Node::null()),
            Some(inner) => inner,
            None => return Err(tree::mismatch("a mapping or a list", scalar)),
        };
        let found = self.visit_from(depth, &mut copy, &mut |_, _| Ok(()))?;
        let help = match scalar.is_null() {
            true => "write `{}` or `[]` there",
            false => {
                "within JSON or YAML text, keep the value's type, and reach the text without `*`"
            }
        };
        let warning = Diagnostic::warning(format!("nothing is written to `{text}`")).at(&text.span);
        let warning = warning.label(scalar.span(), "the path leads through this").help(help);
        self.context.warnings.extend(found.then_some(warning));
        Ok(found)
    }
}

/// A pattern is tried on a value with its quotes.
fn as_written(node: &Node) -> String {
    match (node.text(), node.style()) {
        (Some(text), Style::DoubleQuoted) => format!("\"{text}\""),
        (Some(text), Style::SingleQuoted) => format!("'{text}'"),
        (Some(text), _) => text.to_owned(),
        (None, _) => caulk_yaml::emit(node),
    }
}
