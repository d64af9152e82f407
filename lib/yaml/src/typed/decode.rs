//! Reads a typed model from a tree.

use std::cell::RefCell;

use caulk_base::Span;
use serde::de::{DeserializeOwned, DeserializeSeed, Deserializer, Visitor};

use super::access::{Entries, Items, Variant};
use super::handover;
use super::mismatch::mismatch;
use crate::{Node, Scalar, Style, Version, YamlError};

#[derive(Clone, Debug)]
pub struct Decoded<T> {
    pub value: T,
    /// The keys that no field took. The caller decides whether they are errors.
    pub unknown: Vec<UnknownField>,
}

#[derive(Clone, Debug)]
pub struct UnknownField {
    pub name: String,
    pub span: Option<Span>,
    /// The fields that could have stood there.
    pub known: &'static [&'static str],
}

/// Reads a `T`, letting its types decide what each scalar means.
///
/// A string gets any scalar's text as typed, a number or boolean may be quoted, and null is an
/// empty list, mapping or struct. Errors point at the innermost node.
pub fn from_node<T: DeserializeOwned>(node: &Node) -> Result<Decoded<T>, YamlError> {
    decode(node, false)
}

/// Like [`from_node`], but a field's name may be written in any case, as Go's JSON library allows.
pub fn from_node_ignoring_case<T: DeserializeOwned>(node: &Node) -> Result<Decoded<T>, YamlError> {
    decode(node, true)
}

fn decode<T: DeserializeOwned>(node: &Node, any_case: bool) -> Result<Decoded<T>, YamlError> {
    let unknown = RefCell::default();
    let value = Decoder { node, unknown: &unknown, any_case }.read(std::marker::PhantomData)?;
    Ok(Decoded { value, unknown: unknown.into_inner() })
}

#[derive(Clone, Copy)]
pub(super) struct Decoder<'a> {
    pub(super) node: &'a Node,
    pub(super) unknown: &'a RefCell<Vec<UnknownField>>,
    pub(super) any_case: bool,
}

impl<'a> Decoder<'a> {
    pub(super) fn child(self, node: &'a Node) -> Self {
        Self { node, ..self }
    }

    /// Every node is read through here, which gives errors their place.
    pub(super) fn read<'de, S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, YamlError> {
        seed.deserialize(self).map_err(|error| error.at(self.node.span()))
    }

    fn expected(self, expected: &str) -> YamlError {
        mismatch(expected, self.node.describe())
    }

    /// Refuses a tag or an anchor here, since YAML would drop the start of a password that begins
    /// with `!` or `&`.
    fn refuse_tag_or_anchor(self) -> Result<(), YamlError> {
        const KNOWN: [&str; 7] =
            ["!!str", "!!int", "!!float", "!!bool", "!!null", "!!binary", "!!timestamp"];
        let (mark, meaning) = match self.node.tag() {
            Some(tag) if !KNOWN.contains(&tag) => ('!', "a tag that has no meaning here"),
            _ if self.node.style == Style::BareAnchor => ('&', "an anchor with no value"),
            _ => return Ok(()),
        };
        Err(YamlError::new(format!("a value that starts with `{mark}` is read as {meaning}"))
            .help("put the value in quotes"))
    }

    fn text(self, expected: &str) -> Result<&'a str, YamlError> {
        let text = self.node.text().ok_or_else(|| self.expected(expected))?;
        self.refuse_tag_or_anchor()?;
        Ok(text)
    }

    fn binary(self) -> Option<Result<Vec<u8>, YamlError>> {
        (self.node.tag() == Some("!!binary")).then(|| {
            self.node.as_binary().ok_or_else(|| YamlError::new("`!!binary` needs base64 after it"))
        })
    }

    fn integer<T: TryFrom<i128>>(self, least: i128, most: u128) -> Result<T, YamlError> {
        let text = self.text("a whole number")?;
        let whole = match Scalar::resolve(text, Version::V1_2) {
            Scalar::Int(whole) => whole,
            // Digits with a leading zero that are not octal, or too many for 64 bits.
            Scalar::Float(_) => {
                text.parse().map_err(|_| mismatch("a whole number", "a fraction"))?
            }
            _ => return Err(self.expected("a whole number")),
        };
        T::try_from(whole)
            .map_err(|_| YamlError::new(format!("expected a whole number from {least} to {most}")))
    }

    fn entries<'de, V: Visitor<'de>>(
        self,
        fields: Option<&'static [&'static str]>,
        visitor: V,
    ) -> Result<V::Value, YamlError> {
        if self.node.as_mapping().is_none() && !self.node.is_null() {
            return Err(self.expected("a mapping"));
        }
        let entries = self.node.as_mapping().into_iter().flat_map(|mapping| mapping.entries());
        visitor.visit_map(Entries::new(self, entries, fields))
    }
}

