//! What templates compute with: Go's values, as far as templates can tell them apart.

mod collection;
mod text;
mod yaml;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use caulk_base::Limits;

pub use self::collection::{Element, List, Map};
pub use self::text::Text;
use crate::{Function, TemplateError, go};

/// Clones share their content, and a change to a map shows in every clone of it.
#[derive(Clone, Default)]
pub enum Value {
    #[default]
    Nil,
    Bool(bool),
    Int(i64, IntType),
    Float(f64),
    Complex(f64, f64),
    Text(Text),
    List(List),
    Map(Map),
    Object(Arc<dyn Object>),
}

/// Which of Go's integer types a number has. `typeOf`, `deepEqual` and `has` can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntType {
    Int,
    Int64,
    Uint8,
    /// Kept as the `i64` with the same bits.
    Uint64,
    Duration,
    Month,
    Weekday,
}

/// A value that is a struct in Go, such as a time or a version.
pub trait Object: Any + Send + Sync {
    /// The type's name, as `typeOf` gives it. A leading `*` makes it a pointer.
    fn type_name(&self) -> &'static str;

    /// The text that a template prints for it.
    fn text(&self) -> Text;

    /// The data that `toJson` and `toYaml` write.
    fn data(&self) -> Value {
        self.text().into()
    }

    /// The fields of a plain struct, in their order.
    fn members(&self) -> &[(&'static str, Value)] {
        &[]
    }

    fn field(&self, name: &str) -> Option<Value> {
        self.members().iter().find(|(key, _)| *key == name).map(|(_, value)| value.clone())
    }

    /// A function that takes the object as its first argument.
    fn method(&self, _name: &str) -> Option<Function> {
        None
    }
}

impl Value {
    pub fn list(items: impl IntoIterator<Item = Value>) -> Self {
        Self::List(items.into_iter().collect())
    }

    pub fn map(entries: impl IntoIterator<Item = (String, Value)>) -> Self {
        Self::Map(entries.into_iter().map(|(key, value)| (key.into(), value)).collect())
    }

    pub fn object(object: impl Object) -> Self {
        Self::Object(Arc::new(object))
    }

    /// Reads JSON as Go does, with every number a `float64`.
    pub fn from_json(text: &str) -> Option<Self> {
        go::json::read(text).ok()
    }

    /// As `toJson` writes it, if it can.
    pub fn to_json(&self) -> Option<String> {
        go::json::write(self, go::json::Style::Compact).ok()
    }

    /// As `printf` writes it by one directive, such as `%05d`.
    pub fn formatted(&self, directive: &str, limits: &Limits) -> Result<Text, TemplateError> {
        let values = std::slice::from_ref(self);
        Ok(go::printf::sprintf(directive.as_bytes(), values, limits.template_bytes)?.into())
    }

    /// Whether `if` takes it as true.
    pub fn is_true(&self) -> bool {
        match self {
            Self::Nil => false,
            Self::Bool(truth) => *truth,
            Self::Int(number, _) => *number != 0,
            Self::Float(number) => *number != 0.0,
            Self::Complex(real, imaginary) => *real != 0.0 || *imaginary != 0.0,
            Self::Text(text) => !text.is_empty(),
            Self::List(list) => !list.is_empty(),
            Self::Map(map) => !map.is_empty(),
            Self::Object(_) => true,
        }
    }

    pub(crate) fn is_nil(&self) -> bool {
        matches!(self, Self::Nil)
    }

    /// A copy that shares no map with the original.
    #[must_use]
    pub fn deep_copy(&self) -> Self {
        match self {
            Self::List(list) if !list.is_nil() => {
                List::of(list.element(), list.iter().map(Self::deep_copy)).into()
            }
            Self::Map(map) => {
                let entries = map.entries().into_iter();
                Map::of(map.element(), entries.map(|(key, item)| (key, item.deep_copy()))).into()
            }
            other => other.clone(),
        }
    }

    /// As Go's `%v` prints it.
    pub fn to_text(&self) -> Text {
        match self {
            Self::Text(text) => text.clone(),
            other => go::printf::plain(other).into(),
        }
    }

