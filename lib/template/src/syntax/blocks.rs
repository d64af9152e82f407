//! Parses statements: text, actions, and the blocks that `end` closes.

use std::collections::HashMap;
use std::mem;
use std::sync::Arc;

use caulk_base::{Limit, Source, Span};

use super::lexer::{self, Kind};
use super::parser::Parser;
use super::{Body, Branch, Statement};
use crate::error::Result;
use crate::scope::Scope;
use crate::{Functions, TemplateError};

pub(crate) struct Parsed {
    pub(crate) body: Body,
    pub(crate) definitions: HashMap<String, Body>,
}

/// `depth` is the number of levels already in use by the templates that led here.
pub(crate) fn parse(
    source: &Arc<Source>,
    functions: &Functions,
    depth_limit: Limit,
    depth: usize,
) -> Result<Parsed> {
    let mut parser = Parser {
        source,
        functions,
        tokens: lexer::tokens(source)?,
        position: 0,
        variables: Scope::new(()),
        definitions: HashMap::new(),
        in_range: false,
        depth,
        depth_limit,
    };
    let mut body = parser.body()?;
    while parser.kind() != Kind::End {
        let keyword = parser.advance();
        if keyword.text() != "define" {
            return Err(misplaced(&keyword));
        }
        let name = parser.template_name()?;
        parser.close_action()?;
        parser.definition(name, &keyword)?;
        body.extend(parser.body()?);
    }
    Ok(Parsed { body, definitions: parser.definitions })
}

fn misplaced(keyword: &Span) -> TemplateError {
    let help = match keyword.text() {
        "define" => "move it out of the block that it is in",
        "break" | "continue" => "it belongs inside a `range`",
        "else" => "it belongs to an `if`, `with` or `range` that has no plain `else` yet",
        _ => "it closes no block: remove it, or open one before it",
    };
    TemplateError::new(format!("unexpected `{}`", keyword.text())).help(help).at(keyword)
}

impl Parser<'_> {
    /// Stops at the end of the text, or with `end`, `else` or `define` as the next token.
    fn body(&mut self) -> Result<Body> {
        let mut body = Vec::new();
        while self.kind() != Kind::End {
            if self.kind() == Kind::Text {
                body.push(Statement::Text(self.advance()));
                continue;
            }
            self.advance();
            if matches!(self.text(0), "end" | "else" | "define") {
                break;
            }
            body.push(self.nested(Self::statement)?);
        }
        Ok(body)
    }

    fn statement(&mut self) -> Result<Statement> {
        match self.text(0) {
            "if" | "with" => self.choice(),
            "range" => self.range(),
            "template" | "block" => self.template(),
            "break" => self.jump(Statement::Break),
            "continue" => self.jump(Statement::Continue),
            _ => Ok(Statement::Action(self.action(1)?)),
        }
    }

    fn choice(&mut self) -> Result<Statement> {
        let keyword = self.advance();
        let entered = self.variables.enter();
        let mut branches = vec![Branch { head: self.action(1)?, body: self.body()? }];
        while self.text(0) == "else" && self.text(1) == keyword.text() {
            self.position += 2;
            branches.push(Branch { head: self.action(1)?, body: self.body()? });
        }
        let otherwise = self.otherwise(&keyword)?;
        self.variables.leave(entered);
        Ok(Statement::Choice { branches, sets_dot: keyword.text() == "with", otherwise })
    }

    fn range(&mut self) -> Result<Statement> {
        let keyword = self.advance();
        let entered = self.variables.enter();
        let head = self.action(2)?;
        let was_in_range = mem::replace(&mut self.in_range, true);
        let body = self.body()?;
        self.in_range = was_in_range;
        let otherwise = self.otherwise(&keyword)?;
        self.variables.leave(entered);
        Ok(Statement::Range { each: Branch { head, body }, otherwise })
    }

    /// The `else` part, if there is one, and the `end` after it.
    fn otherwise(&mut self, opener: &Span) -> Result<Body> {
        let mut body = Vec::new();
        if self.eat("else") {
            self.close_action()?;
            body = self.body()?;
        }
        self.end(opener)?;
        Ok(body)
    }

    fn end(&mut self, opener: &Span) -> Result<()> {
        if self.kind() == Kind::End {
            let message = format!("this `{}` is never closed", opener.text());
            return Err(TemplateError::new(message).help("add `{{ end }}`").at(opener));
        }
        if self.eat("end") { self.close_action() } else { Err(misplaced(&self.span())) }
    }

    fn jump(&mut self, statement: Statement) -> Result<Statement> {
        let keyword = self.advance();
        self.close_action()?;
        if self.in_range { Ok(statement) } else { Err(misplaced(&keyword)) }
    }

    fn template(&mut self) -> Result<Statement> {
        let keyword = self.advance();
        let is_block = keyword.text() == "block";
        let name = self.template_name()?;
        let span = self.span_from(&keyword);
        let data = if is_block || self.kind() != Kind::Close {
            Some(self.action(1)?)
        } else {
            self.close_action()?;
            None
        };
        if is_block {
            self.definition(name.clone(), &keyword)?;
        }
        Ok(Statement::Template { name, data, span })
    }

    fn template_name(&mut self) -> Result<String> {
        if self.kind() != Kind::String {
            return Err(self.unexpected("the name of a template, in quotes"));
        }
        Ok(self.string()?.to_string())
    }

    /// A definition sees none of the variables or loops around it.
    fn definition(&mut self, name: String, keyword: &Span) -> Result<()> {
        let variables = mem::replace(&mut self.variables, Scope::new(()));
        let in_range = mem::take(&mut self.in_range);
        let body = self.body()?;
        self.end(keyword)?;
        (self.variables, self.in_range) = (variables, in_range);
        if self.definitions.get(&name).is_none_or(is_blank) {
            self.definitions.insert(name, body);
        } else if !is_blank(&body) {
            let message = format!("the template `{name}` is defined twice");
            return Err(TemplateError::new(message).help("rename or remove one").at(keyword));
        }
        Ok(())
    }
}

fn is_blank(body: &Body) -> bool {
    body.iter().all(|part| matches!(part, Statement::Text(text) if text.text().trim().is_empty()))
}
