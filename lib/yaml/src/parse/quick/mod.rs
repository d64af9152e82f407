//! Reads the usual YAML of manifests in one pass, several times faster than the parser does.
//!
//! The parser alone says what YAML means and what is wrong with it. This reader gives up, with
//! `None`, at a fault and at anything unusual, such as an anchor or a tag. Where it does not, its
//! trees are the parser's down to each span, which `agreement` tests.

#[cfg(test)]
mod agreement;
mod cursor;
mod scalars;

use self::cursor::Cursor;
use self::scalars::Text;
use super::builder::{Builder, Properties};
use super::collection::Kind;
use crate::emit::LONGEST_KEY;
use crate::{Node, Style};

pub(super) fn read(text: &str, builder: Builder<'_>) -> Option<Vec<Node>> {
    let mut reader = Reader { cursor: Cursor::new(text)?, builder };
    reader.documents()?;
    Some(reader.builder.finish())
}

/// Each block node is read from its first character up to the first character of the next line
/// that has content. Its `margin` is the least indentation of its further lines.
struct Reader<'a> {
    cursor: Cursor<'a>,
    builder: Builder<'a>,
}

impl<'a> Reader<'a> {
    fn documents(&mut self) -> Option<()> {
        if self.cursor.column().is_some() {
            self.node(0)?;
        }
        while self.cursor.peek().is_some() {
            let start = self.cursor.start_document()?;
            match self.cursor.column() {
                Some(_) => self.node(0)?,
                None => self.omitted(start)?,
            }
        }
        Some(())
    }

    fn node(&mut self, margin: usize) -> Option<()> {
        if self.cursor.is_at_item() {
            return self.sequence(self.cursor.offset());
        }
        match self.key(false) {
            Some(key) => self.mapping(key),
            None if margin == 0 => None,
            None => self.value(margin),
        }
    }

    fn sequence(&mut self, start: usize) -> Option<()> {
        let column = self.cursor.column()?;
        self.begin(Kind::Sequence, Style::Block, start)?;
        while self.cursor.column() == Some(column) && self.cursor.is_at_item() {
            self.cursor.skip_mark();
            self.node(column + 1)?;
        }
        self.end_block(column)
    }

    fn mapping(&mut self, mut key: Text<'a>) -> Option<()> {
        let column = self.cursor.column_of(key.at.start);
        self.begin(Kind::Mapping, Style::Block, key.at.start)?;
        loop {
            self.scalar(key)?;
            self.entry_value(column)?;
            if self.cursor.column() != Some(column) {
                return self.end_block(column);
            }
            key = self.key(false)?;
        }
    }

    /// Reads up to the colon, or leaves the cursor where it was.
    fn key(&mut self, in_flow: bool) -> Option<Text<'a>> {
        let mut ahead = self.cursor;
        let key = scalars::on_one_line(&mut ahead, in_flow)?;
        (ahead.is_at_mark(b':') && key.at.len() <= LONGEST_KEY).then_some(())?;
        self.cursor = ahead;
        Some(key)
    }

    /// Starts at the colon after a key in `column`.
    fn entry_value(&mut self, column: usize) -> Option<()> {
        let colon = self.cursor.offset();
        self.cursor.skip_mark();
        if self.cursor.end_line().is_none() {
            return self.value(column + 1);
        }
        match self.cursor.column() {
            Some(next) if next > column => self.node(column + 1),
            // The parser starts a list that is level with its key after the first dash.
            Some(next) if next == column && self.cursor.is_at_item() => {
                let mut ahead = self.cursor;
                ahead.skip_mark();
                self.sequence(ahead.offset())
            }
            _ => self.omitted(colon),
        }
    }

    /// Anything but a block collection.
    fn value(&mut self, margin: usize) -> Option<()> {
        let text = match self.cursor.peek()? {
            b'[' | b'{' => return self.flow().and_then(|()| self.cursor.end_line()),
            b'|' | b'>' => scalars::block(&mut self.cursor, margin)?,
            b'"' | b'\'' => {
                let text = scalars::quoted(&mut self.cursor, margin)?;
                self.cursor.end_line().and(Some(text))?
            }
            _ => scalars::plain(&mut self.cursor, margin)?,
        };
        self.scalar(text)
    }

    /// A node in or with brackets, on one line.
    fn flow(&mut self) -> Option<()> {
        let (kind, closer) = match self.cursor.peek()? {
            b'[' => (Kind::Sequence, b']'),
            b'{' => (Kind::Mapping, b'}'),
            _ => {
                return scalars::on_one_line(&mut self.cursor, true).and_then(|it| self.scalar(it));
            }
        };
        self.begin(kind, Style::Flow, self.cursor.offset())?;
        self.cursor.skip_mark();
        while self.cursor.peek()? != closer {
            if closer == b'}' {
                let key = self.key(true)?;
                self.scalar(key)?;
                self.cursor.skip_mark();
            }
            self.flow()?;
            self.cursor.skip_spaces();
            match self.cursor.peek()? {
                b',' => self.cursor.skip_mark(),
                next => (next == closer).then_some(())?,
            }
        }
        self.cursor.advance(1);
        self.builder.end(self.cursor.offset()).ok()
    }

    fn begin(&mut self, kind: Kind, style: Style, start: usize) -> Option<()> {
        self.builder.begin(kind, style, Properties::default(), start..start).ok()
    }

    fn end_block(&mut self, column: usize) -> Option<()> {
        let is_left = self.cursor.column().is_none_or(|next| next <= column);
        self.builder.end(self.cursor.offset()).ok().filter(|()| is_left)
    }

    fn scalar(&mut self, Text { value, style, at }: Text<'_>) -> Option<()> {
        self.builder.scalar(&value, style, Properties::default(), at).ok()
    }

    fn omitted(&mut self, at: usize) -> Option<()> {
        self.scalar(Text { value: "".into(), style: Style::Omitted, at: at..at })
    }
}
