//! The nodes of a YAML tree.

use std::fmt;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::Span;

use crate::{Mapping, Scalar, Version};

/// A scalar, a list or a mapping. Clones share their content until one of them is changed.
///
/// Nodes are equal when they hold the same data, whatever their place, style or order of keys.
#[derive(Clone)]
pub struct Node {
    pub(crate) content: Content,
    pub(crate) style: Style,
    /// Boxed twice to stay one word wide, since nearly no node has a tag.
    pub(crate) tag: Option<Arc<String>>,
    pub(crate) span: Option<Span>,
    pub(crate) mark: u32,
}

#[derive(Clone)]
pub(crate) enum Content {
    Scalar(Arc<str>),
    Sequence(Arc<Vec<Node>>),
    Mapping(Arc<Mapping>),
}

/// How a node was written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// A scalar without quotes, whose text decides its type.
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// A block of text after `|`.
    Literal,
    /// A block of text after `>`.
    Folded,
    /// No value at all, as in `key:`.
    Omitted,
    /// An anchor and no value, as in `key: &name`.
    BareAnchor,
    /// A string made by the program, which is quoted only where it must be.
    Made,
    /// A collection laid out by indentation.
    Block,
    /// A collection in brackets.
    Flow,
}

impl Node {
    pub(crate) fn new(content: Content, style: Style) -> Self {
        Self { content, style, tag: None, span: None, mark: 0 }
    }

    pub fn null() -> Self {
        Self::plain("null")
    }

    pub fn string(text: impl AsRef<str>) -> Self {
        Self::new(Content::Scalar(text.as_ref().into()), Style::Made)
    }

    /// A scalar as if typed without quotes: `1` is a number and `true` a boolean.
    pub fn plain(text: impl AsRef<str>) -> Self {
        Self::new(Content::Scalar(text.as_ref().into()), Style::Plain)
    }

    pub fn float(number: f64) -> Self {
        match number {
            f64::INFINITY => Self::plain(".inf"),
            f64::NEG_INFINITY => Self::plain("-.inf"),
            _ if number.is_nan() => Self::plain(".nan"),
            _ => Self::plain(format!("{number:?}")),
        }
    }

    pub fn binary(bytes: &[u8]) -> Self {
        let tag = Some(Arc::new("!!binary".to_owned()));
        Self { tag, ..Self::string(BASE64_STANDARD.encode(bytes)) }
    }

    pub fn sequence(items: impl IntoIterator<Item = Node>) -> Self {
        Self::new(Content::Sequence(Arc::new(items.into_iter().collect())), Style::Block)
    }

    pub fn mapping<K: AsRef<str>>(entries: impl IntoIterator<Item = (K, Node)>) -> Self {
        let mut mapping = Mapping::default();
        for (key, value) in entries {
            mapping.insert(key.as_ref(), value);
        }
        mapping.into()
    }

    #[must_use]
    pub fn with_span(self, span: Option<Span>) -> Self {
        Self { span, ..self }
    }

    /// A scalar's style also decides its type: in quotes, it is a string.
    #[must_use]
    pub fn with_style(self, style: Style) -> Self {
        Self { style, ..self }
    }

    /// Like [`Self::with_style`], in place.
    pub fn set_style(&mut self, style: Style) {
        self.style = style;
    }

    /// A number for the program's own use, at first 0. It is neither compared nor written out.
    pub fn mark(&self) -> u32 {
        self.mark
    }

    pub fn set_mark(&mut self, mark: u32) {
        self.mark = mark;
    }

    /// Where it was written. A node that the program made has no place.
    pub fn span(&self) -> Option<&Span> {
        self.span.as_ref()
    }

    pub fn style(&self) -> Style {
        self.style
    }

    /// The tag with its marks: `!!binary`, `!local` or `!<tag:example.com,2000:x>`.
    #[inline]
    pub fn tag(&self) -> Option<&str> {
        self.tag.as_deref().map(String::as_str)
    }

    #[inline]
    pub fn is_null(&self) -> bool {
        match (&self.content, self.tag()) {
            (Content::Scalar(_), Some(tag)) => tag == "!!null",
            (Content::Scalar(text), None) => self.is_unquoted() && Scalar::spells_null(text),
            _ => false,
        }
    }

    /// The text of a scalar that is not null, as typed: `007` and `1.10` keep their zeros.
    #[inline]
    pub fn as_str(&self) -> Option<&str> {
        self.text().filter(|_| !self.is_null() && self.style != Style::Omitted)
    }

