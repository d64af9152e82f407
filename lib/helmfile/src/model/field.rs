//! How each type of field is read, written and overlaid, by the rules of Go's zero values.

use std::collections::BTreeMap;

use caulk_base::Diagnostic;
use caulk_yaml::{Node, Scalar, Version};

pub(crate) trait Field: Clone + Default {
    /// Reads a node that is not null.
    fn parse(node: &Node) -> Result<Self, Diagnostic>;

    fn to_node(&self) -> Node;

    /// Whether Go cannot tell it from a field that was left out.
    fn is_zero(&self) -> bool;

    fn read(node: &Node) -> Result<Self, Diagnostic> {
        if node.is_null() { Ok(Self::default()) } else { Self::parse(node) }
    }
}

pub(super) fn expected(what: &str, node: &Node) -> Diagnostic {
    Diagnostic::error(format!("expected {what}, found {}", node.describe())).at(node.span())
}

impl Field for String {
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
    fn parse(node: &Node) -> Result<Self, Diagnostic> {
        match node.scalar(Version::V1_1) {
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
    fn parse(node: &Node) -> Result<Self, Diagnostic> {
        node.as_sequence().ok_or_else(|| expected("a list", node))?.iter().map(T::read).collect()
    }

    fn to_node(&self) -> Node {
        Node::sequence(self.iter().map(T::to_node))
    }

    fn is_zero(&self) -> bool {
        self.is_empty()
    }
}

impl<T: Field> Field for BTreeMap<String, T> {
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
