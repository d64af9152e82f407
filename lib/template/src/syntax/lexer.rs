//! Splits a template into text and the words of its actions.

use std::ops::Range;
use std::sync::Arc;

use caulk_base::{Source, Span};

use crate::TemplateError;
use crate::error::Result;

const SPACES: [char; 4] = [' ', '\t', '\r', '\n'];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Open,
    Close,
    Word,
    Field,
    Variable,
    Number,
    Character,
    String,
    /// One of `.`, `|`, `,`, `(`, `)`, `=` and `:=`.
    Mark,
    End,
}

#[derive(Clone)]
pub(super) struct Token {
    pub(super) kind: Kind,
    pub(super) range: Range<usize>,
}

pub(super) fn tokens(source: &Arc<Source>) -> Result<Vec<Token>> {
    let mut lexer = Lexer { source, position: 0, tokens: Vec::new() };
    while lexer.text() {
        lexer.action()?;
    }
    lexer.take(Kind::End, 0);
    Ok(lexer.tokens)
}

struct Lexer<'a> {
    source: &'a Arc<Source>,
    position: usize,
    tokens: Vec<Token>,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.source.text()[self.position..]
    }

    fn take(&mut self, kind: Kind, length: usize) {
        self.tokens.push(Token { kind, range: self.position..self.position + length });
        self.position += length;
    }

    fn error(&self, start: usize, message: &str, help: &str) -> TemplateError {
        TemplateError::new(message).help(help).at(&Span::new(self.source, start..start + 1))
    }

    /// Takes the text up to the next action, and says whether there is one.
    fn text(&mut self) -> bool {
        let rest = self.rest();
        let (text, action) = rest.split_at(rest.find("{{").unwrap_or(rest.len()));
        let visible = if opens_trimming(action) { text.trim_end_matches(SPACES) } else { text };
        if !visible.is_empty() {
            self.take(Kind::Text, visible.len());
        }
        self.position += text.len() - visible.len();
        !action.is_empty()
    }

    fn action(&mut self) -> Result<()> {
        let start = self.position;
        let opening = if opens_trimming(self.rest()) { "{{- ".len() } else { "{{".len() };
        if self.rest()[opening..].starts_with("/*") {
            return self.comment(opening + "/*".len());
        }
        self.take(Kind::Open, opening);
        loop {
            let rest = self.rest();
            if let Some(skipped) = closing(rest) {
                let end = self.position + skipped;
                self.take(Kind::Close, "}}".len());
                self.position = end;
                return Ok(());
            }
            match rest.chars().next() {
                None => return Err(self.error(start, "this action never ends", "add `}}`")),
                Some(space) if SPACES.contains(&space) => self.position += 1,
                Some(first) => self.token(first)?,
            }
        }
    }

    fn comment(&mut self, opening: usize) -> Result<()> {
        let inside = &self.rest()[opening..];
        let after = inside.split_once("*/").map(|(_, after)| after);
        let Some((after, skipped)) = after.and_then(|after| Some((after, closing(after)?))) else {
            let help = "end it with `*/}}` or `*/ -}}`";
            return Err(self.error(self.position, "this comment is not closed", help));
        };
        self.position = self.source.text().len() - after.len() + skipped;
        Ok(())
    }

    fn token(&mut self, first: char) -> Result<()> {
        let rest = self.rest();
        let second = rest[first.len_utf8()..].chars().next().unwrap_or_default();
        match first {
            ':' if second == '=' => self.take(Kind::Mark, 2),
            '|' | ',' | '(' | ')' | '=' => self.take(Kind::Mark, 1),
            '"' | '`' => self.quoted(Kind::String, first)?,
            '\'' => self.quoted(Kind::Character, first)?,
            '+' | '-' | '0'..='9' => self.take(Kind::Number, number_length(rest)),
            '.' if second.is_ascii_digit() => self.take(Kind::Number, number_length(rest)),
            '.' if is_name(second) => self.name(Kind::Field, 1)?,
            '.' => self.name(Kind::Mark, 1)?,
            '$' => self.name(Kind::Variable, 1)?,
            _ if is_name(first) => self.name(Kind::Word, 0)?,
            _ => return Err(self.stray(first)),
        }
        Ok(())
    }

    fn name(&mut self, kind: Kind, sigil: usize) -> Result<()> {
        let after = self.rest()[sigil..].trim_start_matches(is_name);
        self.take(kind, self.rest().len() - after.len());
        match after.chars().next() {
            Some(next) if !" \t\r\n.,|:()".contains(next) && !after.starts_with("}}") => {
                Err(self.stray(next))
            }
            _ => Ok(()),
        }
    }

    fn quoted(&mut self, kind: Kind, quote: char) -> Result<()> {
        let raw = quote == '`';
        let mut escaped = false;
        for (offset, c) in self.rest().char_indices().skip(1) {
            if c == '\n' && !raw {
                break;
            }
            if c == quote && !escaped {
                self.take(kind, offset + 1);
                return Ok(());
            }
            escaped = c == '\\' && !escaped && !raw;
        }
        let help = "close it on its line; only backticks can span lines";
        Err(self.error(self.position, "this quote is not closed", help))
    }

    fn stray(&self, character: char) -> TemplateError {
        let help = match character {
            '-' => "for a key with a dash, write `index . \"a-key\"`; to trim, write ` -}}`",
            '}' => "end the action with `}}`",
            '=' => "put a space before `=`",
            '“' | '”' | '‘' | '’' => "use straight quotes",
            _ => "to print `{{` itself, write `{{ \"{{\" }}`",
        };
        self.error(self.position, &format!("unexpected {character:?} in an action"), help)
    }
}

fn is_name(c: char) -> bool {
    c == '_' || c.is_alphanumeric()
}

fn opens_trimming(text: &str) -> bool {
    text.strip_prefix("{{-").is_some_and(|rest| rest.starts_with(SPACES))
}

/// If an action ends here, the length of its closing mark and of the space that the mark trims.
fn closing(text: &str) -> Option<usize> {
    let trimmed =
        || Some(text.strip_prefix(SPACES)?.strip_prefix("-}}")?.trim_start_matches(SPACES));
    text.strip_prefix("}}").or_else(trimmed).map(|after| text.len() - after.len())
}

/// Takes all that could belong to a number. Whether it is one is decided when it is read.
fn number_length(text: &str) -> usize {
    let mut rest = text.char_indices().skip(1);
    let end = rest.find(|&(_, c)| !is_name(c) && !matches!(c, '.' | '+' | '-'));
    end.map_or(text.len(), |(offset, _)| offset)
}
