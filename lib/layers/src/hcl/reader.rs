//! A cursor over an HCL text, which reads its tokens.

use std::sync::Arc;

use caulk_base::{Diagnostic, Limit, Source, Span};

use super::Result;
use super::tree::{Expression, Form};

pub(super) struct Reader<'a> {
    source: &'a Arc<Source>,
    pub(super) position: usize,
    /// Whether a line's end ends the expression, as it does outside brackets.
    stops_at_lines: bool,
    depth: usize,
    nesting: Limit,
}

impl<'a> Reader<'a> {
    pub(super) fn new(source: &'a Arc<Source>, nesting: Limit) -> Self {
        Self { source, position: 0, stops_at_lines: false, depth: 0, nesting }
    }

    /// The remaining text, with its leading spaces and comments.
    pub(super) fn raw(&self) -> &'a str {
        &self.source.text()[self.position..]
    }

    /// Skips spaces and comments, and returns the remaining text.
    pub(super) fn rest(&mut self) -> &'a str {
        loop {
            let rest = self.raw();
            self.position += match rest.as_bytes() {
                [b'\n', ..] if !self.stops_at_lines => 1,
                [b' ' | b'\t' | b'\r', ..] => 1,
                [b'#', ..] | [b'/', b'/', ..] => rest.find('\n').unwrap_or(rest.len()),
                [b'/', b'*', ..] => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
                _ => return rest,
            };
        }
    }

    pub(super) fn is_at_end(&mut self) -> bool {
        self.rest().is_empty()
    }

    /// Where the next word starts.
    pub(super) fn start(&mut self) -> usize {
        self.rest();
        self.position
    }

    pub(super) fn eat(&mut self, mark: &str) -> bool {
        let found = self.rest().starts_with(mark);
        self.position += if found { mark.len() } else { 0 };
        found
    }

    pub(super) fn eat_word(&mut self, word: &str) -> bool {
        self.word() == word && self.eat(word)
    }

    pub(super) fn expect(&mut self, mark: &str) -> Result<()> {
        if self.eat(mark) { Ok(()) } else { Err(self.unexpected(&format!("`{mark}`"))) }
    }

    /// The name that comes next, or nothing.
    pub(super) fn word(&mut self) -> &'a str {
        let rest = self.rest();
        if !rest.starts_with(|c: char| c.is_alphabetic() || c == '_') {
            return "";
        }
        &rest
            [..rest.find(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).unwrap_or(rest.len())]
    }

    pub(super) fn name(&mut self) -> Result<Span> {
        let word = self.word();
        let start = self.position;
        if word.is_empty() {
            return Err(self.unexpected("a name"));
        }
        self.position += word.len();
        Ok(self.span_from(start))
    }

    pub(super) fn span_from(&self, start: usize) -> Span {
        Span::new(self.source, start..self.position)
    }

    pub(super) fn made(&self, form: Form, start: usize) -> Expression {
        Expression { form: Box::new(form), span: self.span_from(start) }
    }

    pub(super) fn unexpected(&self, expected: &str) -> Diagnostic {
        let place = Span::new(self.source, self.position..self.position + 1);
        Diagnostic::error(format!("invalid HCL: expected {expected}")).at(&place)
    }

    pub(super) fn on_one_line<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.nested(true, read)
    }

    pub(super) fn in_brackets<T>(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<T>,
    ) -> Result<T> {
        self.nested(false, read)
    }

    /// Counts one level of nesting against the limit, until the enclosing brackets or line end.
    pub(super) fn deepen(&mut self) -> Result<()> {
        self.depth += 1;
        self.nesting.check(self.depth).map_err(|over| over.at(&self.span_from(self.position)))
    }

    fn nested<T>(&mut self, stops: bool, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outer = (std::mem::replace(&mut self.stops_at_lines, stops), self.depth);
        let inner = self.deepen().and_then(|()| read(self));
        (self.stops_at_lines, self.depth) = outer;
        inner
    }
}
