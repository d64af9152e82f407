//! Makes a tree from a typed model.

use serde::ser::{self, Serialize, Serializer};

use super::handover;
use crate::{Mapping, Node, YamlError};

/// Nodes inside the value arrive as they are, with their places and styles.
pub fn to_node<T: Serialize + ?Sized>(value: &T) -> Result<Node, YamlError> {
    value.serialize(Encoder)
}

type Encoded = Result<Node, YamlError>;

struct Encoder;

/// A collection being filled, perhaps as the content of an enum's variant.
struct Filling<C> {
    variant: Option<&'static str>,
    collection: C,
    key: Node,
}

impl<C: Default> Filling<C> {
    fn start(variant: Option<&'static str>) -> Result<Self, YamlError> {
        Ok(Self { variant, collection: C::default(), key: Node::null() })
    }
}

fn in_variant(variant: Option<&str>, node: Node) -> Encoded {
    Ok(match variant {
        Some(name) => Node::mapping([(name, node)]),
        None => node,
    })
}

macro_rules! plain {
    ($($method:ident $type:ty,)*) => {$(
        fn $method(self, value: $type) -> Encoded {
            Ok(Node::plain(value.to_string()))
        }
    )*};
}

impl Serializer for Encoder {
    type Ok = Node;
    type Error = YamlError;
    type SerializeSeq = Filling<Vec<Node>>;
    type SerializeTuple = Filling<Vec<Node>>;
    type SerializeTupleStruct = Filling<Vec<Node>>;
    type SerializeTupleVariant = Filling<Vec<Node>>;
    type SerializeMap = Filling<Mapping>;
    type SerializeStruct = Filling<Mapping>;
    type SerializeStructVariant = Filling<Mapping>;

    plain! {
        serialize_bool bool, serialize_i8 i8, serialize_i16 i16, serialize_i32 i32,
        serialize_i64 i64, serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64,
    }

    fn serialize_f32(self, value: f32) -> Encoded {
        Ok(Node::float(value.into()))
    }

    fn serialize_f64(self, value: f64) -> Encoded {
        Ok(Node::float(value))
    }

    fn serialize_char(self, value: char) -> Encoded {
        Ok(Node::string(value.to_string()))
    }

    fn serialize_str(self, value: &str) -> Encoded {
        Ok(Node::string(value))
    }

    fn serialize_bytes(self, value: &[u8]) -> Encoded {
        Ok(Node::binary(value))
    }

    fn serialize_none(self) -> Encoded {
        Ok(Node::null())
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Encoded {
        to_node(value)
    }

    fn serialize_unit(self) -> Encoded {
        Ok(Node::null())
    }

    fn serialize_unit_struct(self, _: &'static str) -> Encoded {
        Ok(Node::null())
    }

    fn serialize_unit_variant(self, _: &'static str, _: u32, variant: &'static str) -> Encoded {
        Ok(Node::string(variant))
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(
        self,
        name: &'static str,
        value: &T,
    ) -> Encoded {
        (name == handover::NAME).then(handover::take).flatten().map_or_else(|| to_node(value), Ok)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        value: &T,
    ) -> Encoded {
        in_variant(Some(variant), to_node(value)?)
    }

    fn serialize_seq(self, _: Option<usize>) -> Result<Filling<Vec<Node>>, YamlError> {
        Filling::start(None)
    }

    fn serialize_tuple(self, _: usize) -> Result<Filling<Vec<Node>>, YamlError> {
        Filling::start(None)
    }

    fn serialize_tuple_struct(
        self,
        _: &'static str,
        _: usize,
    ) -> Result<Filling<Vec<Node>>, YamlError> {
        Filling::start(None)
    }

    fn serialize_tuple_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Filling<Vec<Node>>, YamlError> {
        Filling::start(Some(variant))
    }

    fn serialize_map(self, _: Option<usize>) -> Result<Filling<Mapping>, YamlError> {
        Filling::start(None)
    }

    fn serialize_struct(self, _: &'static str, _: usize) -> Result<Filling<Mapping>, YamlError> {
        Filling::start(None)
    }

    fn serialize_struct_variant(
        self,
        _: &'static str,
        _: u32,
        variant: &'static str,
        _: usize,
    ) -> Result<Filling<Mapping>, YamlError> {
        Filling::start(Some(variant))
    }
}

macro_rules! as_list {
    ($($access:ident $method:ident,)*) => {$(
        impl ser::$access for Filling<Vec<Node>> {
            type Ok = Node;
            type Error = YamlError;

            fn $method<T: Serialize + ?Sized>(&mut self, item: &T) -> Result<(), YamlError> {
                to_node(item).map(|item| self.collection.push(item))
            }

            fn end(self) -> Encoded {
                in_variant(self.variant, Node::sequence(self.collection))
            }
        }
    )*};
}

as_list! {
    SerializeSeq serialize_element, SerializeTuple serialize_element,
    SerializeTupleStruct serialize_field, SerializeTupleVariant serialize_field,
}

macro_rules! as_mapping {
    ($($access:ident,)*) => {$(
        impl ser::$access for Filling<Mapping> {
            type Ok = Node;
            type Error = YamlError;

            fn serialize_field<T: Serialize + ?Sized>(
                &mut self,
                name: &'static str,
                value: &T,
            ) -> Result<(), YamlError> {
                ser::SerializeMap::serialize_entry(self, name, value)
            }

            fn end(self) -> Encoded {
                ser::SerializeMap::end(self)
            }
        }
    )*};
}

as_mapping!(SerializeStruct, SerializeStructVariant,);

impl ser::SerializeMap for Filling<Mapping> {
    type Ok = Node;
    type Error = YamlError;

    fn serialize_key<T: Serialize + ?Sized>(&mut self, key: &T) -> Result<(), YamlError> {
        to_node(key).map(|key| self.key = key)
    }

    fn serialize_value<T: Serialize + ?Sized>(&mut self, value: &T) -> Result<(), YamlError> {
        match self.key.text() {
            None => Err(YamlError::new("a key must be a scalar")),
            Some(key) if self.collection.contains_key(key) => {
                Err(YamlError::new(format!("the key `{key}` is given twice")))
            }
            Some(_) => to_node(value).map(|value| self.collection.push(self.key.clone(), value)),
        }
    }

    fn end(self) -> Encoded {
        in_variant(self.variant, self.collection.into())
    }
}