macro_rules! integers {
    ($($method:ident $visit:ident $type:ty,)*) => {$(
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
            visitor.$visit(self.integer(<$type>::MIN as i128, <$type>::MAX as u128)?)
        }
    )*};
}

macro_rules! same_as {
    ($target:ident: $($method:ident($($ignored:ty),*)),*) => {$(
        fn $method<V: Visitor<'de>>(self, $(_: $ignored,)* visitor: V) -> Result<V::Value, YamlError> {
            self.$target(visitor)
        }
    )*};
}

impl<'de> Deserializer<'de> for Decoder<'_> {
    type Error = YamlError;

    integers! {
        deserialize_i8 visit_i8 i8, deserialize_i16 visit_i16 i16, deserialize_i32 visit_i32 i32,
        deserialize_i64 visit_i64 i64, deserialize_i128 visit_i128 i128,
        deserialize_u8 visit_u8 u8, deserialize_u16 visit_u16 u16, deserialize_u32 visit_u32 u32,
        deserialize_u64 visit_u64 u64, deserialize_u128 visit_u128 u128,
    }
    same_as!(deserialize_f64: deserialize_f32());
    same_as!(deserialize_str: deserialize_string(), deserialize_char(), deserialize_identifier());
    same_as!(deserialize_bytes: deserialize_byte_buf());
    same_as!(deserialize_unit: deserialize_unit_struct(&'static str));
    same_as!(deserialize_seq: deserialize_tuple(usize), deserialize_tuple_struct(&'static str, usize));

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        let Some(scalar) = self.node.scalar(Version::V1_2) else {
            return match self.node.as_mapping() {
                Some(_) => self.deserialize_map(visitor),
                None => self.deserialize_seq(visitor),
            };
        };
        self.refuse_tag_or_anchor()?;
        if let Some(bytes) = self.binary() {
            return visitor.visit_byte_buf(bytes?);
        }
        match scalar {
            Scalar::Null => visitor.visit_unit(),
            Scalar::Bool(truth) => visitor.visit_bool(truth),
            Scalar::Int(whole) if whole < 0 => visitor.visit_i64(whole as i64),
            Scalar::Int(whole) => visitor.visit_u64(whole as u64),
            Scalar::Float(number) => visitor.visit_f64(number),
            Scalar::Str(text) => visitor.visit_str(text),
        }
    }

    fn deserialize_bool<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        match Scalar::resolve(self.text("true or false")?, Version::V1_1) {
            Scalar::Bool(truth) => visitor.visit_bool(truth),
            _ => Err(self.expected("true or false")),
        }
    }

    fn deserialize_f64<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        match Scalar::resolve(self.text("a number")?, Version::V1_2) {
            Scalar::Int(whole) => visitor.visit_f64(whole as f64),
            Scalar::Float(number) => visitor.visit_f64(number),
            _ => Err(self.expected("a number")),
        }
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        if self.node.style == Style::Block && self.node.as_mapping().is_some_and(|m| m.len() == 1) {
            return Err(self.expected("a string").help("put text that holds `: ` in quotes"));
        }
        match self.binary() {
            None => visitor.visit_str(self.text("a string")?),
            Some(bytes) => visitor.visit_string(
                String::from_utf8(bytes?).map_err(|_| mismatch("a string", "binary data"))?,
            ),
        }
    }

    fn deserialize_bytes<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        match self.binary() {
            None => visitor.visit_bytes(self.text("a string or `!!binary`")?.as_bytes()),
            Some(bytes) => visitor.visit_byte_buf(bytes?),
        }
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        if self.node.is_null() && self.node.style != Style::BareAnchor {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        if self.node.is_null() { visitor.visit_unit() } else { Err(self.expected("nothing")) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        name: &'static str,
        visitor: V,
    ) -> Result<V::Value, YamlError> {
        if name == handover::NAME {
            handover::offer(self.node, || visitor.visit_newtype_struct(self))
        } else {
            visitor.visit_newtype_struct(self)
        }
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        match self.node.as_sequence() {
            Some(items) => Items::visit(self, items, visitor),
            None if self.node.is_null() => Items::visit(self, &[], visitor),
            None => Err(self.expected("a list").help("start each item with `- `, or write `[…]`")),
        }
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        self.entries(None, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, YamlError> {
        self.entries(Some(fields), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, YamlError> {
        let only = self.node.as_mapping().filter(|mapping| mapping.len() == 1);
        let null = Node::null();
        let (name, content) = match only.and_then(|mapping| mapping.entries().next()) {
            Some(entry) => entry,
            None if self.node.text().is_some() => (self.node, &null),
            None => return Err(self.expected(&format!("one of {}", variants.join(", ")))),
        };
        visitor.visit_enum(Variant { name: self.child(name), content: self.child(content) })
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, YamlError> {
        visitor.visit_unit()
    }
}