    /// What a scalar means to a reader of the given version of YAML.
    pub fn scalar(&self, version: Version) -> Option<Scalar<'_>> {
        let text = self.text()?;
        Some(match self.tag() {
            None if self.is_unquoted() => Scalar::resolve(text, version),
            Some("!!null") => Scalar::Null,
            Some("!!bool" | "!!int") => Scalar::resolve(text, Version::V1_1),
            Some("!!float") => match Scalar::resolve(text, version) {
                Scalar::Int(whole) => Scalar::Float(whole as f64),
                other => other,
            },
            _ => Scalar::Str(text),
        })
    }

    /// The bytes of a `!!binary` scalar, if it is one and holds base64.
    pub fn as_binary(&self) -> Option<Vec<u8>> {
        let text = self.text().filter(|_| self.tag() == Some("!!binary"))?;
        BASE64_STANDARD.decode(text.split_ascii_whitespace().collect::<String>()).ok()
    }

    #[inline]
    pub fn as_sequence(&self) -> Option<&[Node]> {
        match &self.content {
            Content::Sequence(items) => Some(items),
            _ => None,
        }
    }

    #[inline]
    pub fn as_sequence_mut(&mut self) -> Option<&mut Vec<Node>> {
        match &mut self.content {
            Content::Sequence(items) => Some(Arc::make_mut(items)),
            _ => None,
        }
    }

    #[inline]
    pub fn as_mapping(&self) -> Option<&Mapping> {
        match &self.content {
            Content::Mapping(mapping) => Some(mapping),
            _ => None,
        }
    }

    #[inline]
    pub fn as_mapping_mut(&mut self) -> Option<&mut Mapping> {
        match &mut self.content {
            Content::Mapping(mapping) => Some(Arc::make_mut(mapping)),
            _ => None,
        }
    }

    /// The items of a list, or the values of a mapping.
    #[inline]
    pub fn children(&self) -> impl Iterator<Item = &Node> {
        let mut items = self.as_sequence().unwrap_or_default().iter();
        let mut entries = self.as_mapping().map(Mapping::entries);
        std::iter::from_fn(move || items.next().or_else(|| Some(entries.as_mut()?.next()?.1)))
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_mapping()?.get(key)
    }

    #[inline]
    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.as_mapping_mut()?.get_mut(key)
    }

    /// Sets a key and gives back its old value. As in a merge, a node that is no mapping is
    /// replaced by one.
    pub fn insert(&mut self, key: impl AsRef<str>, value: Node) -> Option<Node> {
        match self.as_mapping_mut() {
            Some(mapping) => mapping.insert(key.as_ref(), value),
            None => {
                *self = Self::mapping([(key, value)]).with_span(self.span.take());
                None
            }
        }
    }

    pub fn remove(&mut self, key: &str) -> Option<Node> {
        self.as_mapping_mut()?.remove(key)
    }

    /// What kind of node it is, as it reads after "found".
    pub fn describe(&self) -> &'static str {
        match self.scalar(Version::V1_2) {
            Some(Scalar::Null) => "nothing",
            Some(Scalar::Bool(_)) => "a boolean",
            Some(Scalar::Int(_) | Scalar::Float(_)) => "a number",
            Some(Scalar::Str(_)) => "a string",
            None if self.as_mapping().is_some() => "a mapping",
            None => "a list",
        }
    }

    /// The text of any scalar, null or not.
    #[inline]
    pub fn text(&self) -> Option<&str> {
        match &self.content {
            Content::Scalar(text) => Some(text),
            _ => None,
        }
    }

    #[inline]
    fn is_unquoted(&self) -> bool {
        matches!(self.style, Style::Plain | Style::Omitted | Style::BareAnchor)
    }
}

impl Default for Node {
    fn default() -> Self {
        Self::null()
    }
}

impl From<Mapping> for Node {
    fn from(mapping: Mapping) -> Self {
        Self::new(Content::Mapping(Arc::new(mapping)), Style::Block)
    }
}

impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        match (&self.content, &other.content) {
            (Content::Sequence(ours), Content::Sequence(theirs)) => ours == theirs,
            (Content::Mapping(ours), Content::Mapping(theirs)) => ours == theirs,
            (Content::Scalar(_), Content::Scalar(_)) => {
                self.scalar(Version::V1_2) == other.scalar(Version::V1_2)
            }
            _ => false,
        }
    }
}

impl Eq for Node {}

impl fmt::Debug for Node {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.content {
            Content::Scalar(text) if self.is_unquoted() => f.write_str(text),
            Content::Scalar(text) => text.fmt(f),
            Content::Sequence(items) => items.fmt(f),
            Content::Mapping(mapping) => mapping.fmt(f),
        }
    }
}
