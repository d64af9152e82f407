//! Parses quoted strings and heredocs, with their `${…}` and `%{…}`.

use super::Result;
use super::reader::Reader;
use super::tree::{Expression, Form, Loop};

/// The kind of string that is being read.
#[derive(Clone, Copy)]
enum Quoting {
    Quoted,
    /// It ends at this offset, and each of its lines loses so many leading spaces.
    Heredoc {
        end: usize,
        margin: usize,
    },
}

impl Reader<'_> {
    pub(super) fn quoted(&mut self) -> Result<Form> {
        self.position += 1;
        let mut pieces = self.pieces(Quoting::Quoted, false)?;
        if !self.raw().starts_with('"') {
            return Err(self.unexpected("the closing `\"`"));
        }
        self.position += 1;
        // A string that is a single `${…}` keeps the type of that expression.
        match pieces.pop() {
            Some(only) if pieces.is_empty() => Ok(*only.form),
            last => Ok(Form::Text(pieces.into_iter().chain(last).collect())),
        }
    }

    pub(super) fn heredoc(&mut self) -> Result<Form> {
        let is_indented = self.eat("<<-") || !self.eat("<<");
        let marker = self.name()?;
        let body = self.raw().strip_prefix('\n').ok_or_else(|| self.unexpected("a new line"))?;
        let lines = || body.split_inclusive('\n').take_while(|line| line.trim() != marker.text());
        let length: usize = lines().map(str::len).sum();
        if length == body.len() {
            return Err(self.unexpected(&format!("a later line of `{}`", marker.text())));
        }
        let margins =
            lines().filter(|line| is_indented && !line.trim().is_empty()).map(indentation);
        let margin = margins.min().unwrap_or(0);
        self.position += 1;
        let end = self.position + length;
        self.position += margin.min(indentation(self.raw())).min(length);
        let pieces = self.pieces(Quoting::Heredoc { end, margin }, false)?;
        if self.position != end {
            return Err(self.unexpected("the end of the heredoc"));
        }
        self.name().map(|_| Form::Text(pieces))
    }

    /// Reads up to the end of the string, or to a directive that closes another.
    fn pieces(&mut self, quoting: Quoting, mut strips: bool) -> Result<Vec<Expression>> {
        let mut pieces = Vec::new();
        loop {
            let start = self.position;
            let is_quoted = matches!(quoting, Quoting::Quoted);
            if strips && !is_quoted {
                // In a heredoc, `~` reaches no further than the end of its line.
                self.position += indentation(self.raw());
                self.position += usize::from(self.raw().starts_with('\n'));
            }
            let literal = self.literal(quoting)?;
            let text = if strips && is_quoted { literal.trim_start() } else { &literal };
            let opens = ["${", "%{"].into_iter().find(|mark| self.raw().starts_with(mark));
            let is_stripped = opens.is_some() && self.raw()[2..].starts_with('~');
            let text = match is_stripped {
                false => text,
                true if is_quoted || self.span_from(start).text().ends_with('\n') => {
                    text.trim_end()
                }
                true => text.trim_end_matches([' ', '\t']),
            };
            if !text.is_empty() {
                pieces.push(self.made(Form::Constant(text.into()), start));
            }
            let (start, Some(opens)) = (self.position, opens) else { return Ok(pieces) };
            self.position += opens.len() + usize::from(is_stripped);
            let piece = self.in_brackets(|reader| match opens {
                "${" => Ok(Some((reader.expression()?, reader.close()?))),
                _ => reader.directive(quoting, start),
            })?;
            let Some((piece, strips_next)) = piece else {
                self.position = start;
                return Ok(pieces);
            };
            pieces.push(piece);
            strips = strips_next;
        }
    }

    /// An `if` or a `for` with all of its body, and whether it strips the text after it.
    fn directive(&mut self, quoting: Quoting, start: usize) -> Result<Option<(Expression, bool)>> {
        let body = |reader: &mut Self| -> Result<Expression> {
            let strips = reader.close()?;
            let pieces = reader.pieces(quoting, strips)?;
            reader.expect("%{")?;
            reader.eat("~");
            Ok(reader.made(Form::Text(pieces), start))
        };
        let form = if self.eat_word("if") {
            let test = self.expression()?;
            let yes = body(self)?;
            let nothing = self.made(Form::Text(Vec::new()), start);
            let no = if self.eat_word("else") { body(self)? } else { nothing };
            self.expect("endif").map(|()| Form::Choice { test, yes, no })?
        } else if self.eat_word("for") {
            let head = self.head()?;
            let value = body(self)?;
            let each = Loop { head, key: None, value, groups: false, test: None };
            self.expect("endfor").map(|()| Form::Joined(self.made(Form::For(each), start)))?
        } else {
            return Ok(None);
        };
        let strips = self.close()?;
        Ok(Some((self.made(form, start), strips)))
    }

    /// Takes `}`, and says whether `~` stood before it.
    fn close(&mut self) -> Result<bool> {
        let strips = self.eat("~");
        self.expect("}").map(|()| strips)
    }

    fn literal(&mut self, quoting: Quoting) -> Result<String> {
        let mut text = String::new();
        while let Some(c) = self.raw().chars().next() {
            match (self.raw().as_bytes(), quoting) {
                (_, Quoting::Heredoc { end, .. }) if self.position >= end => break,
                ([b'$' | b'%', b'{', ..], _) | ([b'"' | b'\n', ..], Quoting::Quoted) => break,
                ([b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..], _) => {
                    text.extend([c, '{']);
                    self.position += 3;
                }
                ([b'\\', ..], Quoting::Quoted) => text.push(self.escape()?),
                ([b'\n', ..], Quoting::Heredoc { end, margin }) => {
                    text.push(c);
                    self.position += 1;
                    self.position = end.min(self.position + margin.min(indentation(self.raw())));
                }
                _ => {
                    text.push(c);
                    self.position += c.len_utf8();
                }
            }
        }
        Ok(text)
    }

    fn escape(&mut self) -> Result<char> {
        let rest = self.raw();
        let code = |end: usize| char::from_u32(u32::from_str_radix(rest.get(2..end)?, 16).ok()?);
        let (c, length) = match rest.as_bytes().get(1) {
            Some(b'n') => (Some('\n'), 2),
            Some(b'r') => (Some('\r'), 2),
            Some(b't') => (Some('\t'), 2),
            Some(&mark @ (b'"' | b'\\')) => (Some(mark.into()), 2),
            Some(b'u') => (code(6), 6),
            Some(b'U') => (code(10), 10),
            _ => (None, 0),
        };
        let c = c.ok_or_else(|| self.unexpected(r#"one of \n, \r, \t, \", \\ and \uXXXX"#))?;
        self.position += length;
        Ok(c)
    }
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches([' ', '\t']).len()
}
