//! Parses just enough of the shell's grammar to know where a word starts, ends and may be split.

use std::ops::Range;

use caulk_base::Diagnostic;
use caulk_base::shell::is_identifier;

use super::pieces::{Meaning, Piece, Reference};
use super::quoting::Quoting;
use super::rewriter::Rewriter;

#[derive(PartialEq)]
enum Open {
    Parenthesis,
    /// A `case` statement, whose patterns end in a `)` that has no matching `(`.
    Case,
}

/// What the words so far imply about the next one.
#[derive(Default)]
struct Position {
    open: Vec<Open>,
    after_command_name: bool,
    /// This is true after a redirection or `case`, where only one word may follow.
    wants_one_word: bool,
    /// This is true inside `[[ ]]`.
    in_test: bool,
    wants_number: bool,
    last_word_variables: Range<usize>,
}

impl Rewriter<'_> {
    /// Reads commands up to and including `end`, which closes a substitution.
    pub(super) fn commands(&mut self, end: Option<char>) -> Result<(), Diagnostic> {
        let mut position = Position::default();
        while !self.rest.is_empty() {
            if position.open.is_empty() && self.copy_if(|c| Some(c) == end).is_some() {
                break;
            } else if self.copy(" ") || self.copy("\t") || self.copy("\\\n") {
                continue;
            } else if self.starts_with("#") {
                self.skip_comment(end);
            } else if self.opens_arithmetic() {
                self.copy("(");
                self.arithmetic('(', ')')?;
            } else if self.starts_with("<<") && !self.starts_with("<<<") {
                self.heredoc_header()?;
            } else if ["<<<", ">&", "<&", ">|", "<", ">"]
                .iter()
                .any(|redirection| self.copy(redirection))
            {
                position.wants_one_word = true;
            } else if let Some(operator) = self.copy_if(|c| ends_word(c, end)) {
                position.after_operator(operator);
                if operator == '\n' {
                    self.heredoc_bodies()?;
                }
            } else {
                self.word(&mut position, end)?;
            }
        }
        Ok(())
    }

    fn skip_comment(&mut self, end: Option<char>) {
        let ends = |c: char| c == '\n' || (c == '`' && end == Some(c));
        while !self.rest.is_empty() && !self.peek(0).is_some_and(ends) {
            self.next();
        }
    }

    fn word(&mut self, position: &mut Position, end: Option<char>) -> Result<(), Diagnostic> {
        let is_over = |rest: &[Piece]| {
            rest.first().is_none_or(|next| next.as_char().is_some_and(|c| ends_word(c, end)))
        };
        let start = self.written.len();
        let first_variable = self.variable_count();
        match self.rest {
            [Piece::Reference(Reference { key, meaning: Meaning::Value(value) }), rest @ ..]
                if is_over(rest) =>
            {
                self.rest = rest;
                self.insert_words(key, value, position.wants_one_word || position.in_test);
            }
            _ => {
                while !is_over(self.rest) {
                    self.part(Quoting::None)?;
                    if self.written[start..].strip_suffix('[').is_some_and(is_identifier)
                        && self.assigns_element()
                    {
                        self.arithmetic('[', ']')?;
                    }
                }
            }
        }
        let variables = first_variable..self.variable_count();
        let word = &self.written[start..];
        let compares_numbers =
            position.in_test && ["-eq", "-ne", "-lt", "-le", "-gt", "-ge"].contains(&word);
        if compares_numbers {
            self.require_numbers(position.last_word_variables.clone())?;
        } else if position.wants_number {
            self.require_numbers(variables.clone())?;
        }
        position.wants_number = compares_numbers;
        position.last_word_variables = variables;
        position.after_word(word);
        Ok(())
    }

    /// Whether the subscript just opened is that of `name[…]=value` rather than part of a pattern.
    fn assigns_element(&self) -> bool {
        let close = self.lookahead().position(|c| c == Some(']'));
        close.is_some_and(|close| matches!(self.peek(close + 1), Some('=' | '+')))
    }
}

pub(super) fn ends_word(c: char, end: Option<char>) -> bool {
    " \t\n;&|<>()".contains(c) || Some(c) == end
}

impl Position {
    fn after_operator(&mut self, operator: char) {
        match operator {
            '(' => self.open.push(Open::Parenthesis),
            ')' => _ = self.open.pop_if(|open| *open == Open::Parenthesis),
            _ => {}
        }
        self.after_command_name = false;
        self.wants_one_word = false;
    }

    fn after_word(&mut self, word: &str) {
        const BEFORE_A_COMMAND: [&str; 10] =
            ["!", "{", "do", "elif", "else", "if", "then", "time", "until", "while"];
        let keyword = if self.after_command_name { "" } else { word };
        self.wants_one_word = keyword == "case";
        self.in_test = keyword == "[[" || (self.in_test && word != "]]");
        self.after_command_name = !BEFORE_A_COMMAND.contains(&keyword);
        match keyword {
            "case" => self.open.push(Open::Case),
            "esac" => _ = self.open.pop_if(|open| *open == Open::Case),
            _ => {}
        }
    }
}
