//! Reads the keys and values of a text that is roughly YAML or JSON. Unlike a parser it refuses
//! nothing, so it also reads templates, and whatever a ConfigMap holds.

use std::collections::HashMap;
use std::ops::Range;

/// No image's name is longer than this, with its registry, tag and digest.
pub(super) const LONGEST_NAME: usize = 512;

/// An entry's place in [`Outline::entries`].
pub(super) type Id = usize;

pub(super) struct Outline<'a> {
    pub(super) text: &'a str,
    /// A parent comes before its children.
    pub(super) entries: Vec<Entry<'a>>,
    children: HashMap<(Id, &'a str), Id>,
}

/// A document, a key of a mapping, or an item of a list.
pub(super) struct Entry<'a> {
    pub(super) parent: Option<Id>,
    /// Only an entry of a mapping has a key. For others it is empty.
    pub(super) key: &'a str,
    pub(super) value: Option<Scalar>,
}

#[derive(Clone)]
pub(super) struct Scalar {
    /// The span leaves out the quotes, and the white space at both ends.
    pub(super) span: Range<usize>,
    pub(super) is_double_quoted: bool,
}

impl<'a> Outline<'a> {
    pub(super) fn read(text: &'a str) -> Self {
        let outline = Self { text, entries: Vec::new(), children: HashMap::new() };
        let at = text.len() - text.trim_start_matches('\u{feff}').len();
        let mut reader =
            Reader { outline, text, at, document: 0, open: Vec::new(), anchors: HashMap::new() };
        reader.add(None, "");
        while reader.at < text.len() {
            reader.line();
        }
        reader.outline
    }

    pub(super) fn child(&self, parent: Id, key: &str) -> Option<Id> {
        self.children.get(&(parent, key)).copied()
    }

    pub(super) fn sibling(&self, id: Id, key: &str) -> Option<Id> {
        self.child(self.entries[id].parent?, key)
    }

    /// The key of the entry that is `levels` above `id`.
    pub(super) fn key_above(&self, id: Id, levels: usize) -> &'a str {
        let above = (0..levels).try_fold(id, |id, _| self.entries[id].parent);
        above.map_or("", |id| self.entries[id].key)
    }

    /// The span of an entry's value, unless it is empty or too long to be part of a name.
    pub(super) fn short_span(&self, id: Id) -> Option<Range<usize>> {
        let span = self.entries[id].value.as_ref()?.span.clone();
        let is_null = matches!(&self.text[span.clone()], "" | "null" | "~");
        (!is_null && span.len() <= LONGEST_NAME).then_some(span)
    }

    pub(super) fn short_value(&self, id: Id) -> Option<&'a str> {
        self.short_span(id).map(|span| &self.text[span])
    }
}

struct Reader<'a> {
    outline: Outline<'a>,
    text: &'a str,
    at: usize,
    document: Id,
    /// The entries that later lines may belong to, each with its column.
    open: Vec<(usize, Id)>,
    anchors: HashMap<&'a str, Scalar>,
}

impl<'a> Reader<'a> {
    /// Reads a line, and the later lines that its value takes.
    fn line(&mut self) {
        let start = self.at;
        if self.rest().starts_with("---") {
            self.open.clear();
            self.document = self.add(None, "");
            self.take(|c| c == '-');
        }
        self.take(is_blank);
        let mut owner = None;
        while is_item(self.rest()) {
            owner = Some(self.open_entry(self.at - start, ""));
            self.at += 1;
            self.take(is_blank);
        }
        let column = self.at - start;
        if let Some(key) = self.key() {
            owner = Some(self.open_entry(column, key));
        }
        let says_nothing = self.rest().starts_with(['#', '\n']) || self.rest().starts_with("{{");
        match owner {
            Some(owner) => self.value(owner),
            None if says_nothing => {}
            None => {
                let owner = self.awaiting_value(column);
                self.value(owner);
            }
        }
        self.take(|c| c != '\n');
        self.at = self.text.len().min(self.at + 1);
    }

    /// Adds an entry below the last one that is indented less. A list may be indented as its key.
    fn open_entry(&mut self, column: usize, key: &'a str) -> (usize, Id) {
        let entries = &self.outline.entries;
        let is_over = |(other, id): &mut (usize, Id)| {
            *other > column || *other == column && (!key.is_empty() || entries[*id].key.is_empty())
        };
        while self.open.pop_if(is_over).is_some() {}
        let parent = self.open.last().map_or(self.document, |(_, id)| *id);
        let opened = (column, self.add(Some(parent), key));
        self.open.push(opened);
        opened
    }

