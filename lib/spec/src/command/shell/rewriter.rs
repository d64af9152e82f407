//! The state of rewriting a line: the unread pieces, the text written so far, and its variables.

use std::ops::Range;

use caulk_base::Diagnostic;

use super::heredoc::Heredoc;
use super::pieces::{Meaning, Piece, Reference};
use super::{quote, split};
use crate::command::Remark;

const DEEPEST_NESTING: usize = 100;

pub(super) struct Rewriter<'a> {
    pub(super) rest: &'a [Piece],
    pub(super) written: String,
    /// Here-documents whose bodies start at the next line.
    pub(super) heredocs: Vec<Heredoc>,
    variables: Vec<Variable>,
    remarks: &'a mut Vec<Remark>,
    depth: usize,
}

struct Variable {
    key: String,
    text: String,
}

impl<'a> Rewriter<'a> {
    pub(super) fn new(pieces: &'a [Piece], remarks: &'a mut Vec<Remark>) -> Self {
        Self {
            rest: pieces,
            written: String::new(),
            heredocs: Vec::new(),
            variables: Vec::new(),
            remarks,
            depth: 0,
        }
    }

    pub(super) fn into_script(self) -> String {
        let assign = |(index, variable): (usize, &Variable)| {
            format!("_caulk_{index}={}; ", quote(&variable.text))
        };
        self.variables.iter().enumerate().map(assign).collect::<String>() + &self.written
    }

    pub(super) fn peek(&self, ahead: usize) -> Option<char> {
        self.rest.get(ahead)?.as_char()
    }

    pub(super) fn starts_with(&self, text: &str) -> bool {
        text.chars().enumerate().all(|(ahead, c)| self.peek(ahead) == Some(c))
    }

    pub(super) fn next(&mut self) -> Option<&'a Piece> {
        self.rest.split_off_first()
    }

    /// Copies `text` to the output if it comes next, and returns whether it did.
    pub(super) fn copy(&mut self, text: &str) -> bool {
        let found = self.starts_with(text);
        if found {
            self.rest = &self.rest[text.chars().count()..];
            self.written.push_str(text);
        }
        found
    }

    /// Copies the next character to the output if `wanted` accepts it.
    pub(super) fn copy_if(&mut self, wanted: impl Fn(char) -> bool) -> Option<char> {
        let c = self.peek(0).filter(|&c| wanted(c))?;
        self.next();
        self.written.push(c);
        Some(c)
    }

    /// Reads a construct that may contain others, and enforces the limit on nesting.
    pub(super) fn nested(
        &mut self,
        read: impl FnOnce(&mut Self) -> Result<(), Diagnostic>,
    ) -> Result<(), Diagnostic> {
        if self.depth == DEEPEST_NESTING {
            return Err(Diagnostic::error(format!(
                "a shell line nests more than {DEEPEST_NESTING} substitutions"
            ))
            .help("move the line into a script"));
        }
        self.depth += 1;
        read(self)?;
        self.depth -= 1;
        Ok(())
    }

    /// Declares a new variable that holds `text`, and returns an unquoted reference to it.
    pub(super) fn variable(&mut self, key: &str, text: String) -> String {
        self.variables.push(Variable { key: key.to_owned(), text });
        format!("${{_caulk_{}}}", self.variables.len() - 1)
    }

    /// Writes a reference's exact text, between the quotes that its place needs.
    pub(super) fn insert(&mut self, reference: &Reference, [open, close]: [&str; 2]) {
        let text = match &reference.meaning {
            Meaning::Value(value) => value.clone(),
            Meaning::Escaped => reference.as_written(),
            Meaning::Unknown => {
                self.remarks.push(Remark::Unknown(reference.key.clone()));
                reference.as_written()
            }
        };
        let variable = self.variable(&reference.key, text);
        self.written.extend([open, &variable, close]);
    }

    /// Writes a value as words, or as one word where the shell's grammar has room for just one.
    pub(super) fn insert_words(&mut self, key: &str, value: &str, as_one: bool) {
        let mut words = split::split(value);
        if split::drops_characters(value, &words) {
            self.remarks.push(Remark::Dropped(key.to_owned()));
        }
        if as_one {
            words = vec![words.join(" ")];
        }
        let uses: Vec<String> =
            words.into_iter().map(|word| format!("\"{}\"", self.variable(key, word))).collect();
        // An empty unquoted variable expands to no word, yet keeps `$(K) && x` well formed.
        let text = if uses.is_empty() { self.variable(key, String::new()) } else { uses.join(" ") };
        self.written.push_str(&text);
    }

    pub(super) fn variable_count(&self) -> usize {
        self.variables.len()
    }

    /// Refuses values that are not whole numbers. In arithmetic, bash evaluates a variable's text
    /// and would run any command in a subscript.
    pub(super) fn require_numbers(&self, variables: Range<usize>) -> Result<(), Diagnostic> {
        let is_number = |text: &str| {
            text.trim_start_matches(['-', '+']).bytes().all(|byte| byte.is_ascii_digit())
        };
        match self.variables[variables].iter().find(|variable| !is_number(&variable.text)) {
            None => Ok(()),
            Some(Variable { key, .. }) => Err(Diagnostic::error(format!(
                "$({key}) stands in shell arithmetic, but is not a whole number"
            ))
            .help(format!("give {key} a whole number, or use it outside the arithmetic"))),
        }
    }
}
