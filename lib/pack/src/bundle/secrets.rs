//! A Clusterfile's secrets, which a bundle holds only encrypted.

use caulk_base::Diagnostic;
use caulk_secrets::Secrets;
use caulk_spec::Concealed;
use serde::{Deserialize, Serialize};

use super::Inputs;

/// The name of the secrets among the inputs. No URL can have this name.
pub const SECRETS: &str = "secrets.age";

#[derive(Serialize, Deserialize)]
struct Plain {
    version: u32,
    secrets: Concealed,
}

impl Inputs {
    /// Encrypts and adds the secrets, and returns a note on who can read them.
    pub(super) fn add_secrets(
        &mut self,
        secrets: Concealed,
        recipients: &[String],
    ) -> Result<Diagnostic, Diagnostic> {
        if recipients.is_empty() {
            return Err(Diagnostic::error(
                "the Clusterfile has secrets, and a bundle holds those only encrypted",
            )
            .help("name the site's age public key with --encrypt-to age1…"));
        }
        let plain = serde_json::to_vec(&Plain { version: 1, secrets })
            .map_err(|error| Diagnostic::error(format!("cannot write the secrets: {error}")))?;
        self.0.insert(SECRETS.to_owned(), caulk_secrets::encrypt(&plain, recipients)?.into_bytes());
        let keys = recipients.join(", ");
        Ok(Diagnostic::note(format!("the Clusterfile's secrets go in encrypted for {keys}"))
            .help("on site, `apply` finds the private key where sops does"))
    }

    /// Decrypts the secrets that the references in the bundle's Clusterfile stand for.
    pub fn secrets(&self, keys: &Secrets) -> Result<Concealed, Diagnostic> {
        let Some(armor) = self.0.get(SECRETS) else { return Ok(Concealed::default()) };
        let plain = keys.decrypt_age(&String::from_utf8_lossy(armor));
        match serde_json::from_slice(&plain.map_err(|it| it.context("the bundle's secrets"))?) {
            Ok(Plain { version: 1, secrets }) => Ok(secrets),
            _ => Err(Diagnostic::error("this caulk cannot read the bundle's secrets")
                .help("use the one in the bundle's bin/")),
        }
    }
}
