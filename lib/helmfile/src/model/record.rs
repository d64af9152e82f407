//! Declares a struct together with how it is read and written.

use caulk_base::{Diagnostic, did_you_mean};
use caulk_yaml::Node;

/// Each field names its key. One marked `always` is written even when it is zero.
macro_rules! record {
    ($(#[$about:meta])* $name:ident {
        $($(#[$note:meta])* $field:ident: $type:ty = $key:literal $($always:ident)?,)*
    }) => {
        $(#[$about])*
        #[derive(Clone, Default)]
        pub struct $name {
            $($(#[$note])* pub $field: $type,)*
            /// The mapping that it was read from, whose nodes know their places.
            pub written: caulk_yaml::Node,
        }

        impl $crate::model::Field for $name {
            const LAYOUT: super::Layout = super::Layout::of(super::Shape::Record(&[
                $(($key, <$type as super::Field>::LAYOUT)),*
            ]));

            fn parse(node: &caulk_yaml::Node) -> Result<Self, caulk_base::Diagnostic> {
                let mapping = node.as_mapping();
                let mapping = mapping.ok_or_else(|| super::field::expected("a mapping", node))?;
                let mut record = Self { written: node.clone(), ..Self::default() };
                for (key, value) in mapping.entries() {
                    match key.text().unwrap_or_default() {
                        $($key => record.$field = $crate::model::Field::read(value)?,)*
                        _ => return Err(super::record::unknown(key, &[$($key),*])),
                    }
                }
                Ok(record)
            }

            fn to_node(&self) -> caulk_yaml::Node {
                let mut mapping = caulk_yaml::Mapping::default();
                $(if !stringify!($($always)?).is_empty() || !self.$field.is_zero() {
                    mapping.insert($key, self.$field.to_node());
                })*
                caulk_yaml::Node::from(mapping).in_order()
            }

            fn is_zero(&self) -> bool {
                $(self.$field.is_zero())&&*
            }
        }
    };
}

pub(super) use record;

pub(super) fn unknown(key: &Node, known: &[&str]) -> Diagnostic {
    let name = key.text().unwrap_or_default();
    Diagnostic::error(format!("unknown field `{name}`"))
        .at(key.span())
        .help(did_you_mean(name, known.iter().copied()))
}
