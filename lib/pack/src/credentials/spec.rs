//! Looks through every text of a Spec.

use caulk_base::Diagnostic;
use caulk_fetch::Url;
use caulk_secrets::mask::Credential;
use caulk_spec::{Spec, mask};
use serde_json::Value;

use super::search::Wanted;
use super::{Findings, Search};

impl Search<'_> {
    /// Searches a Spec that still has its secrets for forbidden keys. Secrets are encrypted in a
    /// bundle, but the site can read them.
    pub(crate) fn keys_in(&self, spec: &Spec, findings: &mut Findings) -> Result<(), Diagnostic> {
        each_text(&tree(spec)?, "spec", &mut |field, text| {
            self.bytes(text.as_bytes(), &place(field, text), Wanted::Keys, findings);
        });
        Ok(())
    }

    /// Searches a Spec as it is written to the bundle, with references in place of its secrets.
    pub(crate) fn spec(&self, spec: &Spec, findings: &mut Findings) -> Result<(), Diagnostic> {
        each_text(&tree(spec)?, "spec", &mut |field, text| {
            if is_env(field) && !caulk_secrets::has_reference(text) {
                self.variable(text, "", findings);
                // A variable with a sensitive name is reported however short its value is.
                let key = place(field, text);
                if mask::is_sensitive(&key) && !text.ends_with(&format!("{key}=")) {
                    findings.name(&key, Credential::Named);
                }
            } else if !is_env(field) {
                self.text(text.as_bytes(), field, findings);
            }
            let query = text.split_once('?').filter(|_| Url::is_meant(text)).unwrap_or_default().1;
            let mut keys = query.split('&').filter_map(|pair| Some(pair.split_once('=')?.0));
            if keys.any(mask::is_sensitive) {
                findings.name(field, "a URL with a token");
            }
        });
        Ok(())
    }
}

fn is_env(field: &str) -> bool {
    field.ends_with(".env") || field.ends_with(".envs")
}

/// The name of a place in a finding: a variable's key, or else the field.
fn place(field: &str, text: &str) -> String {
    text.split_once('=').filter(|_| is_env(field)).map_or(field, |(key, _)| key).to_owned()
}

fn tree(spec: &Spec) -> Result<Value, Diagnostic> {
    serde_json::to_value(spec)
        .map_err(|error| Diagnostic::error(format!("cannot write the Clusterfile: {error}")))
}

fn each_text(value: &Value, field: &str, visit: &mut dyn FnMut(&str, &str)) {
    match value {
        Value::String(text) => visit(field, text),
        Value::Array(items) => items.iter().for_each(|item| each_text(item, field, visit)),
        Value::Object(fields) => {
            fields.iter().for_each(|(key, it)| each_text(it, &format!("{field}.{key}"), visit));
        }
        _ => {}
    }
}
