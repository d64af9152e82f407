//! Evaluates expressions.

use std::collections::BTreeMap;

use caulk_base::{Diagnostic, Span};
use caulk_template::{Map, Text, Value};

use super::convert::{list, text, truth};
use super::tree::{Expression, Form, Loop, Step};
use super::{Block, Evaluator, Result, functions, operators};

/// The file that an expression is in, and the variables of the loops around it.
#[derive(Clone)]
pub(super) struct Scope<'a> {
    file: usize,
    variables: Vec<(&'a str, Value)>,
}

impl Scope<'_> {
    pub(super) fn of(file: usize) -> Self {
        Self { file, variables: Vec::new() }
    }

    fn get(&self, name: &str) -> Option<&Value> {
        self.variables.iter().rfind(|(known, _)| *known == name).map(|(_, value)| value)
    }

    fn block(&self, name: &str) -> Option<Block> {
        match name {
            _ if self.get(name).is_some() => None,
            "hv" => Some(None),
            "local" => Some(Some(self.file)),
            _ => None,
        }
    }
}

impl Evaluator<'_> {
    pub(super) fn value<'e>(
        &mut self,
        expression: &'e Expression,
        scope: &Scope<'e>,
    ) -> Result<Value> {
        self.depth += 1;
        let value = self.limits.template_depth.check(self.depth).and_then(|()| {
            let value = self.form(&expression.form, scope)?;
            self.count_size(&value, 0).map(|()| value)
        });
        self.depth -= 1;
        value.map_err(
            |error| if error.labels.is_empty() { error.at(&expression.span) } else { error },
        )
    }

    fn all<'e>(&mut self, expressions: &'e [Expression], scope: &Scope<'e>) -> Result<Vec<Value>> {
        expressions.iter().map(|expression| self.value(expression, scope)).collect()
    }

    fn form<'e>(&mut self, form: &'e Form, scope: &Scope<'e>) -> Result<Value> {
        let joined = |pieces: &[Value]| pieces.iter().map(text).collect::<Result<String>>();
        match form {
            Form::Constant(value) => Ok(value.clone()),
            Form::Variable(name) => self.variable(name, scope),
            Form::Text(pieces) => joined(&self.all(pieces, scope)?).map(Value::from),
            Form::Joined(pieces) => joined(list(&self.value(pieces, scope)?)?).map(Value::from),
            Form::List(items) => Ok(Value::list(self.all(items, scope)?)),
            Form::Object(entries) => {
                let object = Map::default();
                for (key, value) in entries {
                    object
                        .insert(text(&self.value(key, scope)?)?.into(), self.value(value, scope)?);
                }
                Ok(object.into())
            }
            Form::Path(start, steps) => self.path(start, steps, scope),
            Form::Call { name, arguments, spreads } => {
                self.call(name.text(), arguments, *spreads, scope)
            }
            Form::Unary(operator, operand) => {
                operators::unary(operator, &self.value(operand, scope)?)
            }
            Form::Binary(left, operator, right) => match (self.value(left, scope)?, *operator) {
                (decided @ Value::Bool(false), "&&") | (decided @ Value::Bool(true), "||") => {
                    Ok(decided)
                }
                (left, _) => operators::binary(&left, operator, &self.value(right, scope)?),
            },
            Form::Choice { test, yes, no } => {
                let (taken, other) =
                    if truth(&self.value(test, scope)?)? { (yes, no) } else { (no, yes) };
                // HCL gives both branches one type: a number or a boolean becomes a string if the
                // other branch is one.
                match (self.value(taken, scope)?, self.value(other, scope)) {
                    (value @ (Value::Float(_) | Value::Bool(_)), Ok(Value::Text(_))) => {
                        Ok(text(&value)?.into())
                    }
                    (value, _) => Ok(value),
                }
            }
            Form::For(each) => self.each(each, scope),
        }
    }

    fn variable(&mut self, name: &Span, scope: &Scope<'_>) -> Result<Value> {
        let Some(block) = scope.block(name.text()) else {
            return scope.get(name.text()).cloned().ok_or_else(|| {
                Diagnostic::error(format!("unknown variable `{}`", name.text()))
                    .help(format!("write `hv.{0}` for a value, or `local.{0}`", name.text()))
            });
        };
        let names: Vec<String> = self.names(block).map(String::from).collect();
        let entry = |key: String| self.named(block, &key, name).map(|value| (key, value));
        Ok(Value::map(names.into_iter().map(entry).collect::<Result<Vec<_>>>()?))
    }

    fn path<'e>(
        &mut self,
        start: &'e Expression,
        steps: &'e [Step],
        scope: &Scope<'e>,
    ) -> Result<Value> {
        // `hv.name` evaluates only that value, since the other values may depend on this one.
        if let (Form::Variable(root), [Step::Item(key), rest @ ..]) = (&*start.form, steps)
            && let Some(block) = scope.block(root.text())
        {
            let name = text(&self.value(key, scope)?)?;
            let value = self.named(block, &name, &key.span)?;
            return self.steps(value, rest, scope);
        }
        let value = self.value(start, scope)?;
        self.steps(value, steps, scope)
    }

    fn steps<'e>(
        &mut self,
        mut value: Value,
        steps: &'e [Step],
        scope: &Scope<'e>,
    ) -> Result<Value> {
        for (position, step) in steps.iter().enumerate() {
            if let Step::Item(key) = step {
                value = operators::item(&value, &self.value(key, scope)?)?;
                continue;
            }
            let items = match value {
                Value::List(items) => items.to_vec(),
                Value::Nil => Vec::new(),
                alone => vec![alone],
            };
            let taken =
                items.into_iter().map(|item| self.steps(item, &steps[position + 1..], scope));
            return taken.collect::<Result<Vec<_>>>().map(Value::list);
        }
        Ok(value)
    }

    fn call<'e>(
        &mut self,
        name: &str,
        written: &'e [Expression],
        spreads: bool,
        scope: &Scope<'e>,
    ) -> Result<Value> {
        let mut attempts = written.iter().map(|argument| self.value(argument, scope));
        match name {
            "can" => return Ok(attempts.all(|attempt| attempt.is_ok()).into()),
            "try" => {
                let first = attempts.find_map(Result::ok);
                return first.ok_or_else(|| Diagnostic::error("every argument of `try` fails"));
            }
            _ => {}
        }
        let mut arguments = attempts.collect::<Result<Vec<_>>>()?;
        if let Some(last) = arguments.pop_if(|_| spreads) {
            arguments.extend_from_slice(list(&last)?);
        }
        functions::call(name, &arguments, self.limits).map_err(|error| error.context(name))
    }

    fn each<'e>(&mut self, each: &'e Loop, scope: &Scope<'e>) -> Result<Value> {
        let Loop { head, key, value, groups, test } = each;
        let turns: Vec<(Value, Value)> = match &self.value(&head.over, scope)? {
            Value::Map(map) => {
                map.entries().into_iter().map(|(key, item)| (key.into(), item)).collect()
            }
            other => {
                (0..).map(|at| f64::from(at).into()).zip(list(other)?.iter().cloned()).collect()
            }
        };
        let mut items = Vec::new();
        let mut by_key = BTreeMap::<Text, Vec<Value>>::new();
        for (position, item) in turns {
            let mut inner = scope.clone();
            inner.variables.extend(head.key.as_ref().map(|name| (name.text(), position)));
            inner.variables.push((head.item.text(), item));
            match (test, key) {
                (Some(test), _) if !truth(&self.value(test, &inner)?)? => {}
                (_, None) => items.push(self.value(value, &inner)?),
                (_, Some(key)) => {
                    let group = by_key.entry(text(&self.value(key, &inner)?)?.into()).or_default();
                    if !groups && !group.is_empty() {
                        return Err(Diagnostic::error("two items have the same key")
                            .help("put `...` after the value to gather them in a list"));
                    }
                    group.push(self.value(value, &inner)?);
                }
            }
        }
        let gathered = |mut group: Vec<Value>| {
            if *groups { Value::list(group) } else { group.pop().unwrap_or_default() }
        };
        let object = by_key.into_iter().map(|(key, group)| (key, gathered(group)));
        Ok(if key.is_some() { Value::Map(object.collect()) } else { Value::list(items) })
    }
}
