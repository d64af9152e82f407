//! serde's complaints, in the words of YAML and without the value.

use std::fmt::Display;

use caulk_base::did_you_mean;
use serde::de::{Expected, Unexpected};

use crate::YamlError;

pub(super) fn mismatch(expected: &str, found: &str) -> YamlError {
    YamlError::new(format!("expected {expected}, found {found}"))
}

impl serde::de::Error for YamlError {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message.to_string())
    }

    fn invalid_type(found: Unexpected<'_>, expected: &dyn Expected) -> Self {
        mismatch(&expectation(expected), kind(found))
    }

    fn invalid_value(_: Unexpected<'_>, expected: &dyn Expected) -> Self {
        Self::new(format!("expected {}", expectation(expected)))
    }

    fn invalid_length(length: usize, expected: &dyn Expected) -> Self {
        mismatch(&expectation(expected), &format!("a list of {length}"))
    }

    fn unknown_variant(typed: &str, choices: &'static [&'static str]) -> Self {
        Self::new("this is not one of the allowed values")
            .help(did_you_mean(typed, choices.iter().copied()))
    }

    fn unknown_field(typed: &str, known: &'static [&'static str]) -> Self {
        Self::new(format!("unknown field `{typed}`"))
            .help(did_you_mean(typed, known.iter().copied()))
    }

    fn missing_field(field: &'static str) -> Self {
        Self::new(format!("the field `{field}` is missing"))
    }

    fn duplicate_field(field: &'static str) -> Self {
        Self::new(format!("the field `{field}` is given twice, under two of its names"))
    }
}

impl serde::ser::Error for YamlError {
    fn custom<T: Display>(message: T) -> Self {
        Self::new(message.to_string())
    }
}

fn kind(found: Unexpected<'_>) -> &'static str {
    match found {
        Unexpected::Bool(_) => "a boolean",
        Unexpected::Unsigned(_) | Unexpected::Signed(_) | Unexpected::Float(_) => "a number",
        Unexpected::Char(_) | Unexpected::Str(_) => "a string",
        Unexpected::Bytes(_) => "binary data",
        Unexpected::Unit | Unexpected::Option => "nothing",
        Unexpected::Seq => "a list",
        Unexpected::Map => "a mapping",
        _ => "another kind of value",
    }
}

fn expectation(expected: &dyn Expected) -> String {
    let text = expected.to_string();
    match text.as_str() {
        "a sequence" => "a list".to_owned(),
        "a map" => "a mapping".to_owned(),
        _ if text.starts_with("struct ") => "a mapping".to_owned(),
        _ => text,
    }
}
