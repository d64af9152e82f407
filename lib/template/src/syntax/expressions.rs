//! Parses what stands inside an action: pipelines, commands and operands.

use caulk_base::{Span, closest, did_you_mean};

use super::lexer::Kind;
use super::parser::Parser;
use super::{Command, Operand, Pipeline, Term, literal};
use crate::error::Result;
use crate::{Functions, TemplateError, Text, Value};

impl Parser<'_> {
    /// A pipeline and the `}}` after it.
    pub(super) fn action(&mut self, most_variables: usize) -> Result<Pipeline> {
        let pipeline = self.pipeline(most_variables)?;
        self.close_action()?;
        Ok(pipeline)
    }

    fn pipeline(&mut self, most_variables: usize) -> Result<Pipeline> {
        let start = self.span();
        let (variables, assigns) = self.variables_to_set(most_variables)?;
        let mut commands = vec![self.command()?];
        // Go lets a pipeline end in `|`.
        while self.eat("|") && !self.ends_pipeline() {
            let command = self.command()?;
            let Operand { term, fields, span } = &command.head;
            if fields.is_empty() && matches!(term, Term::Dot | Term::Nil | Term::Constant(_)) {
                return Err(TemplateError::new("expected a function after `|`").at(span));
            }
            commands.push(command);
        }
        Ok(Pipeline { variables, assigns, commands, span: self.span_from(&start) })
    }

    /// The `$a :=`, `$a =` or `$a, $b :=` that may open a pipeline, and whether it is `=`.
    fn variables_to_set(&mut self, most: usize) -> Result<(Vec<Span>, bool)> {
        let mut variables = Vec::new();
        while self.kind() == Kind::Variable && matches!(self.text(1), "," | "=" | ":=") {
            if variables.len() == most {
                let help = "`range` sets at most two, and anything else one";
                return Err(TemplateError::new("too many variables").help(help).at(&self.span()));
            }
            self.variables.declare(self.text(0), ());
            variables.push(self.advance());
            if !self.eat(",") {
                return Ok((variables, self.advance().text() == "="));
            }
        }
        if variables.is_empty() {
            Ok((variables, false))
        } else {
            Err(self.unexpected("a second variable and `:=`"))
        }
    }

    fn ends_pipeline(&self) -> bool {
        self.kind() == Kind::Close || self.text(0) == ")"
    }

    fn command(&mut self) -> Result<Command> {
        let head = self.operand()?;
        let mut arguments = Vec::new();
        while !self.ends_pipeline() && self.text(0) != "|" {
            if self.is_attached() {
                return Err(self.unexpected("a space").help("arguments are set apart by spaces"));
            }
            arguments.push(self.operand()?);
        }
        Ok(Command { head, arguments })
    }

    fn operand(&mut self) -> Result<Operand> {
        let start = self.span();
        let mut fields = Vec::new();
        let term = if self.kind() == Kind::Field {
            fields.push(self.field());
            Term::Dot
        } else {
            self.term()?
        };
        let has_no_fields =
            fields.is_empty() && matches!(term, Term::Dot | Term::Nil | Term::Constant(_));
        while !has_no_fields && self.kind() == Kind::Field && self.is_attached() {
            fields.push(self.field());
        }
        Ok(Operand { term, fields, span: self.span_from(&start) })
    }

    fn field(&mut self) -> Span {
        let range = self.advance().range();
        Span::new(self.source, range.start + 1..range.end)
    }

    fn term(&mut self) -> Result<Term> {
        let term = match (self.kind(), self.text(0)) {
            (Kind::String, _) => return Ok(Term::Constant(self.string()?.into())),
            (Kind::Mark, "(") => return self.nested(Self::group),
            (Kind::Mark, ".") => Term::Dot,
            (Kind::Word, "nil") => Term::Nil,
            (Kind::Word, word @ ("true" | "false")) => Term::Constant(Value::Bool(word == "true")),
            (Kind::Word, word @ ("and" | "or")) => Term::Logic { stops_at: word == "or" },
            (Kind::Word, name) => self.function(name)?,
            (Kind::Variable, name) => self.variable(name)?,
            (Kind::Number, text) => {
                self.constant(literal::number(text), "a number that fits 64 bits")?
            }
            (Kind::Character, text) => self
                .constant(literal::character(text), "one character")
                .map_err(|error| error.help("put a string in double quotes"))?,
            _ => return Err(self.unexpected("a value")),
        };
        self.advance();
        Ok(term)
    }

    fn constant(&self, value: Option<Value>, expected: &str) -> Result<Term> {
        value.map(Term::Constant).ok_or_else(|| self.unexpected(expected))
    }

    pub(super) fn string(&mut self) -> Result<Text> {
        let span = self.advance();
        literal::string(span.text()).map(Text::from).ok_or_else(|| {
            TemplateError::new("this string has an invalid escape")
                .help("double the backslash, or put the string in backticks")
                .at(&span)
        })
    }

    fn group(&mut self) -> Result<Term> {
        self.advance();
        let pipeline = self.pipeline(1)?;
        if self.eat(")") {
            Ok(Term::Group(Box::new(pipeline)))
        } else {
            Err(self.unexpected("`)`"))
        }
    }

    fn function(&self, name: &str) -> Result<Term> {
        if let Some(function) = self.functions.get(name) {
            return Ok(Term::Function(function.clone(), self.span()));
        }
        let standard = Functions::standard();
        let help = match closest(name, self.functions.names().chain(standard.names())) {
            Some(nearest) => format!("did you mean `{nearest}`, or the value `.{name}`?"),
            None => format!("for a value, write `.{name}`"),
        };
        Err(TemplateError::new(format!("unknown function `{name}`")).help(help).at(&self.span()))
    }

    fn variable(&mut self, name: &str) -> Result<Term> {
        if self.variables.get(name).is_some() {
            return Ok(Term::Variable(self.span()));
        }
        Err(TemplateError::new(format!("the variable `{name}` is not declared here"))
            .help(did_you_mean(name, self.variables.names()))
            .at(&self.span()))
    }
}
