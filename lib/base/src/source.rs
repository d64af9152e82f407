//! Text files that users write, and places in them.

use std::fmt;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use memchr::memchr;

use crate::{Code, Diagnostic, Limit, input};

/// A named text with LF line ends and no byte order mark.
#[derive(PartialEq, Eq)]
pub struct Source {
    name: String,
    text: String,
    /// Where each part of the text came from. It is empty for a text that a user wrote.
    pieces: Vec<Piece>,
}

/// Where a stretch of a derived text came from. It runs up to the start of the next piece.
#[derive(Clone, PartialEq, Eq)]
pub struct Piece {
    pub start: usize,
    pub origin: Span,
    /// Whether the piece is a copy of the origin's text, and not something generated from it.
    pub is_copy: bool,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Self::derived(name, text, Vec::new())
    }

    /// A text that was cut or rendered from others. Places in it are reported as places in those.
    pub fn derived(
        name: impl Into<String>,
        text: impl Into<String>,
        pieces: Vec<Piece>,
    ) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), pieces })
    }

    /// Reads and decodes a file of at most `limit` bytes.
    pub fn read(path: &Path, limit: Limit) -> Result<Arc<Self>, Diagnostic> {
        let name = path.display().to_string();
        let file = input::open(path).map_err(|error| unreadable(&name, &error))?;
        Self::from_reader(name, file, limit)
    }

    /// Reads and decodes a stream of at most `limit` bytes.
    pub fn from_reader(
        name: String,
        reader: impl Read,
        limit: Limit,
    ) -> Result<Arc<Self>, Diagnostic> {
        let mut bytes = Vec::new();
        let mut bounded = reader.take((limit.value as u64).saturating_add(1));
        bounded.read_to_end(&mut bytes).map_err(|error| unreadable(&name, &error))?;
        limit.check(bytes.len()).map_err(|error| error.context(&name))?;
        Self::decode(name, &bytes)
    }

    /// Decodes UTF-8, or the UTF-16 that a byte order mark announces, and turns CRLF into LF.
    pub fn decode(name: impl Into<String>, bytes: &[u8]) -> Result<Arc<Self>, Diagnostic> {
        let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
        let (text, malformed) = encoding.decode_without_bom_handling(&bytes[mark..]);
        // Searching for one byte first is many times faster than searching for the string.
        let has_returns = memchr(b'\r', text.as_bytes()).is_some();
        let text = if has_returns { text.replace("\r\n", "\n") } else { text.into_owned() };
        let source = Self::new(name, text);
        let replaced = malformed.then(|| source.text.find(char::REPLACEMENT_CHARACTER)).flatten();
        match memchr(0, source.text.as_bytes()).into_iter().chain(replaced).min() {
            None => Ok(source),
            Some(offset) => {
                Err(Diagnostic::error(format!("{} is not {} text", source.name, encoding.name()))
                    .at(&Span::new(&source, offset..offset))
                    .help("save the file as UTF-8"))
            }
        }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn text(&self) -> &str {
        &self.text
    }
}

fn unreadable(name: &str, error: &std::io::Error) -> Diagnostic {
    Diagnostic::coded(Code::FileAccess, format!("cannot read {name}: {error}"))
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The text is omitted, since it may hold passwords.
        write!(f, "Source({})", self.name)
    }
}

/// A range of bytes in a [`Source`]. It displays as `file:line:column`.
#[derive(Clone, PartialEq, Eq)]
pub struct Span {
    source: Arc<Source>,
    range: Range<usize>,
}

impl Span {
    /// A range that runs past the text or splits a character is adjusted to fit.
    #[inline]
    pub fn new(source: &Arc<Source>, range: Range<usize>) -> Self {
        let end = source.text.floor_char_boundary(range.end);
        let start = source.text.floor_char_boundary(range.start.min(end));
        Self { source: Arc::clone(source), range: start..end }
    }

    pub fn source(&self) -> &Arc<Source> {
        &self.source
    }

    pub fn range(&self) -> Range<usize> {
        self.range.clone()
    }

    /// The text as it was typed.
    pub fn text(&self) -> &str {
        &self.source.text[self.range()]
    }

    /// The place in the user's own file that it comes from.
    #[must_use]
    pub fn origin(&self) -> Self {
        let pieces = &self.source.pieces;
        let after = pieces.partition_point(|piece| piece.start <= self.range.start);
        let Some(Piece { start, origin, is_copy }) = pieces[..after].last() else {
            return self.clone();
        };
        let moved = |offset: usize| (origin.range.start + offset - start).min(origin.range.end);
        let range = moved(self.range.start)..moved(self.range.end);
        if *is_copy { Self::new(&origin.source, range).origin() } else { origin.origin() }
    }

    /// The line in the user's own file, counted from 1.
    pub fn line(&self) -> usize {
        self.origin().before().bytes().filter(|&byte| byte == b'\n').count() + 1
    }

    /// The column in characters, counted from 1.
    pub fn column(&self) -> usize {
        self.origin().before().chars().rev().take_while(|&c| c != '\n').count() + 1
    }

    fn before(&self) -> &str {
        &self.source.text[..self.range.start]
    }
}

impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}", self.origin().source.name, self.line(), self.column())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Limits;

    #[test]
    fn marks_and_line_ends_do_not_change_the_text() {
        let utf16 = |to_bytes: fn(u16) -> [u8; 2]| -> Vec<u8> {
            "\u{feff}a: é\r\n".encode_utf16().flat_map(to_bytes).collect()
        };
        for bytes in ["\u{feff}a: é\r\n".into(), utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]
        {
            assert_eq!(Source::decode("f", &bytes).unwrap().text(), "a: é\n");
        }
    }

    #[test]
    fn another_encoding_is_refused_at_its_line() {
        let error = Source::decode("f", b"a: 1\nb: caf\xe9\n").unwrap_err();
        assert_eq!(error.to_string(), "f:2:7: f is not UTF-8 text (save the file as UTF-8)");
    }

    #[test]
    fn an_endless_stream_is_refused_by_the_name_of_the_limit() {
        let limit = Limit { value: 10, ..Limits::default().file_bytes };
        let error = Source::from_reader("f".into(), std::io::repeat(b'a'), limit).unwrap_err();
        assert!(error.to_string().contains("CAULK_MAX_FILE_BYTES"), "{error}");
    }
}
