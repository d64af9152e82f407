//! Pipelines, commands and calls.

use caulk_base::Span;

use super::{Frame, Maybe};
use crate::error::Result;
use crate::functions::Argument;
use crate::syntax::{Command, Operand, Pipeline, Term};
use crate::{Function, TemplateError, Value};

/// What a command hands to the function or method that it names.
#[derive(Default)]
pub(super) struct Inputs<'a> {
    written: &'a [Operand],
    /// The result of the command before the `|`, which becomes the last argument.
    piped: Option<Maybe>,
}

impl Inputs<'_> {
    pub(super) fn refuse(&self, receiver: &Span) -> Result<()> {
        if self.written.is_empty() && self.piped.is_none() {
            return Ok(());
        }
        Err(TemplateError::new("this is given arguments, but it is not a function")
            .help("put a function first, or `|` between the two")
            .at(receiver))
    }
}

impl<'a> Frame<'a, '_> {
    pub(super) fn pipeline(&mut self, pipeline: &'a Pipeline, dot: &Maybe) -> Result<Maybe> {
        let mut piped = None;
        for Command { head, arguments } in &pipeline.commands {
            let value = self.operand(head, Inputs { written: arguments, piped }, dot)?;
            piped = Some(value.filter(|value| !value.is_nil()));
        }
        let value = piped.flatten();
        for name in &pipeline.variables {
            if pipeline.assigns {
                *self.variable(name)? = value.clone();
            } else {
                self.variables.declare(name.text(), value.clone());
            }
        }
        Ok(value)
    }

    pub(super) fn variable(&mut self, name: &Span) -> Result<&mut Maybe> {
        self.variables.get(name.text()).ok_or_else(|| {
            TemplateError::new(format!("the variable `{}` is not declared here", name.text()))
                .help("declare it with `:=` first")
                .at(name)
        })
    }

    /// The inputs go to the last field, or to the term if it has no fields.
    fn operand(&mut self, operand: &'a Operand, inputs: Inputs<'a>, dot: &Maybe) -> Result<Maybe> {
        self.context.spend(1 + operand.fields.len())?;
        let Some((last, path)) = operand.fields.split_last() else {
            return self.term(operand, inputs, dot);
        };
        let mut receiver = self.term(operand, Inputs::default(), dot)?;
        for name in path {
            receiver = self.field(receiver, name, Inputs::default(), dot)?;
        }
        self.field(receiver, last, inputs, dot)
    }

    fn term(&mut self, operand: &'a Operand, inputs: Inputs<'a>, dot: &Maybe) -> Result<Maybe> {
        if !matches!(operand.term, Term::Function(..) | Term::Logic { .. }) {
            inputs.refuse(&operand.span)?;
        }
        match &operand.term {
            Term::Function(function, name) => self.call(function, name, None, inputs, dot),
            Term::Logic { stops_at } => self.logic(*stops_at, &operand.span, inputs, dot),
            Term::Dot => Ok(dot.clone()),
            Term::Constant(value) => Ok(Some(value.clone())),
            Term::Variable(name) => Ok(self.variable(name)?.clone()),
            Term::Group(pipeline) => self.nested(|frame| frame.pipeline(pipeline, dot)),
            Term::Nil => Err(TemplateError::new("`nil` can only be an argument").at(&operand.span)),
        }
    }

    fn argument(&mut self, operand: &'a Operand, dot: &Maybe) -> Result<Argument> {
        Ok(match &operand.term {
            Term::Nil => Argument::Absent,
            Term::Constant(value) => Argument::Constant(value.clone()),
            _ => self.operand(operand, Inputs::default(), dot)?.into(),
        })
    }

    pub(super) fn call(
        &mut self,
        function: &Function,
        name: &Span,
        receiver: Option<Value>,
        inputs: Inputs<'a>,
        dot: &Maybe,
    ) -> Result<Maybe> {
        let mut arguments = Vec::with_capacity(inputs.written.len() + 2);
        arguments.extend(receiver.map(Argument::Value));
        for operand in inputs.written {
            arguments.push(self.argument(operand, dot)?);
        }
        arguments.extend(inputs.piped.map(Argument::from));
        self.context.begin_call(name);
        let result = function.call(self.context, arguments);
        result.map(Some).map_err(|error| error.in_call(name.text(), name))
    }

    fn logic(
        &mut self,
        stops_at: bool,
        name: &Span,
        inputs: Inputs<'a>,
        dot: &Maybe,
    ) -> Result<Maybe> {
        let mut last = None;
        for operand in inputs.written {
            let value = self.argument(operand, dot)?.into_value();
            if value.is_true() == stops_at {
                return Ok(Some(value));
            }
            last = Some(Some(value));
        }
        let missing = || TemplateError::new("takes at least 1 argument").in_call(name.text(), name);
        inputs.piped.or(last).ok_or_else(missing)
    }
}
