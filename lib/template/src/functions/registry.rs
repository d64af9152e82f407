//! Makes template functions of Rust closures, checking their arguments by their types.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use super::parameter::{Argument, Arguments, Parameters};
use crate::error::Result;
use crate::{Context, Value};

/// Functions by name.
#[derive(Clone, Default)]
pub struct Functions(HashMap<&'static str, Function>);

impl Functions {
    /// Adds a closure that may take `&mut Context` first, and then up to six parameters.
    ///
    /// A parameter is a `Value`, [`Tree`](crate::Tree), `Text`, `String`, `bool`,
    /// [`Int`](crate::Int), `f64`, `List` or `Map`, and the last may be a [`Rest`](crate::Rest) of
    /// one of them. The closure gives anything that makes a `Value`, or a `Result` of that.
    pub fn add<Shape>(&mut self, name: &'static str, function: impl Callable<Shape>) {
        self.0.insert(name, Function::new(function));
    }

    /// Adds one closure under several names.
    pub(super) fn add_all<Shape>(
        &mut self,
        names: &[&'static str],
        function: impl Callable<Shape>,
    ) {
        let function = Function::new(function);
        self.0.extend(names.iter().map(|name| (*name, function.clone())));
    }

    /// The functions that every template has.
    pub fn standard() -> Self {
        super::standard()
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.keys().copied()
    }

    /// One of these, or else a standard one.
    pub(crate) fn get(&self, name: &str) -> Option<&Function> {
        static STANDARD: LazyLock<Functions> = LazyLock::new(super::standard);
        self.0.get(name).or_else(|| STANDARD.0.get(name))
    }
}

type Erased = dyn Fn(&mut Context<'_>, Arguments) -> Result<Value> + Send + Sync;

#[derive(Clone)]
pub struct Function(Arc<Erased>);

impl Function {
    /// See [`Functions::add`].
    pub fn new<Shape>(function: impl Callable<Shape>) -> Self {
        Self(Arc::new(move |context, arguments| function.call(context, arguments)))
    }

    pub(crate) fn call(
        &self,
        context: &mut Context<'_>,
        arguments: Vec<Argument>,
    ) -> Result<Value> {
        context.spend_bytes(arguments.iter().map(Argument::text_length).sum())?;
        let result = self.0(context, Arguments::new(arguments))?;
        if let Value::Text(text) = &result {
            context.allow_bytes(text.len())?;
            context.spend_bytes(text.len())?;
        }
        Ok(result)
    }
}

/// What a closure may give back.
pub trait Outcome {
    fn into_result(self) -> Result<Value>;
}

impl<T> Outcome for T
where
    Value: From<T>,
{
    fn into_result(self) -> Result<Value> {
        Ok(self.into())
    }
}

impl<T> Outcome for Result<T>
where
    Value: From<T>,
{
    fn into_result(self) -> Result<Value> {
        self.map(Value::from)
    }
}

/// A closure that can be a function. `Shape` only keeps the implementations apart.
pub trait Callable<Shape>: Send + Sync + 'static {
    fn call(&self, context: &mut Context<'_>, arguments: Arguments) -> Result<Value>;
}

pub enum Pure {}
pub enum WithContext {}

macro_rules! callable {
    ($($value:ident: $parameter:ident),*) => {
        impl<Closure, Out: Outcome, $($parameter: Parameters),*>
            Callable<(Pure, Out, $($parameter),*)> for Closure
        where
            Closure: Fn($($parameter),*) -> Out + Send + Sync + 'static,
        {
            fn call(&self, context: &mut Context<'_>, arguments: Arguments) -> Result<Value> {
                let _context = context;
                let _arguments = &mut arguments.counted(&[$($parameter::MANY),*])?;
                $(let $value = $parameter::take(_arguments, _context)?;)*
                self($($value),*).into_result()
            }
        }

        impl<Closure, Out: Outcome, $($parameter: Parameters),*>
            Callable<(WithContext, Out, $($parameter),*)> for Closure
        where
            Closure: Fn(&mut Context<'_>, $($parameter),*) -> Out + Send + Sync + 'static,
        {
            fn call(&self, context: &mut Context<'_>, arguments: Arguments) -> Result<Value> {
                let _arguments = &mut arguments.counted(&[$($parameter::MANY),*])?;
                $(let $value = $parameter::take(_arguments, context)?;)*
                self(context, $($value),*).into_result()
            }
        }
    };
}

callable!();
callable!(a: A);
callable!(a: A, b: B);
callable!(a: A, b: B, c: C);
callable!(a: A, b: B, c: C, d: D);
callable!(a: A, b: B, c: C, d: D, e: E);
callable!(a: A, b: B, c: C, d: D, e: E, f: F);
