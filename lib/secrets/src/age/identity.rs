//! The kinds of private key, and how each unwraps a file key.

use openssl::derive::Deriver;
use openssl::md::Md;
use openssl::pkey::{Id, PKey, Private};
use openssl::pkey_ctx::PkeyCtx;
use openssl::rsa::Padding;

use super::{Stanza, hkdf, unseal};

const PREFIX: &str = "age-secret-key-";
const BECH32_DIGITS: &str = "qpzry9x8gf2tvdw0s3jn54khce6mua7l";
const BECH32_CHECK_DIGITS: usize = 6;

pub(super) enum Identity {
    X25519(PKey<Private>),
    /// The key moved to the X25519 curve, and the public key as SSH sends it.
    SshEd25519(PKey<Private>, Vec<u8>),
    SshRsa(PKey<Private>),
}

impl Identity {
    /// From `AGE-SECRET-KEY-1…`.
    pub(super) fn parse(text: &str) -> Option<Self> {
        x25519_key(&from_bech32(PREFIX, text)?).map(Self::X25519)
    }

    /// The file key, if the stanza was made for this identity.
    pub(super) fn unwrap(&self, stanza: &Stanza) -> Option<Vec<u8>> {
        let label = format!("age-encryption.org/v1/{}", stanza.kind);
        let open = |key: &PKey<Private>, share: &[u8], secret: &[u8]| {
            let salt = [share, &key.raw_public_key().ok()?].concat();
            unseal(&hkdf(&salt, secret, &label)?, [0; 12], &stanza.body)
        };
        match (self, stanza.kind.as_str(), stanza.arguments.as_slice()) {
            (Self::X25519(key), "X25519", [share]) => open(key, share, &agree(key, share)?),
            (Self::SshEd25519(key, public), "ssh-ed25519", [_, share]) => {
                let tweak = x25519_key(&hkdf(public, &[], &label)?)?;
                open(key, share, &agree(&tweak, &agree(key, share)?)?)
            }
            (Self::SshRsa(key), "ssh-rsa", [_]) => {
                let mut context = PkeyCtx::new(key).ok()?;
                context.decrypt_init().ok()?;
                context.set_rsa_padding(Padding::PKCS1_OAEP).ok()?;
                context.set_rsa_oaep_md(Md::sha256()).ok()?;
                context.set_rsa_oaep_label(label.as_bytes()).ok()?;
                let mut file_key = Vec::new();
                context.decrypt_to_vec(&stanza.body, &mut file_key).ok().map(|_| file_key)
            }
            _ => None,
        }
    }
}

pub(super) fn x25519_key(bytes: &[u8]) -> Option<PKey<Private>> {
    PKey::private_key_from_raw_bytes(bytes, Id::X25519).ok()
}

pub(super) fn from_bech32(prefix: &str, text: &str) -> Option<Vec<u8>> {
    let text = text.to_ascii_lowercase();
    let digits = text.strip_prefix(prefix)?.strip_prefix('1')?.chars();
    let digits: Vec<u32> =
        digits.map(|digit| Some(BECH32_DIGITS.find(digit)? as u32)).collect::<Option<_>>()?;
    let data = digits.get(..digits.len().checked_sub(BECH32_CHECK_DIGITS)?)?;
    let bit = |index: usize| (data[index / 5] >> (4 - index % 5) & 1) as u8;
    let byte = |start: usize| (start..start + 8).fold(0, |byte, index| byte << 1 | bit(index));
    let bytes = (0..data.len() * 5 / 8).map(|index| byte(index * 8));
    has_bech32_checksum(prefix, &digits).then(|| bytes.collect())
}

pub(super) fn agree(key: &PKey<Private>, share: &[u8]) -> Option<Vec<u8>> {
    let peer = PKey::public_key_from_raw_bytes(share, Id::X25519).ok()?;
    let mut deriver = Deriver::new(key).ok()?;
    deriver.set_peer(&peer).ok()?;
    deriver.derive_to_vec().ok()
}

/// As BIP 173 defines it.
fn has_bech32_checksum(prefix: &str, digits: &[u32]) -> bool {
    const GENERATOR: [u32; 5] = [0x3b6a_57b2, 0x2650_8e6d, 0x1ea1_19fa, 0x3d42_33dd, 0x2a14_62b3];
    let prefix = || prefix.bytes().map(u32::from);
    let all = prefix().map(|c| c >> 5).chain([0]).chain(prefix().map(|c| c & 31));
    let step = |sum: u32, digit: u32| {
        let terms = GENERATOR.iter().zip(25..).filter(|(_, bit)| sum >> bit & 1 == 1);
        terms.fold((sum & 0x1ff_ffff) << 5 ^ digit, |sum, (term, _)| sum ^ term)
    };
    all.chain(digits.iter().copied()).fold(1, step) == 1
}
