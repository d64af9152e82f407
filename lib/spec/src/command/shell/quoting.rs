//! Parses the quotes and substitutions inside one shell word.

use caulk_base::Diagnostic;

use super::pieces::Piece;
use super::rewriter::Rewriter;

/// Bounds the search for a closing bracket, which would otherwise be quadratic.
const LOOKAHEAD: usize = 1024;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Quoting {
    None,
    /// Inside `"…"`, a here-document or arithmetic, where nothing is split.
    Double,
    /// Inside `"${name:-…}"`, where double quotes nest and single ones are ordinary.
    Operand,
}

impl Quoting {
    fn wrapping(self) -> [&'static str; 2] {
        if self == Self::Double { ["", ""] } else { ["\"", "\""] }
    }
}

impl Rewriter<'_> {
    /// Reads one character, reference, quotation or substitution.
    pub(super) fn part(&mut self, quoting: Quoting) -> Result<(), Diagnostic> {
        match self.rest {
            [Piece::Char('\\'), Piece::Reference(reference), rest @ ..] => {
                self.rest = rest;
                self.insert_text(&reference.key, reference.as_written(), quoting);
            }
            // If it were copied as it is, this `$` would join the variable that follows it.
            [Piece::Char('$'), Piece::Reference(reference), ..] => {
                self.next();
                self.insert_text(&reference.key, "$".to_owned(), quoting);
            }
            [Piece::Reference(reference), rest @ ..] => {
                self.rest = rest;
                self.insert(reference, quoting.wrapping());
            }
            _ => match self.copy_if(|_| true) {
                Some('\\') => _ = self.copy_if(|_| true),
                Some('\'') if quoting == Quoting::None => self.single_quoted(false),
                Some('"') if quoting != Quoting::Double => {
                    self.nested(|this| this.parts_to("\"", Quoting::Double))?
                }
                Some('`') => self.nested(|this| this.commands(Some('`')))?,
                Some('$') => self.nested(|this| this.after_dollar(quoting))?,
                _ => {}
            },
        }
        Ok(())
    }

    fn insert_text(&mut self, key: &str, text: String, quoting: Quoting) {
        let [open, close] = quoting.wrapping();
        let variable = self.variable(key, text);
        self.written.extend([open, &variable, close]);
    }

    fn parts_to(&mut self, closer: &str, quoting: Quoting) -> Result<(), Diagnostic> {
        while !self.rest.is_empty() && !self.copy(closer) {
            self.part(quoting)?;
        }
        Ok(())
    }

    /// Reads the rest of `'…'`, or of bash's `$'…'`, in which a backslash escapes.
    fn single_quoted(&mut self, has_escapes: bool) {
        while let Some(piece) = self.next() {
            match piece {
                Piece::Reference(reference) => {
                    self.insert(reference, ["'\"", if has_escapes { "\"$'" } else { "\"'" }])
                }
                Piece::Char(c) => {
                    self.written.push(*c);
                    match c {
                        '\'' => return,
                        // Before a reference, a lone backslash would escape the quote written for it.
                        '\\' if has_escapes && self.peek(0).is_none() => self.written.push('\\'),
                        '\\' if has_escapes => _ = self.copy_if(|_| true),
                        _ => {}
                    }
                }
            }
        }
    }

    fn after_dollar(&mut self, quoting: Quoting) -> Result<(), Diagnostic> {
        if self.opens_arithmetic() {
            self.copy("(");
            return self.arithmetic('(', ')');
        }
        match self.copy_if(|c| "({[$".contains(c) || (c == '\'' && quoting == Quoting::None)) {
            Some('(') => self.commands(Some(')'))?,
            Some('{') => self.parameter(quoting)?,
            Some('[') => self.arithmetic('[', ']')?,
            Some('\'') => self.single_quoted(true),
            _ => {}
        }
        Ok(())
    }

    /// Reads the rest of `${…}`.
    fn parameter(&mut self, quoting: Quoting) -> Result<(), Diagnostic> {
        self.copy_if(|c| "#!@*".contains(c));
        while self.copy_if(|c| c.is_ascii_alphanumeric() || c == '_').is_some() {}
        if self.copy("[") {
            self.arithmetic('[', ']')?;
        }
        let takes_substring =
            self.starts_with(":") && !self.peek(1).is_some_and(|c| "-=?+".contains(c));
        let is_pattern = self.peek(0).is_some_and(|c| "#%/".contains(c));
        if takes_substring {
            self.arithmetic('{', '}')
        } else {
            self.parts_to(
                "}",
                if quoting == Quoting::None || is_pattern {
                    Quoting::None
                } else {
                    Quoting::Operand
                },
            )
        }
    }

    /// Whether `((` comes next and ends in `))`, which tells arithmetic from nested subshells.
    pub(super) fn opens_arithmetic(&self) -> bool {
        let mut depth = 0;
        let closes_inner = |c: Option<char>| {
            depth += i32::from(c == Some('(')) - i32::from(c == Some(')'));
            c == Some(')') && depth == 1
        };
        self.starts_with("((")
            && self
                .lookahead()
                .position(closes_inner)
                .is_none_or(|close| self.peek(close + 1) == Some(')'))
    }

    pub(super) fn lookahead(&self) -> impl Iterator<Item = Option<char>> {
        self.rest.iter().take(LOOKAHEAD).map(Piece::as_char)
    }

    /// Reads arithmetic up to the bracket that closes the one just read.
    pub(super) fn arithmetic(&mut self, open: char, close: char) -> Result<(), Diagnostic> {
        let mut depth = 1_usize;
        while depth > 0 && !self.rest.is_empty() {
            match self.copy_if(|c| c == open || c == close) {
                Some(bracket) => depth = if bracket == open { depth + 1 } else { depth - 1 },
                None => {
                    // The arguments of a command substitution are not evaluated as arithmetic.
                    let is_command = self.starts_with("`")
                        || (self.starts_with("$(") && !self.starts_with("$(("));
                    let first_variable = self.variable_count();
                    self.part(Quoting::Double)?;
                    if !is_command {
                        self.require_numbers(first_variable..self.variable_count())?;
                    }
                }
            }
        }
        Ok(())
    }
}
