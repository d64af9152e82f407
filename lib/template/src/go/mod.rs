//! The behaviour of Go's standard library that shows in rendered text.

pub(crate) mod float;
pub(crate) mod json;
pub(crate) mod number;
pub(crate) mod printf;
pub(crate) mod quote;
pub(crate) mod regexp;
pub(crate) mod time;
pub(crate) mod toml;
pub(crate) mod url;
mod verbs;