    /// The entry that a line with only a value belongs to.
    fn awaiting_value(&mut self, column: usize) -> (usize, Id) {
        let entries = &self.outline.entries;
        let awaits = |(other, id): &(usize, Id)| {
            *other < column && id + 1 == entries.len() && entries[*id].value.is_none()
        };
        self.open.last().copied().filter(awaits).unwrap_or_else(|| self.open_entry(column, ""))
    }

    /// Takes a key that is one word, and its colon.
    fn key(&mut self) -> Option<&'a str> {
        let rest = self.rest();
        let is_quoted = rest.starts_with(['"', '\'']);
        let word = &rest[usize::from(is_quoted)..];
        let end = word.find(|c: char| c.is_whitespace() || "\"',[]{}#".contains(c));
        let (word, after) = word.split_at(end.unwrap_or(word.len()));
        let (key, after) = match word.strip_suffix(':') {
            _ if is_quoted => {
                (word, after.strip_prefix(['"', '\''])?.trim_start_matches(' ').strip_prefix(':')?)
            }
            Some(key) => (key, after),
            None => (word, after.trim_start_matches(' ').strip_prefix(": ")?),
        };
        (!key.is_empty()).then(|| {
            self.at = self.text.len() - after.len();
            key
        })
    }

    fn value(&mut self, (column, id): (usize, Id)) {
        let anchor = self.properties();
        let rest = self.rest();
        if opens_collection(rest) {
            self.collection(column, id);
        } else if rest.starts_with(['|', '>']) {
            self.take(|c| c != '\n');
            let start = self.at;
            while self.continues(column) {
                self.at += 1;
                self.take(|c| c != '\n');
            }
            let lines = &self.text[start..self.at];
            // The first line keeps its indentation, which the lines after it are measured by.
            let is_one_line = !lines.trim().contains('\n');
            let mut scalar = self.trimmed(start..self.at, false);
            scalar.span.start = if is_one_line { scalar.span.start } else { start };
            self.set(id, anchor, scalar);
        } else if !rest.is_empty() && !rest.starts_with(['#', '\n']) {
            let scalar = self.scalar(column, false);
            self.set(id, anchor, scalar);
        }
    }

    /// Reads a collection in brackets. One that is never closed ends where a block goes on.
    fn collection(&mut self, column: usize, owner: Id) {
        let has_key = !self.outline.entries[owner].key.is_empty();
        let mut open = Vec::new();
        let mut pending = Some(owner);
        while let Some(next) = self.rest().chars().next() {
            let parent = open.last().copied();
            match next {
                '\n' => {
                    let line = self.rest()[1..].trim_start_matches(is_blank);
                    let is_outdented = has_key && !self.continues(column);
                    let is_block = is_item(line) || line.starts_with("---") || is_outdented;
                    if is_block && !line.starts_with([']', '}']) {
                        return;
                    }
                    self.at += 1;
                }
                ' ' | '\t' | '\r' => self.at += 1,
                '#' => _ = self.take(|c| c != '\n'),
                ',' | ']' | '}' => {
                    self.at += 1;
                    pending = None;
                    if next != ',' && open.pop().is_some() && open.is_empty() {
                        return;
                    }
                }
                _ if opens_collection(self.rest()) => {
                    self.at += 1;
                    open.push(pending.take().unwrap_or_else(|| self.add(parent, "")));
                }
                _ => pending = self.member(column, parent, pending),
            }
        }
    }

    /// Reads a key or a value inside brackets, and gives the entry that now awaits a value.
    fn member(&mut self, column: usize, parent: Option<Id>, pending: Option<Id>) -> Option<Id> {
        if let Some(key) = self.key() {
            return Some(self.add(parent, key));
        }
        let anchor = self.properties();
        if opens_collection(self.rest()) {
            return pending;
        }
        let scalar = self.scalar(column, true);
        let id = pending.unwrap_or_else(|| self.add(parent, ""));
        self.set(id, anchor, scalar);
        None
    }

    /// Takes the anchor and the tag before a value, and gives the anchor.
    fn properties(&mut self) -> Option<&'a str> {
        let mut anchor = None;
        self.take(is_blank);
        while self.rest().starts_with(['&', '!']) {
            anchor = self.take(|c| !c.is_whitespace()).strip_prefix('&').or(anchor);
            self.take(is_blank);
        }
        anchor
    }

    fn scalar(&mut self, column: usize, is_in_brackets: bool) -> Scalar {
        if let Some(quote) = self.rest().chars().next().filter(|c| "\"'".contains(*c)) {
            return self.quoted(quote, column);
        }
        let start = self.at;
        // The braces of `${NAME}` and `{{ .Name }}` close no mapping.
        let (mut braces, mut previous) = (0_usize, '\0');
        self.take(|c| {
            let closes = is_in_brackets && braces == 0 && ",]}".contains(c);
            let ends = closes || c == '\n' || c == '#' && is_blank(previous);
            braces = (braces + usize::from(c == '{')).saturating_sub(usize::from(c == '}'));
            previous = c;
            !ends
        });
        let scalar = self.trimmed(start..self.at, false);
        let alias = self.text[scalar.span.clone()].strip_prefix('*');
        alias.and_then(|name| self.anchors.get(name)).cloned().unwrap_or(scalar)
    }

    /// Reads a string in quotes. One that is never closed ends with the lines indented below it.
    fn quoted(&mut self, quote: char, column: usize) -> Scalar {
        self.at += 1;
        let start = self.at;
        loop {
            self.take(|c| c != quote && c != '\n' && (c != '\\' || quote == '\''));
            self.at += match self.rest().as_bytes() {
                [b'\\', b'\\' | b'"', ..] | [b'\'', b'\'', ..] => 2,
                [b'\\', ..] => 1,
                _ if self.continues(column) => 1,
                _ => break,
            };
        }
        let scalar = self.trimmed(start..self.at, quote == '"');
        self.at += usize::from(self.rest().starts_with(quote));
        scalar
    }

    /// Whether a line ends here, and the next is blank or indented beyond `column`.
    fn continues(&self, column: usize) -> bool {
        self.rest().strip_prefix('\n').is_some_and(|line| {
            let content = line.trim_start_matches(is_blank);
            content.starts_with('\n') || line.len() - content.len() > column
        })
    }

    fn add(&mut self, parent: Option<Id>, key: &'a str) -> Id {
        let id = self.outline.entries.len();
        self.outline.entries.push(Entry { parent, key, value: None });
        if let Some(parent) = parent.filter(|_| !key.is_empty()) {
            self.outline.children.insert((parent, key), id);
        }
        id
    }

    fn set(&mut self, id: Id, anchor: Option<&'a str>, scalar: Scalar) {
        // A long value is not searched again for each alias.
        if let Some(anchor) = anchor.filter(|_| scalar.span.len() <= LONGEST_NAME) {
            self.anchors.insert(anchor, scalar.clone());
        }
        self.outline.entries[id].value = Some(scalar);
    }

    fn trimmed(&self, span: Range<usize>, is_double_quoted: bool) -> Scalar {
        let text = self.text[span.clone()].trim_start();
        let start = span.end - text.len();
        Scalar { span: start..start + text.trim_end().len(), is_double_quoted }
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take(&mut self, mut belongs: impl FnMut(char) -> bool) -> &'a str {
        let rest = self.rest();
        let taken = &rest[..rest.find(|c| !belongs(c)).unwrap_or(rest.len())];
        self.at += taken.len();
        taken
    }
}

