//! The functions that templates can call, one module a subject.

mod builtin;
mod comparison;
mod defaults;
mod dicts;
mod encoding;
mod environment;
mod formats;
mod lists;
mod math;
mod parameter;
mod random;
mod regexp;
mod registry;
mod semver;
mod strings;

pub(crate) use self::parameter::Argument;
pub use self::parameter::{Int, Rest, Tree};
pub(crate) use self::random::Random;
pub(crate) use self::regexp::Patterns;
pub use self::registry::{Function, Functions};
use crate::Value;

/// Go's own functions, Sprig's and sealos'.
pub(crate) fn standard() -> Functions {
    let mut functions = Functions::default();
    for register in [
        builtin::register,
        comparison::register,
        defaults::register,
        dicts::register,
        encoding::register,
        environment::register,
        formats::register,
        lists::register,
        math::register,
        random::register,
        regexp::register,
        semver::register,
        strings::register,
    ] {
        register(&mut functions);
    }
    functions
}

pub(crate) fn method(receiver: &Value, name: &str) -> Option<Function> {
    match receiver {
        Value::Object(object) => object.method(name),
        _ => None,
    }
}
