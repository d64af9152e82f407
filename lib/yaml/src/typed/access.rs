//! Hands the children of a node to serde, one by one.

use serde::Deserializer;
use serde::de::value::StrDeserializer;
use serde::de::{DeserializeSeed, EnumAccess, MapAccess, SeqAccess, VariantAccess, Visitor};

use super::decode::{Decoder, UnknownField};
use super::mismatch::mismatch;
use crate::{Node, YamlError};

pub(super) struct Items<'a> {
    parent: Decoder<'a>,
    rest: std::slice::Iter<'a, Node>,
}

impl<'a> Items<'a> {
    pub(super) fn visit<'de, V: Visitor<'de>>(
        parent: Decoder<'a>,
        items: &'a [Node],
        visitor: V,
    ) -> Result<V::Value, YamlError> {
        let mut access = Self { parent, rest: items.iter() };
        let value = visitor.visit_seq(&mut access)?;
        match items.len() - access.rest.len() {
            taken if taken == items.len() => Ok(value),
            taken => Err(mismatch(&format!("a list of {taken}"), &items.len().to_string())),
        }
    }
}

impl<'de> SeqAccess<'de> for Items<'_> {
    type Error = YamlError;

    fn next_element_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, YamlError> {
        self.rest.next().map(|item| self.parent.child(item).read(seed)).transpose()
    }

    fn size_hint(&self) -> Option<usize> {
        Some(self.rest.len())
    }
}

pub(super) struct Entries<'a, I> {
    /// Reads the value of the key that was read last.
    value: Decoder<'a>,
    rest: I,
    /// For a struct, its fields. Other keys are noted and passed over.
    fields: Option<&'static [&'static str]>,
}

impl<'a, I> Entries<'a, I> {
    pub(super) fn new(
        parent: Decoder<'a>,
        entries: I,
        fields: Option<&'static [&'static str]>,
    ) -> Self {
        Self { value: parent, rest: entries, fields }
    }
}

impl<'de, 'a, I: Iterator<Item = (&'a Node, &'a Node)>> MapAccess<'de> for Entries<'a, I> {
    type Error = YamlError;

    fn next_key_seed<S: DeserializeSeed<'de>>(
        &mut self,
        seed: S,
    ) -> Result<Option<S::Value>, YamlError> {
        for (key, value) in &mut self.rest {
            let name = key.text().unwrap_or_default();
            if let Some(known) = self.fields.filter(|fields| !fields.contains(&name)) {
                let respelt = known.iter().find(|field| field.eq_ignore_ascii_case(name));
                if let Some(field) = respelt.filter(|_| self.value.any_case) {
                    self.value = self.value.child(value);
                    return seed.deserialize(StrDeserializer::new(field)).map(Some);
                }
                let field = UnknownField { name: name.to_owned(), span: key.span.clone(), known };
                self.value.unknown.borrow_mut().push(field);
                continue;
            }
            self.value = self.value.child(value);
            return self.value.child(key).read(seed).map(Some);
        }
        Ok(None)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value, YamlError> {
        self.value.read(seed)
    }
}

/// An enum, written as `name` or as `name: content`.
pub(super) struct Variant<'a> {
    pub(super) name: Decoder<'a>,
    pub(super) content: Decoder<'a>,
}

impl<'de, 'a> EnumAccess<'de> for Variant<'a> {
    type Error = YamlError;
    type Variant = Decoder<'a>;

    fn variant_seed<S: DeserializeSeed<'de>>(
        self,
        seed: S,
    ) -> Result<(S::Value, Decoder<'a>), YamlError> {
        Ok((self.name.read(seed)?, self.content))
    }
}

impl<'de> VariantAccess<'de> for Decoder<'_> {
    type Error = YamlError;

    fn unit_variant(self) -> Result<(), YamlError> {
        self.read(std::marker::PhantomData)
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value, YamlError> {
        self.read(seed)
    }

    fn tuple_variant<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, YamlError> {
        self.deserialize_seq(visitor).map_err(|error| error.at(self.node.span()))
    }

    fn struct_variant<V: Visitor<'de>>(
        self,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, YamlError> {
        self.deserialize_struct("", fields, visitor).map_err(|error| error.at(self.node.span()))
    }
}
