//! Which arguments each type of parameter accepts, by Go's rules.

use std::vec;

use crate::error::Result;
use crate::{Context, Element, IntType, List, Map, Object, TemplateError, Text, Value};

pub enum Argument {
    Value(Value),
    /// Written in the template, so that a number takes the type that is asked for.
    Constant(Value),
    /// `nil`, or a value that is missing.
    Absent,
}

impl Argument {
    pub(crate) fn into_value(self) -> Value {
        match self {
            Self::Value(value) | Self::Constant(value) => value,
            Self::Absent => Value::Nil,
        }
    }

    pub(super) fn text_length(&self) -> usize {
        match self {
            Self::Value(Value::Text(text)) | Self::Constant(Value::Text(text)) => text.len(),
            _ => 0,
        }
    }

    pub(super) fn mismatch(self, expected: &str) -> TemplateError {
        mismatch(expected, &self.into_value())
    }
}

pub(super) fn mismatch(expected: &str, found: &Value) -> TemplateError {
    let error = TemplateError::new(format!("expected {expected}, found {}", found.describe()));
    match expected {
        _ if found.is_nil() => error.help("set the value, or give it a `default`"),
        "a string" => error.help("convert it with `toString`"),
        "an int" => error.help("convert it with `int`"),
        "a float64" => error.help("convert it with `float64`"),
        _ => error.help("check the order of the arguments; a piped value comes last"),
    }
}

impl From<Option<Value>> for Argument {
    fn from(value: Option<Value>) -> Self {
        value.map_or(Self::Absent, Self::Value)
    }
}

pub struct Arguments(vec::IntoIter<Argument>);

impl Arguments {
    pub(super) fn new(arguments: Vec<Argument>) -> Self {
        Self(arguments.into_iter())
    }

    /// Checks their number against parameters, of which each takes one or many.
    pub(super) fn counted(self, takes_many: &[bool]) -> Result<Self> {
        let least = takes_many.iter().filter(|many| !**many).count();
        let open = least < takes_many.len();
        let given = self.0.len();
        if given == least || (open && given > least) {
            return Ok(self);
        }
        let bound = if open { "at least " } else { "" };
        let plural = if least == 1 { "" } else { "s" };
        Err(TemplateError::new(format!("takes {bound}{least} argument{plural}, found {given}"))
            .help("put a call that is an argument in parentheses; a piped value counts as one"))
    }
}

/// A parameter that takes one argument.
pub trait Parameter: Sized {
    fn accept(argument: Argument, context: &mut Context<'_>) -> Result<Self>;
}

/// A parameter that takes one argument or all that are left.
pub trait Parameters: Sized {
    const MANY: bool;

    fn take(arguments: &mut Arguments, context: &mut Context<'_>) -> Result<Self>;
}

impl<T: Parameter> Parameters for T {
    const MANY: bool = false;

    fn take(arguments: &mut Arguments, context: &mut Context<'_>) -> Result<Self> {
        T::accept(arguments.0.next().unwrap_or(Argument::Absent), context)
    }
}

/// The arguments that are left.
pub struct Rest<T>(pub Vec<T>);

impl<T: Parameter> Parameters for Rest<T> {
    const MANY: bool = true;

    fn take(arguments: &mut Arguments, context: &mut Context<'_>) -> Result<Self> {
        let accepted = arguments.0.by_ref().map(|argument| T::accept(argument, context));
        accepted.collect::<Result<_>>().map(Self)
    }
}

impl Rest<Tree> {
    pub(super) fn values(self) -> Vec<Value> {
        self.0.into_iter().map(|tree| tree.0).collect()
    }
}

impl Parameter for Value {
    fn accept(argument: Argument, _: &mut Context<'_>) -> Result<Self> {
        Ok(argument.into_value())
    }
}

/// Any value that is within the limits as a whole, and so is safe to walk by recursion.
pub struct Tree(pub Value);

impl Parameter for Tree {
    fn accept(argument: Argument, context: &mut Context<'_>) -> Result<Self> {
        let value = argument.into_value();
        context.allow_walk(&value)?;
        Ok(Self(value))
    }
}

impl Parameter for Text {
    fn accept(argument: Argument, _: &mut Context<'_>) -> Result<Self> {
        match argument.into_value() {
            Value::Text(text) => Ok(text),
            other => Err(mismatch("a string", &other)),
        }
    }
}

/// With U+FFFD for each byte that is not UTF-8.
impl Parameter for String {
    fn accept(argument: Argument, context: &mut Context<'_>) -> Result<Self> {
        Ok(crate::go::quote::chars(&Text::accept(argument, context)?).collect())
    }
}

impl Parameter for bool {
    fn accept(argument: Argument, _: &mut Context<'_>) -> Result<Self> {
        match argument.into_value() {
            Value::Bool(truth) => Ok(truth),
            other => Err(mismatch("true or false", &other)),
        }
    }
}

/// Go's `int`, which an `int64` is not.
#[derive(Clone, Copy)]
pub struct Int(pub i64);

impl Int {
    /// The number as a count. A negative one is zero.
    pub(super) fn count(self) -> usize {
        usize::try_from(self.0).unwrap_or(0)
    }
}

impl From<Int> for Value {
    fn from(Int(number): Int) -> Self {
        Self::Int(number, IntType::Int)
    }
}

impl Argument {
    pub(super) fn object<T: Object + Clone>(self, expected: &str) -> Result<T> {
        let value = self.into_value();
        value.downcast().cloned().ok_or_else(|| mismatch(expected, &value))
    }

    /// An integer of exactly this type, or a constant that can be one.
    pub(super) fn integer(self, wanted: IntType, expected: &str) -> Result<i64> {
        match self {
            Self::Value(Value::Int(number, found)) if found == wanted => Ok(number),
            Self::Constant(Value::Int(number, _)) => Ok(number),
            Self::Constant(Value::Float(number)) if number as i64 as f64 == number => {
                Ok(number as i64)
            }
            other => Err(other.mismatch(expected)),
        }
    }
}

impl Parameter for Int {
    fn accept(argument: Argument, _: &mut Context<'_>) -> Result<Self> {
        argument.integer(IntType::Int, "an int").map(Self)
    }
}

impl Parameter for f64 {
    fn accept(argument: Argument, _: &mut Context<'_>) -> Result<Self> {
        match argument {
            Argument::Value(Value::Float(number)) | Argument::Constant(Value::Float(number)) => {
                Ok(number)
            }
            Argument::Constant(Value::Int(number, _)) => Ok(number as f64),
            other => Err(other.mismatch("a float64")),
        }
    }
}

impl Parameter for List {
    fn accept(argument: Argument, _: &mut Context<'_>) -> Result<Self> {
        match argument.into_value() {
            Value::List(list) => Ok(list),
            other => Err(mismatch("a list", &other)),
        }
    }
}

/// A missing map is an empty one.
impl Parameter for Map {
    fn accept(argument: Argument, _: &mut Context<'_>) -> Result<Self> {
        match argument {
            Argument::Absent => Ok(Self::default()),
            Argument::Value(Value::Map(map)) if map.element() == Element::Any => Ok(map),
            Argument::Value(Value::Map(_)) => {
                Err(TemplateError::new("expected a dict, found a map that holds only strings")
                    .help("read it with `.key` or `index`"))
            }
            other => Err(other.mismatch("a map")),
        }
    }
}
