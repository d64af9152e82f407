//! Semantic versions, read as leniently as Sprig reads them: `v1.2` is one.

mod constraint;
mod version;

use self::version::Version;
use crate::error::Result;
use crate::{Functions, Value};

pub(super) fn register(functions: &mut Functions) {
    functions.add("semver", |text: String| Version::parse(&text).map(Value::object));
    functions.add("semverCompare", |constraints: String, version: String| {
        satisfies(&version, &constraints)
    });
}

/// Whether a version meets constraints such as `~1.2, !=1.2.5`.
pub fn satisfies(version: &str, constraints: &str) -> Result<bool> {
    constraint::allows(constraints, &Version::parse(version)?)
}