fn is_blank(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\r')
}

fn is_item(text: &str) -> bool {
    text.strip_prefix('-').is_some_and(|rest| rest.chars().next().is_none_or(char::is_whitespace))
}

fn opens_collection(text: &str) -> bool {
    text.starts_with(['{', '[']) && !text.starts_with("{{")
}

/// The value of a string in double quotes, and where each of its bytes stands in `written`.
pub(super) fn unescape(written: &str) -> (String, Vec<usize>) {
    let (mut value, mut places) = (String::new(), Vec::new());
    let mut chars = written.char_indices().peekable();
    while let Some((place, first)) = chars.next() {
        let escaped = (first == '\\').then(|| chars.next()).flatten().map(|(_, c)| c);
        if matches!(escaped.unwrap_or(first), '\r' | '\n') {
            while chars.next_if(|(_, c)| c.is_whitespace()).is_some() {}
        }
        match (first, escaped) {
            (_, Some('\r' | '\n')) => {}
            (_, Some('n')) => value.push('\n'),
            (_, Some('t' | 'r')) | ('\r' | '\n', _) => value.push(' '),
            (_, Some(c @ ('"' | '\\' | ' '))) | (c, _) => value.push(c),
        }
        places.resize(value.len(), place);
    }
    (value, places)
}
