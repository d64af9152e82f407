//! A place in a text, and the moves between its lines.

use memchr::{memchr, memchr3_iter};

use crate::ascii::has_odd_controls;
use crate::emit::is_printable;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    offset: usize,
    /// Where the line starts.
    line: usize,
    has_tabs: bool,
}

impl<'a> Cursor<'a> {
    /// At the first content of a text that has only printable characters, tabs and line feeds.
    pub(super) fn new(text: &'a str) -> Option<Self> {
        // Beyond ASCII, each character that is not printable starts with one of these bytes.
        let mut suspects = memchr3_iter(0xc2, 0xe2, 0xef, text.as_bytes());
        if has_odd_controls(text) || !suspects.all(|at| text[at..].starts_with(is_printable)) {
            return None;
        }
        let has_tabs = memchr(b'\t', text.as_bytes()).is_some();
        let mut cursor = Self { text, offset: 0, line: 0, has_tabs };
        cursor.skip_spaces();
        cursor.skip_empty_lines();
        Some(cursor)
    }

    /// Whether the whole text has any.
    pub(super) fn has_tabs(&self) -> bool {
        self.has_tabs
    }

    pub(super) fn offset(&self) -> usize {
        self.offset
    }

    pub(super) fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    pub(super) fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.offset..]
    }

    /// The column, unless a document ends here.
    pub(super) fn column(&self) -> Option<usize> {
        let column = self.column_of(self.offset);
        let is_end = match self.rest() {
            [b'-', b'-', b'-', ..] | [b'.', b'.', b'.', ..] => column == 0,
            rest => rest.is_empty(),
        };
        (!is_end).then_some(column)
    }

    /// The column of an offset on this line.
    pub(super) fn column_of(&self, offset: usize) -> usize {
        offset - self.line
    }

    /// Whether `mark` is next, with white space after it.
    pub(super) fn is_at_mark(&self, mark: u8) -> bool {
        matches!(*self.rest(), [first] | [first, b' ' | b'\n', ..] if first == mark)
    }

    pub(super) fn is_at_item(&self) -> bool {
        self.is_at_mark(b'-')
    }

    /// Moves over so many bytes of this line, and returns them.
    pub(super) fn advance(&mut self, length: usize) -> &'a str {
        self.offset += length;
        &self.text[self.offset - length..self.offset]
    }

    /// Moves over one ASCII character and the spaces after it.
    pub(super) fn skip_mark(&mut self) {
        self.offset += 1;
        self.skip_spaces();
    }

    pub(super) fn skip_spaces(&mut self) {
        self.skip_spaces_up_to(usize::MAX);
    }

    pub(super) fn skip_spaces_up_to(&mut self, most: usize) {
        // Most bytes of a deep schema are indentation, so it is counted eight at a time.
        let (words, _) = self.rest().as_chunks::<8>();
        let whole = 8 * words.iter().take_while(|&word| word == b"        ").count();
        let more = self.rest()[whole..].iter().take_while(|&&byte| byte == b' ').count();
        self.offset += most.min(whole + more);
    }

    pub(super) fn rest_of_line(&mut self) -> &'a str {
        self.advance(memchr(b'\n', self.rest()).unwrap_or(self.rest().len()))
    }

    /// Moves over a line feed, if one is next.
    pub(super) fn skip_break(&mut self) -> bool {
        let is_next = self.peek() == Some(b'\n');
        if is_next {
            self.offset += 1;
            self.line = self.offset;
        }
        is_next
    }

    /// Moves over line feeds and the spaces after them, and counts the line feeds.
    pub(super) fn skip_breaks(&mut self) -> usize {
        let mut breaks = 0;
        while self.skip_break() {
            self.skip_spaces();
            breaks += 1;
        }
        breaks
    }

    /// Moves to the line's end, if only spaces and a comment are before that.
    pub(super) fn skip_comment(&mut self) -> Option<()> {
        self.skip_spaces();
        match self.peek() {
            None | Some(b'\n') => {}
            Some(b'#') if self.text[..self.offset].ends_with(' ') => _ = self.rest_of_line(),
            Some(_) => return None,
        }
        Some(())
    }

    /// Moves to the next content, if this line has no more.
    pub(super) fn end_line(&mut self) -> Option<()> {
        self.skip_comment().map(|()| self.skip_empty_lines())
    }

    /// From a line's end or its indentation's, moves over all that is blank or a comment.
    pub(super) fn skip_empty_lines(&mut self) {
        self.skip_breaks();
        while self.peek() == Some(b'#') {
            self.rest_of_line();
            self.skip_breaks();
        }
    }

    /// Moves over a line of `---`, and returns where the dashes end.
    pub(super) fn start_document(&mut self) -> Option<usize> {
        (self.offset == self.line && self.rest().starts_with(b"---")).then(|| self.advance(3))?;
        let start = self.offset;
        self.end_line().and(Some(start))
    }
}
