//! age messages: SOPS wraps a file's data key in them, and a bundle its secrets.
//!
//! The format is age-encryption.org/v1. Its primitives are OpenSSL's, which caulk links anyway.

mod identity;
mod keyring;
mod seal;
mod ssh;

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use hmac::{Hmac, KeyInit, Mac};
use openssl::symm::{Cipher, decrypt_aead};
use sha2::Sha256;

pub(crate) use self::keyring::Keyring;
pub use self::seal::encrypt;

const INTRO: &str = "age-encryption.org/v1\n";
const NONCE_BYTES: usize = 16;
const TAG_BYTES: usize = 16;
const CHUNK_BYTES: usize = 64 * 1024;

/// The file key, wrapped for one recipient.
struct Stanza {
    kind: String,
    arguments: Vec<Vec<u8>>,
    body: Vec<u8>,
}

struct Message {
    stanzas: Vec<Stanza>,
    /// All that the header's MAC covers.
    header: String,
    mac: Vec<u8>,
    payload: Vec<u8>,
}

impl Message {
    fn from_armor(armor: &str) -> Option<Self> {
        let bytes = pem_body(armor)?;
        let marker = bytes.windows(5).position(|window| window == b"\n--- ")?;
        let (header, rest) = bytes.split_at(marker + "\n---".len());
        let (mac, payload) = rest.split_at(rest.iter().position(|byte| *byte == b'\n')?);
        let header = str::from_utf8(header).ok()?;
        let stanzas = header.strip_prefix(INTRO)?.strip_suffix("---")?.split("-> ").skip(1);
        Some(Self {
            stanzas: stanzas.filter_map(Stanza::parse).collect(),
            header: header.to_owned(),
            mac: BASE64_STANDARD_NO_PAD.decode(mac.trim_ascii()).ok()?,
            payload: payload[1..].to_vec(),
        })
    }

    fn open(&self, file_key: &[u8]) -> Option<Vec<u8>> {
        let mac = hmac(&hkdf(&[], file_key, "header")?, self.header.as_bytes())?;
        mac.verify_slice(&self.mac).ok()?;
        let (salt, sealed) = self.payload.split_at_checked(NONCE_BYTES)?;
        let (key, chunks) =
            (hkdf(salt, file_key, "payload")?, sealed.chunks(CHUNK_BYTES + TAG_BYTES));
        let count = Some(chunks.len()).filter(|count| *count > 0)?;
        let open = |(index, chunk)| unseal(&key, chunk_nonce(index, count), chunk);
        Some(chunks.enumerate().map(open).collect::<Option<Vec<_>>>()?.concat())
    }
}

/// A chunk's number, and whether it is the last.
fn chunk_nonce(index: usize, count: usize) -> [u8; 12] {
    let mut nonce = [0; 12];
    nonce[3..11].copy_from_slice(&(index as u64).to_be_bytes());
    nonce[11] = u8::from(index + 1 >= count);
    nonce
}

impl Stanza {
    fn parse(text: &str) -> Option<Self> {
        let (first, body) = text.split_once('\n')?;
        let mut words = first.split(' ');
        let decode = |text: &str| BASE64_STANDARD_NO_PAD.decode(text).ok();
        Some(Self {
            kind: words.next()?.to_owned(),
            arguments: words.map(decode).collect::<Option<_>>()?,
            body: decode(&body.replace('\n', ""))?,
        })
    }
}

/// What stands between `-----BEGIN` and `-----END`.
fn pem_body(text: &str) -> Option<Vec<u8>> {
    let lines = text.lines().map(str::trim).filter(|line| !line.starts_with("-----"));
    BASE64_STANDARD.decode(lines.collect::<String>()).ok()
}

fn hmac(key: &[u8], text: &[u8]) -> Option<Hmac<Sha256>> {
    Some(Hmac::new_from_slice(key).ok()?.chain_update(text))
}

/// HKDF-SHA-256, for one block of output.
fn hkdf(salt: &[u8], secret: &[u8], label: &str) -> Option<Vec<u8>> {
    let key = hmac(salt, secret)?.finalize().into_bytes();
    Some(hmac(&key, label.as_bytes())?.chain_update([1]).finalize().into_bytes().to_vec())
}

fn unseal(key: &[u8], nonce: [u8; 12], sealed: &[u8]) -> Option<Vec<u8>> {
    let (data, tag) = sealed.split_last_chunk::<TAG_BYTES>()?;
    decrypt_aead(Cipher::chacha20_poly1305(), key, Some(&nonce), &[], data, tag).ok()
}
