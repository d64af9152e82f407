//! Rewrites here-documents. A quoted one expands no variable, so it is turned into an unquoted one.

use std::mem;

use caulk_base::Diagnostic;

use super::commands::ends_word;
use super::pieces::Piece;
use super::quoting::Quoting;
use super::rewriter::Rewriter;

/// This replaces the user's delimiter, which may need quotes.
const DELIMITER: &str = "_CAULK_END_OF_DOCUMENT_";

pub(super) struct Heredoc {
    delimiter: String,
    is_quoted: bool,
    strips_tabs: bool,
}

impl Rewriter<'_> {
    /// Reads `<<WORD` or `<<-WORD`.
    pub(super) fn heredoc_header(&mut self) -> Result<(), Diagnostic> {
        self.copy("<<");
        let mut heredoc =
            Heredoc { delimiter: String::new(), is_quoted: false, strips_tabs: self.copy("-") };
        while self.copy(" ") || self.copy("\t") {}
        let mut open_quote = None;
        while open_quote.is_some() || !self.peek(0).is_some_and(|c| ends_word(c, None)) {
            match self.next() {
                None => break,
                Some(Piece::Reference(reference)) => {
                    return Err(Diagnostic::error(format!(
                        "{} cannot end a here-document",
                        reference.as_written()
                    ))
                    .help("use a plain word, such as EOF"));
                }
                Some(&Piece::Char(c)) if open_quote == Some(c) => open_quote = None,
                Some(&Piece::Char(c @ ('\'' | '"' | '\\'))) if open_quote.is_none() => {
                    heredoc.is_quoted = true;
                    open_quote = Some(c).filter(|&c| c != '\\');
                }
                Some(&Piece::Char(c)) => heredoc.delimiter.push(c),
            }
        }
        self.written.push_str(DELIMITER);
        self.heredocs.push(heredoc);
        Ok(())
    }

    /// Reads the bodies of the here-documents that the last line opened.
    pub(super) fn heredoc_bodies(&mut self) -> Result<(), Diagnostic> {
        for heredoc in mem::take(&mut self.heredocs) {
            let (body, after) = heredoc.split(self.rest);
            self.rest = body;
            while !self.rest.is_empty() {
                if heredoc.is_quoted { self.literal_piece() } else { self.part(Quoting::Double)? }
            }
            if !self.written.ends_with('\n') {
                self.written.push('\n');
            }
            self.written.extend([DELIMITER, "\n"]);
            self.rest = after;
        }
        Ok(())
    }

    fn literal_piece(&mut self) {
        match self.next() {
            Some(Piece::Reference(reference)) => self.insert(reference, ["", ""]),
            Some(&Piece::Char(c @ ('\\' | '$' | '`'))) => self.written.extend(['\\', c]),
            Some(&Piece::Char(c)) => self.written.push(c),
            None => {}
        }
    }
}

impl Heredoc {
    /// Splits `pieces` into the body and what follows the delimiter's line.
    fn split<'a>(&self, pieces: &'a [Piece]) -> (&'a [Piece], &'a [Piece]) {
        let mut start = 0;
        for line in pieces.split_inclusive(|piece| piece.as_char() == Some('\n')) {
            let text: Option<String> = line.iter().map(Piece::as_char).collect();
            let ends = |text: String| {
                text.trim_start_matches(|c| self.strips_tabs && c == '\t').trim_end_matches('\n')
                    == self.delimiter
            };
            if text.is_some_and(ends) {
                return (&pieces[..start], &pieces[start + line.len()..]);
            }
            start += line.len();
        }
        (pieces, &[])
    }
}