    pub(crate) fn downcast<T: Object>(&self) -> Option<&T> {
        match self {
            Self::Object(object) => (object.as_ref() as &dyn Any).downcast_ref(),
            _ => None,
        }
    }

    /// As Go's `%T` prints it.
    pub(crate) fn type_name(&self) -> String {
        match self {
            Self::Nil => "<nil>".to_owned(),
            Self::Int(_, IntType::Duration) => "time.Duration".to_owned(),
            Self::Int(_, IntType::Month) => "time.Month".to_owned(),
            Self::Int(_, IntType::Weekday) => "time.Weekday".to_owned(),
            Self::List(list) => format!("[]{}", list.element().type_name()),
            Self::Map(map) => format!("map[string]{}", map.element().type_name()),
            Self::Object(object) => object.type_name().to_owned(),
            other => other.kind().to_owned(),
        }
    }

    /// The name of Go's `reflect.Kind`.
    pub(crate) fn kind(&self) -> &'static str {
        match self {
            Self::Nil => "invalid",
            Self::Bool(_) => "bool",
            Self::Int(_, IntType::Int | IntType::Month | IntType::Weekday) => "int",
            Self::Int(_, IntType::Int64 | IntType::Duration) => "int64",
            Self::Int(_, IntType::Uint8) => "uint8",
            Self::Int(_, IntType::Uint64) => "uint64",
            Self::Float(_) => "float64",
            Self::Complex(..) => "complex128",
            Self::Text(_) => "string",
            Self::List(_) => "slice",
            Self::Map(_) => "map",
            Self::Object(object) if object.type_name().starts_with('*') => "ptr",
            Self::Object(_) => "struct",
        }
    }

    /// Names the value's type for an error message. It never shows the content, which may be a
    /// password.
    pub fn describe(&self) -> String {
        match self {
            Self::Nil => "no value".to_owned(),
            Self::List(_) => "a list".to_owned(),
            Self::Map(_) => "a map".to_owned(),
            Self::Int(_, IntType::Int | IntType::Int64) => format!("an {}", self.kind()),
            other => format!("a {}", other.type_name()),
        }
    }
}

impl IntType {
    /// The number that `bits` stand for in this type.
    pub(crate) fn widen(self, bits: i64) -> i128 {
        if self == Self::Uint64 { bits.cast_unsigned().into() } else { bits.into() }
    }
}

/// Go's `reflect.DeepEqual`: the types must be the same too.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Nil, Self::Nil) => true,
            (Self::Bool(a), Self::Bool(b)) => a == b,
            (Self::Int(a, a_type), Self::Int(b, b_type)) => (a, a_type) == (b, b_type),
            (Self::Float(a), Self::Float(b)) => a == b,
            (Self::Complex(a, a_i), Self::Complex(b, b_i)) => (a, a_i) == (b, b_i),
            (Self::Text(a), Self::Text(b)) => a == b,
            (Self::List(a), Self::List(b)) => {
                (a.element(), a.is_nil()) == (b.element(), b.is_nil()) && **a == **b
            }
            (Self::Map(a), Self::Map(b)) => {
                a.element() == b.element() && a.entries() == b.entries()
            }
            (Self::Object(a), Self::Object(b)) => {
                a.type_name() == b.type_name() && a.text() == b.text()
            }
            _ => false,
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Value({})", self.type_name())
    }
}

macro_rules! value_from {
    ($($source:ty => $convert:expr,)*) => {$(
        impl From<$source> for Value {
            fn from(source: $source) -> Self {
                ($convert)(source)
            }
        }
    )*};
}

value_from! {
    bool => Self::Bool,
    i64 => |number| Self::Int(number, IntType::Int64),
    usize => |count| Self::Int(count as i64, IntType::Int),
    f64 => Self::Float,
    Text => Self::Text,
    &str => |text: &str| Self::Text(text.into()),
    String => |text: String| Self::Text(text.into()),
    Vec<u8> => |bytes: Vec<u8>| Self::Text(bytes.into()),
    List => Self::List,
    Map => Self::Map,
}
