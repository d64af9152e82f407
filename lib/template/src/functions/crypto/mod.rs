//! Keys, certificates, passwords and ciphers. They draw on the rendering's seed, so they can be
//! repeated.

mod certificates;
mod keys;
mod passwords;
mod signature;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use openssl::error::ErrorStack;
use openssl::symm::{self, Cipher};

use super::encoding::from_base64;
use crate::error::Result;
use crate::{Context, Functions, TemplateError, Text};

/// What making a key or hashing a password costs, in steps.
const SLOW_WORK: usize = 20_000;

const AES_BLOCK: usize = 16;

pub(super) fn register(functions: &mut Functions) {
    certificates::register(functions);
    keys::register(functions);
    passwords::register(functions);
    functions.add("encryptAES", encrypt);
    functions.add("decryptAES", decrypt);
}

impl From<ErrorStack> for TemplateError {
    fn from(stack: ErrorStack) -> Self {
        let reason = stack.errors().first().and_then(|error| error.reason());
        Self::new(format!("OpenSSL failed: {}", reason.unwrap_or("it gave no reason")))
    }
}

/// Sprig truncates the password or pads it with zeros, and uses no key derivation.
fn aes_key(password: &[u8]) -> Vec<u8> {
    password.iter().copied().chain(std::iter::repeat(0)).take(32).collect()
}

fn encrypt(context: &mut Context<'_>, password: Text, text: Text) -> Result<String> {
    if text.is_empty() {
        return Ok(String::new());
    }
    let vector: [u8; AES_BLOCK] = context.random().array()?;
    let ciphertext =
        symm::encrypt(Cipher::aes_256_cbc(), &aes_key(&password), Some(&vector), &text)?;
    Ok(BASE64_STANDARD.encode([vector.as_slice(), &ciphertext].concat()))
}

fn decrypt(password: Text, text: Text) -> Result<Vec<u8>> {
    if text.is_empty() {
        return Ok(Vec::new());
    }
    let opened =
        from_base64(&text)?.split_at_checked(AES_BLOCK).and_then(|(vector, ciphertext)| {
            symm::decrypt(Cipher::aes_256_cbc(), &aes_key(&password), Some(vector), ciphertext).ok()
        });
    opened.ok_or_else(|| "the password is wrong, or the text is not from `encryptAES`".into())
}
