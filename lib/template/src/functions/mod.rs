//! The functions that templates can call, one module a subject.

mod builtin;
mod casing;
mod comparison;
mod crypto;
mod dates;
mod decimal;
mod defaults;
mod dicts;
mod encoding;
mod environment;
mod formats;
mod lists;
mod math;
mod network;
mod parameter;
mod paths;
mod prose;
mod random;
mod regexp;
mod registry;
mod semver;
mod strings;

pub(crate) use self::dates::Time;
pub(crate) use self::parameter::Argument;
pub use self::parameter::{Int, Rest, Tree};
pub(crate) use self::random::Random;
pub(crate) use self::regexp::Patterns;
pub use self::registry::{Function, Functions};
pub use self::semver::satisfies;
use crate::Value;

/// Go's own functions, Sprig's and sealos'.
pub(crate) fn standard() -> Functions {
    let mut functions = Functions::default();
    for register in [
        builtin::register,
        casing::register,
        comparison::register,
        crypto::register,
        dates::register,
        decimal::register,
        defaults::register,
        dicts::register,
        encoding::register,
        environment::register,
        formats::register,
        lists::register,
        math::register,
        network::register,
        paths::register,
        prose::register,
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
        Value::Int(_, int_type) => dates::integer_method(*int_type, name),
        _ => None,
    }
}
