//! Ed25519 keys in PEM, so that `openssl` alone can check a bundle before its caulk is run.

use std::fmt;

use caulk_base::{Diagnostic, Source};
use caulk_image::Digest;
use openssl::error::ErrorStack;
use openssl::pkey::{Id, PKey, Private, Public};
use openssl::sign;

use super::damaged;

const MAKE_ONE: &str = "make a pair with `caulk bundle keygen`";

/// This text follows the PEM block, where other tools ignore it, so that `build` can recognise any
/// copy of the key file.
const LABEL: &str = "This key signs caulk's bundles. Keep it out of images.\n";

pub struct SecretKey(PKey<Private>);

/// A public key, known by the SHA-256 of its DER form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Signer(pub Digest);

impl SecretKey {
    pub fn generate() -> Result<Self, Diagnostic> {
        PKey::generate_ed25519().map(Self).map_err(failed)
    }

    /// `passphrase` is called only if the key is encrypted.
    pub fn from_pem(
        pem: &Source,
        passphrase: impl FnOnce() -> Result<String, Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        let is_encrypted = pem.text().contains("ENCRYPTED PRIVATE KEY");
        let passphrase = if is_encrypted { passphrase()?.replace('\0', "") } else { String::new() };
        match PKey::private_key_from_pem_passphrase(pem.text().as_bytes(), passphrase.as_bytes()) {
            Ok(key) if key.id() == Id::ED25519 => Ok(Self(key)),
            Err(_) if is_encrypted => {
                Err(Diagnostic::error(format!("the passphrase of {} is wrong", pem.name())))
            }
            _ => Err(Diagnostic::error(format!(
                "{} holds no Ed25519 private key in PEM",
                pem.name()
            ))
            .help(MAKE_ONE)),
        }
    }

    /// Finds an unencrypted Ed25519 private key anywhere in a text.
    pub(crate) fn in_plain_pem(text: &str) -> Option<Self> {
        let pem = &text[text.find("-----BEGIN PRIVATE KEY-----")?..];
        let key = PKey::private_key_from_pem_passphrase(pem.as_bytes(), b"").ok();
        key.filter(|key| key.id() == Id::ED25519).map(Self)
    }

    /// Whether a text is a file that [`Self::private_pem`] gave.
    pub(crate) fn is_labelled(text: &str) -> bool {
        text.contains(LABEL.trim_end())
    }

    pub fn private_pem(&self) -> Result<Vec<u8>, Diagnostic> {
        Ok([self.0.private_key_to_pem_pkcs8().map_err(failed)?, LABEL.into()].concat())
    }

    pub(crate) fn private_bytes(&self) -> Option<Vec<u8>> {
        self.0.raw_private_key().ok()
    }

    pub fn public_pem(&self) -> Result<Vec<u8>, Diagnostic> {
        self.0.public_key_to_pem().map_err(failed)
    }

    pub fn signer(&self) -> Result<Signer, Diagnostic> {
        Ok(Signer(Digest::of(&self.0.public_key_to_der().map_err(failed)?)))
    }

    pub(super) fn public_hex(&self) -> Result<String, Diagnostic> {
        self.0.raw_public_key().map(hex::encode).map_err(failed)
    }

    pub(super) fn sign(&self, message: &[u8]) -> Result<Vec<u8>, Diagnostic> {
        let signer = sign::Signer::new_without_digest(&self.0);
        signer.and_then(|mut signer| signer.sign_oneshot_to_vec(message)).map_err(failed)
    }
}

impl Signer {
    pub fn from_pem(pem: &Source) -> Result<Self, Diagnostic> {
        // Given an encrypted private key, OpenSSL would prompt for its passphrase.
        let is_public = !pem.text().contains("PRIVATE KEY");
        match is_public.then(|| PKey::public_key_from_pem(pem.text().as_bytes())) {
            Some(Ok(key)) if key.id() == Id::ED25519 => Self::of(&key),
            _ => {
                Err(Diagnostic::error(format!("{} holds no Ed25519 public key in PEM", pem.name()))
                    .help("give the .pub file of the key that signed the bundle"))
            }
        }
    }

    /// Verifies that the key `public_hex` made `signature`, and returns that signer.
    pub(super) fn of_signature(
        public_hex: &str,
        message: &[u8],
        signature: &[u8],
    ) -> Result<Self, Diagnostic> {
        let raw = hex::decode(public_hex).unwrap_or_default();
        let signed = |key: &PKey<Public>| {
            let verifier = sign::Verifier::new_without_digest(key);
            verifier.and_then(|mut it| it.verify_oneshot(signature, message)).unwrap_or(false)
        };
        let key = PKey::public_key_from_raw_bytes(&raw, Id::ED25519).ok().filter(signed);
        Self::of(&key.ok_or_else(|| damaged("its signature does not match"))?)
    }

    fn of(key: &PKey<Public>) -> Result<Self, Diagnostic> {
        Ok(Self(Digest::of(&key.public_key_to_der().map_err(failed)?)))
    }
}

impl fmt::Display for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

fn failed(error: ErrorStack) -> Diagnostic {
    Diagnostic::error(format!("OpenSSL failed: {error}"))
}
