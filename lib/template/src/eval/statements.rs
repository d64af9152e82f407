//! Output and control flow.

use caulk_base::{Piece, Span};

use super::{Frame, Maybe, run};
use crate::error::Result;
use crate::syntax::{Body, Branch, Pipeline, Statement};
use crate::{TemplateError, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Flow {
    Next,
    Break,
    Continue,
}

/// The index or key, and the item, of each turn of a `range`.
type Turns = Box<dyn Iterator<Item = (Value, Value)>>;

impl<'a> Frame<'a, '_> {
    pub(super) fn body(&mut self, body: &'a Body, dot: &Maybe) -> Result<Flow> {
        self.nested(|frame| {
            for statement in body {
                let flow = frame.statement(statement, dot)?;
                if flow != Flow::Next {
                    return Ok(flow);
                }
            }
            Ok(Flow::Next)
        })
    }

    fn statement(&mut self, statement: &'a Statement, dot: &Maybe) -> Result<Flow> {
        let (flow, span) = match statement {
            Statement::Break => return Ok(Flow::Break),
            Statement::Continue => return Ok(Flow::Continue),
            Statement::Text(text) => (self.write(text.text().as_bytes(), text, true), text),
            Statement::Action(pipeline) => (self.action(pipeline, dot), &pipeline.span),
            Statement::Choice { branches, sets_dot, otherwise } => {
                let flow = self.scoped(|frame| frame.choice(branches, *sets_dot, otherwise, dot));
                (flow, &branches[0].head.span)
            }
            Statement::Range { each, otherwise } => {
                (self.scoped(|frame| frame.range(each, otherwise, dot)), &each.head.span)
            }
            Statement::Template { name, data, span } => {
                (self.template(name, data.as_ref(), span, dot), span)
            }
        };
        flow.map_err(|error| error.at(span))
    }

    fn scoped(&mut self, inner: impl FnOnce(&mut Self) -> Result<Flow>) -> Result<Flow> {
        let entered = self.variables.enter();
        let flow = inner(self);
        self.variables.leave(entered);
        flow
    }

    fn write(&mut self, bytes: &[u8], origin: &Span, is_copy: bool) -> Result<Flow> {
        let start = self.output.bytes.len();
        self.context.allow_bytes(start + bytes.len())?;
        self.context.spend(1)?;
        self.context.spend_bytes(bytes.len())?;
        self.output.bytes.extend_from_slice(bytes);
        if let Some(pieces) = self.output.pieces.as_mut().filter(|_| !bytes.is_empty()) {
            pieces.push(Piece { start, origin: origin.clone(), is_copy });
        }
        Ok(Flow::Next)
    }

    fn action(&mut self, pipeline: &'a Pipeline, dot: &Maybe) -> Result<Flow> {
        match self.pipeline(pipeline, dot)? {
            _ if !pipeline.variables.is_empty() => Ok(Flow::Next),
            None => self.write(b"<no value>", &pipeline.span, false),
            Some(value) => {
                self.context.allow_walk(&value)?;
                self.write(&value.to_text(), &pipeline.span, false)
            }
        }
    }

    fn choice(
        &mut self,
        branches: &'a [Branch],
        sets_dot: bool,
        otherwise: &'a Body,
        dot: &Maybe,
    ) -> Result<Flow> {
        for Branch { head, body } in branches {
            let value = self.pipeline(head, dot)?;
            if value.as_ref().is_some_and(Value::is_true) {
                return self.body(body, if sets_dot { &value } else { dot });
            }
        }
        self.body(otherwise, dot)
    }

    fn range(&mut self, each: &'a Branch, otherwise: &'a Body, dot: &Maybe) -> Result<Flow> {
        let value = self.pipeline(&each.head, dot)?.unwrap_or_default();
        let mut turns = self.turns(value, each.head.variables.len())?.peekable();
        if turns.peek().is_none() {
            // As in Go, a `break` in the `else` part ends this range and not the one around it.
            let flow = self.body(otherwise, dot)?;
            return Ok(if flow == Flow::Break { Flow::Next } else { flow });
        }
        for (key, item) in turns {
            self.context.spend(1)?;
            for (name, value) in each.head.variables.iter().rev().zip([&item, &key]) {
                *self.variable(name)? = Some(value.clone());
            }
            if self.scoped(|frame| frame.body(&each.body, &Some(item)))? == Flow::Break {
                break;
            }
        }
        Ok(Flow::Next)
    }

    fn turns(&mut self, value: Value, variables: usize) -> Result<Turns> {
        Ok(match value {
            Value::Nil => Box::new(std::iter::empty()),
            Value::List(list) => {
                Box::new((0..list.len()).map(move |index| (index.into(), list[index].clone())))
            }
            Value::Map(map) => {
                self.context.allow_items(map.len())?;
                Box::new(map.entries().into_iter().map(|(key, item)| (key.into(), item)))
            }
            Value::Int(..) if variables > 1 => {
                return Err("a `range` over a number sets only one variable".into());
            }
            Value::Int(count, int_type) => {
                Box::new((0..count).map(move |index| (Value::Nil, Value::Int(index, int_type))))
            }
            other => {
                return Err(TemplateError::new(format!("cannot range over {}", other.describe()))
                    .help("give a list, a map or a whole number"));
            }
        })
    }

    fn template(
        &mut self,
        name: &str,
        data: Option<&'a Pipeline>,
        span: &Span,
        dot: &Maybe,
    ) -> Result<Flow> {
        self.context.spend(1)?;
        let body = self.context.template(name)?;
        let data = data.map(|data| self.pipeline(data, dot)).transpose()?.flatten();
        run(self.context, &body, data, self.output)
            .map_err(|error| error.at(span).called_from(span))?;
        Ok(Flow::Next)
    }
}
