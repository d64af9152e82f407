//! One encrypted value: `ENC[AES256_GCM,data:…,iv:…,tag:…,type:str]`.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_yaml::Node;
use openssl::symm::{Cipher, decrypt_aead};

pub(super) const KEY_BYTES: usize = 32;

pub(super) struct EncryptedValue {
    data: Vec<u8>,
    iv: Vec<u8>,
    tag: [u8; 16],
    kind: String,
}

impl EncryptedValue {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let mut fields = text.strip_prefix("ENC[AES256_GCM,")?.strip_suffix(']')?.split(',');
        let mut bytes = |name| BASE64_STANDARD.decode(fields.next()?.strip_prefix(name)?).ok();
        let data = bytes("data:")?;
        let iv = bytes("iv:")?;
        let tag = bytes("tag:")?.try_into().ok()?;
        let kind = fields.next()?.strip_prefix("type:")?.to_owned();
        Some(Self { data, iv, tag, kind })
    }

    pub(super) fn is_comment(&self) -> bool {
        self.kind == "comment"
    }

    /// Fails if the value was changed, or was encrypted with another `binding`.
    pub(super) fn decrypt_with(&self, key: &[u8], binding: &str) -> Option<Vec<u8>> {
        let cipher = Cipher::aes_256_gcm();
        let binding = binding.as_bytes();
        let iv = Some(self.iv.as_slice()).filter(|iv| !iv.is_empty())?;
        decrypt_aead(cipher, key, Some(iv), binding, &self.data, &self.tag).ok()
    }

    /// Returns the decrypted bytes as a node, and in the form that the MAC hashes.
    pub(super) fn typed(&self, plain: Vec<u8>) -> (Node, Vec<u8>) {
        let Ok(text) = str::from_utf8(&plain) else { return (Node::binary(&plain), plain) };
        match self.kind.as_str() {
            "bool" => {
                let truth = text.eq_ignore_ascii_case("true");
                (Node::plain(truth.to_string()), python_bool(truth).into())
            }
            "int" | "float" | "time" => (Node::plain(text), plain),
            _ => (Node::string(text), plain),
        }
    }
}

/// sops began in Python, and still hashes booleans as Python prints them.
pub(super) fn python_bool(truth: bool) -> &'static str {
    if truth { "True" } else { "False" }
}
