//! Makes an age message that each of several public keys opens.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use caulk_base::Diagnostic;
use hmac::Mac;
use openssl::pkey::PKey;
use openssl::rand::rand_bytes;
use openssl::symm::{Cipher, encrypt_aead};

use super::identity::{agree, from_bech32};
use super::{CHUNK_BYTES, INTRO, NONCE_BYTES, TAG_BYTES, chunk_nonce, hkdf, hmac};

const ARMOR_COLUMNS: usize = 64;

/// `plain` in age's armor, for recipients of the form `age1…`.
pub fn encrypt(plain: &[u8], recipients: &[String]) -> Result<String, Diagnostic> {
    let key = |text: &String| {
        from_bech32("age", text).filter(|key| key.len() == 32).ok_or_else(|| {
            // It may be a private key that was given by mistake.
            let start: String = text.chars().take(12).collect();
            Diagnostic::error(format!("`{start}…` is no age public key"))
                .help("give one of the form age1…, as `age-keygen -y` prints it")
        })
    };
    let keys = recipients.iter().map(key).collect::<Result<Vec<_>, _>>()?;
    let message = message(plain, &keys).ok_or_else(|| Diagnostic::error("cannot encrypt"))?;
    let mut armor = "-----BEGIN AGE ENCRYPTED FILE-----\n".to_owned();
    for line in message.chunks(ARMOR_COLUMNS / 4 * 3) {
        armor += &(BASE64_STANDARD.encode(line) + "\n");
    }
    Ok(armor + "-----END AGE ENCRYPTED FILE-----\n")
}

fn message(plain: &[u8], recipients: &[Vec<u8>]) -> Option<Vec<u8>> {
    let (mut file_key, mut salt) = ([0; 16], [0; NONCE_BYTES]);
    rand_bytes(&mut file_key).and_then(|()| rand_bytes(&mut salt)).ok()?;
    let stanzas = recipients.iter().map(|recipient| stanza(&file_key, recipient));
    let header = format!("{INTRO}{}---", stanzas.collect::<Option<String>>()?);
    let mac = hmac(&hkdf(&[], &file_key, "header")?, header.as_bytes())?.finalize().into_bytes();
    let mut bytes = format!("{header} {}\n", BASE64_STANDARD_NO_PAD.encode(mac)).into_bytes();
    bytes.extend(salt);
    let (key, count) = (hkdf(&salt, &file_key, "payload")?, plain.len().div_ceil(CHUNK_BYTES));
    let mut chunks = plain.chunks(CHUNK_BYTES);
    for index in 0..count.max(1) {
        bytes.extend(seal(&key, chunk_nonce(index, count), chunks.next().unwrap_or_default())?);
    }
    Some(bytes)
}

fn stanza(file_key: &[u8], recipient: &[u8]) -> Option<String> {
    let own = PKey::generate_x25519().ok()?;
    let share = own.raw_public_key().ok()?;
    let salt = [&share, recipient].concat();
    let key = hkdf(&salt, &agree(&own, recipient)?, "age-encryption.org/v1/X25519")?;
    let [share, body] =
        [share, seal(&key, [0; 12], file_key)?].map(|it| BASE64_STANDARD_NO_PAD.encode(it));
    Some(format!("-> X25519 {share}\n{body}\n"))
}

fn seal(key: &[u8], nonce: [u8; 12], plain: &[u8]) -> Option<Vec<u8>> {
    let (cipher, mut tag) = (Cipher::chacha20_poly1305(), [0; TAG_BYTES]);
    let sealed = encrypt_aead(cipher, key, Some(&nonce), &[], plain, &mut tag).ok()?;
    Some([sealed.as_slice(), &tag].concat())
}
