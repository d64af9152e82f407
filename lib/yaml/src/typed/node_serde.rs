//! A node as a field of a typed model. Other formats see the data that it holds.

use std::borrow::Cow;
use std::fmt;

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde::ser::{Serialize, Serializer};

use super::handover;
use crate::{Mapping, Node, Scalar, Version};

impl Serialize for Node {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        handover::offer(self, || serializer.serialize_newtype_struct(handover::NAME, &Data(self)))
    }
}

struct Data<'a>(&'a Node);

impl Serialize for Data<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let node = self.0;
        if let Some(mapping) = node.as_mapping() {
            return serializer.collect_map(mapping.iter().map(|(key, value)| (key, Data(value))));
        }
        match node.scalar(Version::V1_2) {
            None => serializer.collect_seq(node.as_sequence().into_iter().flatten().map(Data)),
            Some(Scalar::Null) => serializer.serialize_unit(),
            Some(Scalar::Bool(truth)) => serializer.serialize_bool(truth),
            Some(Scalar::Int(whole)) if whole < 0 => serializer.serialize_i64(whole as i64),
            Some(Scalar::Int(whole)) => serializer.serialize_u64(whole as u64),
            Some(Scalar::Float(number)) if number.is_finite() => serializer.serialize_f64(number),
            // JSON would turn an infinity into null.
            Some(Scalar::Float(_) | Scalar::Str(_)) => {
                let decoded = node.as_binary().and_then(|bytes| String::from_utf8(bytes).ok());
                serializer.serialize_str(decoded.as_deref().or(node.text()).unwrap_or_default())
            }
        }
    }
}

impl<'de> Deserialize<'de> for Node {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_newtype_struct(handover::NAME, NodeVisitor)
    }
}

struct NodeVisitor;

macro_rules! scalars {
    ($($method:ident($($value:ident: $type:ty)?) => $node:expr;)*) => {$(
        fn $method<E: Error>(self $(, $value: $type)?) -> Result<Node, E> {
            Ok($node)
        }
    )*};
}

impl<'de> Visitor<'de> for NodeVisitor {
    type Value = Node;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any value")
    }

    scalars! {
        visit_unit() => Node::null();
        visit_none() => Node::null();
        visit_bool(truth: bool) => Node::plain(truth.to_string());
        visit_i64(whole: i64) => Node::plain(whole.to_string());
        visit_u64(whole: u64) => Node::plain(whole.to_string());
        visit_f64(number: f64) => Node::float(number);
        visit_str(text: &str) => Node::string(text);
        visit_bytes(bytes: &[u8]) => Node::binary(bytes);
    }

    fn visit_some<D: Deserializer<'de>>(self, inner: D) -> Result<Node, D::Error> {
        Node::deserialize(inner)
    }

    fn visit_newtype_struct<D: Deserializer<'de>>(self, inner: D) -> Result<Node, D::Error> {
        handover::take().map_or_else(|| inner.deserialize_any(self), Ok)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let items = std::iter::from_fn(|| access.next_element().transpose());
        items.collect::<Result<Vec<Node>, _>>().map(Node::sequence)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut access: A) -> Result<Node, A::Error> {
        let mut mapping = Mapping::default();
        while let Some((key, value)) = access.next_entry::<Node, Node>()? {
            match key.text() {
                None => return Err(Error::custom("a key must be a scalar")),
                Some(text) if mapping.contains_key(text) => _ = mapping.insert(text, value),
                Some(_) => mapping.push(key, value),
            }
        }
        Ok(mapping.into())
    }
}

impl JsonSchema for Node {
    fn inline_schema() -> bool {
        true
    }

    fn schema_name() -> Cow<'static, str> {
        "AnyValue".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        true.into()
    }
}
