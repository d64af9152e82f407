//! How each type of field is read and written, by the rules of Go's zero values.

use std::collections::BTreeMap;

use caulk_base::Diagnostic;
use caulk_yaml::{Node, Scalar, Version};

/// The Go type of a field, which decides how it is merged.
#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub(crate) shape: Shape,
    pub(crate) is_pointer: bool,
}

#[derive(Clone, Copy)]
pub(crate) enum Shape {
    Text,
    Switch,
    Number,
    Any,
    List,
    Map,
    /// With the layout of each of its keys.
    Record(&'static [(&'static str, Layout)]),
}

impl Layout {
    pub(crate) const fn of(shape: Shape) -> Self {
        Self { shape, is_pointer: false }
    }

    pub(crate) fn fields(self) -> &'static [(&'static str, Self)] {
        match self.shape {
            Shape::Record(fields) => fields,
            _ => &[],
        }
    }

    pub(crate) fn field(self, key: &str) -> Option<Self> {
        self.fields().iter().find(|(name, _)| *name == key).map(|(_, layout)| *layout)
    }
}

pub(crate) trait Field: Clone + Default {
    const LAYOUT: Layout;

    /// Reads a node that is not null.
    fn parse(node: &Node) -> Result<Self, Diagnostic>;

    fn to_node(&self) -> Node;

    /// Whether Go cannot tell it from a field that was left out.
    fn is_zero(&self) -> bool;

    fn read(node: &Node) -> Result<Self, Diagnostic> {
        if node.is_null() { Ok(Self::default()) } else { Self::parse(node) }
    }
}

pub(crate) fn expected(what: &str, node: &Node) -> Diagnostic {
    Diagnostic::error(format!("expected {what}, found {}", node.describe())).at(node.span())
}

impl Field for String {
    const LAYOUT: Layout = Layout::of(Shape::Text);

    fn parse(node: &Node) -> Result<Self, Diagnostic> {
        node.text().map(Self::from).ok_or_else(|| expected("a string", node))
    }

    fn to_node(&self) -> Node {
        Node::string(self)
    }

    fn is_zero(&self) -> bool {
        self.is_empty()
    }
}

impl Field for bool {
    const LAYOUT: Layout = Layout::of(Shape::Switch);

    fn parse(node: &Node) -> Result<Self, Diagnostic> {
        match node.text().map(|text| Scalar::resolve(text, Version::V1_1)) {
            Some(Scalar::Bool(truth)) => Ok(truth),
            _ => Err(expected("true or false", node)),
        }
    }

    fn to_node(&self) -> Node {
        Node::plain(self.to_string())
    }

    fn is_zero(&self) -> bool {
        !self
    }
}

impl Field for i64 {
    const LAYOUT: Layout = Layout::of(Shape::Number);

    fn parse(node: &Node) -> Result<Self, Diagnostic> {
        match node.scalar(Version::V1_2) {
            Some(Scalar::Int(whole)) => Self::try_from(whole).ok(),
            Some(Scalar::Float(number)) => Some(number as Self),
            _ => None,
        }
        .ok_or_else(|| expected("a whole number", node))
    }

    fn to_node(&self) -> Node {
        Node::plain(self.to_string())
    }

    fn is_zero(&self) -> bool {
        *self == 0
    }
}

impl Field for Node {
    const LAYOUT: Layout = Layout::of(Shape::Any);

    fn parse(node: &Node) -> Result<Self, Diagnostic> {
        Ok(node.clone())
    }

    fn to_node(&self) -> Node {
        self.clone()
    }

    fn is_zero(&self) -> bool {
        self.is_null()
    }
}

impl<T: Field> Field for Option<T> {
    const LAYOUT: Layout = Layout { is_pointer: true, ..T::LAYOUT };

    fn parse(node: &Node) -> Result<Self, Diagnostic> {
        T::parse(node).map(Some)
    }

    fn to_node(&self) -> Node {
        self.as_ref().map(T::to_node).unwrap_or_default()
    }

    fn is_zero(&self) -> bool {
        self.is_none()
    }
}

impl<T: Field> Field for Vec<T> {
    const LAYOUT: Layout = Layout::of(Shape::List);

    fn parse(node: &Node) -> Result<Self, Diagnostic> {
        let items = node.as_sequence().ok_or_else(|| expected("a list", node))?;
        let is_kept = |item: &&Node| matches!(T::LAYOUT.shape, Shape::Any) || !item.is_null();
        items.iter().filter(is_kept).map(T::read).collect()
    }

    fn to_node(&self) -> Node {
        Node::sequence(self.iter().map(T::to_node))
    }

    fn is_zero(&self) -> bool {
        self.is_empty()
    }
}

impl<T: Field> Field for BTreeMap<String, T> {
    const LAYOUT: Layout = Layout::of(Shape::Map);

    fn parse(node: &Node) -> Result<Self, Diagnostic> {
        let entries = node.as_mapping().ok_or_else(|| expected("a mapping", node))?.iter();
        entries.map(|(key, value)| Ok((key.to_owned(), T::read(value)?))).collect()
    }

    fn to_node(&self) -> Node {
        Node::mapping(self.iter().map(|(key, value)| (key, value.to_node())))
    }

    fn is_zero(&self) -> bool {
        self.is_empty()
    }
}
