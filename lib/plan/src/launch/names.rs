//! Names as Kubernetes and helm accept them, checked before any host is touched.

use caulk_base::Diagnostic;
use caulk_yaml::Spanned;

/// A launch's `namespace`, which Go programs write as `""` when it is not set.
pub(super) fn namespace(given: Option<&Spanned<String>>) -> Result<Option<&String>, Diagnostic> {
    let Some(name) = given.filter(|name| !name.is_empty()) else { return Ok(None) };
    label(name, "a namespace").map_err(|error| error.at(name.span.as_ref()))?;
    Ok(Some(name))
}

pub(crate) fn label(name: &str, what: &str) -> Result<(), Diagnostic> {
    check(
        name.len() <= 63 && is_label(name),
        name,
        what,
        "up to 63 lower-case letters, digits and `-`",
    )
}

pub(crate) fn subdomain(name: &str, what: &str) -> Result<(), Diagnostic> {
    let is_valid = name.len() <= 253 && name.split('.').all(is_label);
    check(is_valid, name, what, "up to 253 lower-case letters, digits, `-` and `.`")
}

pub(super) fn release(name: &str) -> Result<(), Diagnostic> {
    let is_valid = name.len() <= 53 && name.split('.').all(is_label);
    check(is_valid, name, "a helm release", "up to 53 lower-case letters, digits, `-` and `.`")
}

fn is_label(name: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.starts_with(is_edge)
        && name.ends_with(is_edge)
        && name.chars().all(|c| is_edge(c) || c == '-')
}

fn check(is_valid: bool, name: &str, what: &str, rule: &str) -> Result<(), Diagnostic> {
    if is_valid {
        Ok(())
    } else {
        Err(Diagnostic::error(format!("{name:?} cannot name {what}, which takes {rule}")))
    }
}
