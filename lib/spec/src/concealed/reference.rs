//! Parses `ref+caulk://FIELD~NUMBER?check=DIGITS`, and refuses a reference whose secret is unknown.

use caulk_base::Diagnostic;

use super::each_text;
use crate::Spec;

pub(crate) const SCHEME: &str = "ref+caulk://";
pub(super) const CHECK: &str = "?check=";

pub(super) fn without_check(text: &str) -> &str {
    text.rsplit_once(CHECK).filter(|_| text.contains(SCHEME)).map_or(text, |(plain, _)| plain)
}

pub(super) fn without_number(reference: &str) -> &str {
    let numbered = reference.rsplit_once('~').filter(|(_, number)| number.parse::<u32>().is_ok());
    numbered.map_or(reference, |(plain, _)| plain)
}

/// The field that a reference in `text` names.
fn field_in(text: &str) -> Option<&str> {
    let (_, rest) = text.split_once(SCHEME)?;
    rest.split(|c: char| c.is_whitespace() || "?'\"".contains(c)).next()
}

/// Refuses a text that holds a reference, which a host would take for the secret itself.
pub fn require_secret(text: &str) -> Result<(), Diagnostic> {
    field_in(text).map_or(Ok(()), |field| Err(missing(field)))
}

fn missing(field: &str) -> Diagnostic {
    Diagnostic::error(format!("this machine has no stored secret `{field}`")).help(
        "bring it with `caulk apply -f` and the file that has the secret, or with its --bundle",
    )
}

impl Spec {
    /// The field of the first secret for which the Spec has only a reference, and no value.
    pub fn reference_to_secret(&self) -> Option<String> {
        let mut found = None;
        each_text(&mut serde_json::to_value(self).ok()?, "", &mut |_, text| {
            found = found.take().or(field_in(text).map(str::to_owned));
        });
        found
    }

    /// Refuses a Spec that still holds a reference in place of a secret.
    pub fn require_secrets(&self) -> Result<(), Diagnostic> {
        self.reference_to_secret().map_or(Ok(()), |field| Err(missing(&field)))
    }
}
