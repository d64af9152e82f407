//! The parser's state, and its cursor over the tokens.

use std::collections::HashMap;
use std::sync::Arc;

use caulk_base::{Limit, Source, Span};

use super::Body;
use super::lexer::{Kind, Token};
use crate::error::Result;
use crate::scope::Scope;
use crate::{Functions, TemplateError};

pub(super) struct Parser<'a> {
    pub(super) source: &'a Arc<Source>,
    pub(super) functions: &'a Functions,
    /// The last is always `Kind::End`.
    pub(super) tokens: Vec<Token>,
    pub(super) position: usize,
    pub(super) variables: Scope<'a, ()>,
    pub(super) definitions: HashMap<String, Body>,
    pub(super) in_range: bool,
    pub(super) depth: usize,
    pub(super) depth_limit: Limit,
}

impl<'a> Parser<'a> {
    fn token(&self, ahead: usize) -> &Token {
        &self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    pub(super) fn kind(&self) -> Kind {
        self.token(0).kind
    }

    pub(super) fn text(&self, ahead: usize) -> &'a str {
        self.source.text().get(self.token(ahead).range.clone()).unwrap_or_default()
    }

    pub(super) fn span(&self) -> Span {
        Span::new(self.source, self.token(0).range.clone())
    }

    /// From the start of `first` to the end of the token that was taken last.
    pub(super) fn span_from(&self, first: &Span) -> Span {
        Span::new(self.source, first.range().start..self.tokens[self.position - 1].range.end)
    }

    /// Whether the next token follows the one before it without a space.
    pub(super) fn is_attached(&self) -> bool {
        self.tokens[self.position - 1].range.end == self.token(0).range.start
    }

    pub(super) fn advance(&mut self) -> Span {
        let span = self.span();
        self.position += 1;
        span
    }

    /// Takes the next token of an action if it is this word or mark.
    pub(super) fn eat(&mut self, text: &str) -> bool {
        let found = self.text(0) == text;
        self.position += usize::from(found);
        found
    }

    pub(super) fn close_action(&mut self) -> Result<()> {
        if self.kind() != Kind::Close {
            return Err(self.unexpected("`}}`"));
        }
        self.position += 1;
        Ok(())
    }

    pub(super) fn unexpected(&self, expected: &str) -> TemplateError {
        let found = match self.kind() {
            Kind::Close => "the end of the action".to_owned(),
            Kind::String => "a string".to_owned(),
            _ => format!("`{}`", self.text(0)),
        };
        TemplateError::new(format!("expected {expected}, found {found}")).at(&self.span())
    }

    /// Runs `inner` one level further down.
    pub(super) fn nested<T>(&mut self, inner: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        self.depth_limit.check(self.depth).map_err(|over| over.at(&self.span()))?;
        let parsed = inner(self);
        self.depth -= 1;
        parsed
    }
}
