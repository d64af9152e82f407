//! Between values and YAML trees.

use caulk_yaml::{Node, Scalar, Version};

use crate::functions::Time;
use crate::{IntType, Text, Value};

impl Value {
    /// Reads a tree as YAML 1.2, in which whole numbers are `int` and `yes` is a string.
    pub fn from_node(node: &Node) -> Self {
        read(node, Version::V1_2, false)
    }

    /// Like [`Self::from_node`], but an unquoted date is a time, as in helmfile.
    pub fn from_node_with_times(node: &Node) -> Self {
        read(node, Version::V1_2, true)
    }

    /// Reads a tree as helm does, through JSON: all numbers are `float64`, and `yes` is true.
    pub fn from_node_as_json(node: &Node) -> Self {
        read(node, Version::V1_1, false)
    }

    /// The same data as a tree. Take a value that a template made as a [`Tree`](crate::Tree).
    pub fn to_node(&self) -> Node {
        match self {
            Self::Nil => Node::null(),
            Self::List(list) if list.is_nil() => Node::null(),
            Self::Bool(truth) => Node::plain(truth.to_string()),
            Self::Int(bits, int_type) => Node::plain(int_type.widen(*bits).to_string()),
            Self::Float(number) => Node::float(*number),
            Self::Text(_) | Self::Complex(..) => Node::string(self.to_text().lossy()),
            Self::List(list) => Node::sequence(list.iter().map(Self::to_node)),
            Self::Map(map) => {
                Node::mapping(map.entries().iter().map(|(key, item)| (key.lossy(), item.to_node())))
            }
            Self::Object(object) if self.downcast::<Time>().is_some() => {
                Node::plain(object.data().to_text().lossy())
            }
            Self::Object(object) if object.members().is_empty() => object.data().to_node(),
            Self::Object(object) => {
                let members = object.members().iter();
                Node::mapping(members.map(|(name, item)| (name.to_lowercase(), item.to_node())))
                    .in_order()
            }
        }
    }
}

fn read(node: &Node, version: Version, has_times: bool) -> Value {
    let inner = |item| read(item, version, has_times);
    if let Some(items) = node.as_sequence() {
        return Value::list(items.iter().map(inner));
    }
    if let Some(mapping) = node.as_mapping() {
        let entries = mapping.entries();
        return Value::Map(entries.map(|(k, v)| (key(k, version), inner(v))).collect());
    }
    if let Some(time) = has_times.then(|| Time::parse(&node.as_timestamp()?)).flatten() {
        return Value::object(time);
    }
    match node.scalar(version) {
        None | Some(Scalar::Null) => Value::Nil,
        Some(Scalar::Bool(truth)) => truth.into(),
        Some(Scalar::Int(whole)) if version == Version::V1_1 => Value::Float(whole as f64),
        Some(Scalar::Int(whole)) => match i64::try_from(whole) {
            Ok(whole) => Value::Int(whole, IntType::Int),
            Err(_) => Value::Int(whole as i64, IntType::Uint64),
        },
        Some(Scalar::Float(number)) => number.into(),
        Some(Scalar::Str(text)) => node.as_binary().map_or_else(|| text.into(), Value::from),
    }
}

fn key(node: &Node, version: Version) -> Text {
    match node.scalar(version) {
        Some(Scalar::Int(whole)) if version == Version::V1_1 => whole.to_string().into(),
        Some(Scalar::Bool(_) | Scalar::Float(_)) if version == Version::V1_1 => {
            read(node, version, false).to_text()
        }
        _ => node.text().unwrap_or_default().into(),
    }
}
