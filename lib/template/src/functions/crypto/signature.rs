//! Signs a certificate so that the same input gives the same bytes.
//!
//! RSA and Ed25519 do that anyway. For DSA and ECDSA, OpenSSL's X.509 code draws a nonce from the
//! system, so its signature is replaced by the one that RFC 6979 derives from the key and the text.

use openssl::hash::MessageDigest;
use openssl::md::Md;
use openssl::md_ctx::MdCtx;
use openssl::pkey::Id;
use openssl::pkey_ctx::NonceType;
use openssl::x509::{X509, X509Builder};

use super::keys::Key;
use crate::error::Result;

const SEQUENCE: u8 = 0x30;
const BIT_STRING: u8 = 0x03;
/// In DER, the first byte of a long length is this plus the number of bytes that follow.
const LONG_LENGTH: u8 = 0x80;

pub(super) fn sign(mut builder: X509Builder, key: &Key) -> Result<X509> {
    let hashes_itself = key.id() == Id::ED25519;
    builder
        .sign(key, if hashes_itself { MessageDigest::null() } else { MessageDigest::sha256() })?;
    let certificate = builder.build();
    if ![Id::EC, Id::DSA].contains(&key.id()) {
        return Ok(certificate);
    }
    let der = certificate.to_der()?;
    let (signed, algorithm) = parts(&der).ok_or("OpenSSL wrote a certificate that is not DER")?;
    let mut signer = MdCtx::new()?;
    let mut signature = Vec::new();
    signer.digest_sign_init(Some(Md::sha256()), key)?.set_nonce_type(NonceType::DETERMINISTIC_K)?;
    signer.digest_sign_to_vec(signed, &mut signature)?;
    // A bit string starts with the number of bits that its last byte does not use.
    let bits = element(BIT_STRING, &[&[0], &signature[..]].concat());
    Ok(X509::from_der(&element(SEQUENCE, &[signed, algorithm, &bits].concat()))?)
}

/// The first two elements of a certificate: all that is signed, and the name of the algorithm.
fn parts(certificate: &[u8]) -> Option<(&[u8], &[u8])> {
    let content = certificate.get(measure(certificate)?.0..)?;
    let (signed, rest) = content.split_at_checked(measure(content)?.1)?;
    Some((signed, rest.get(..measure(rest)?.1)?))
}

/// Where the content of the first element starts, and where it ends.
fn measure(der: &[u8]) -> Option<(usize, usize)> {
    let first = *der.get(1)?;
    let Some(count) = first.checked_sub(LONG_LENGTH) else {
        return Some((2, 2 + usize::from(first)));
    };
    let start = 2 + usize::from(count);
    let length = der.get(2..start)?.iter().fold(0, |sum, &byte| sum << 8 | usize::from(byte));
    Some((start, start.checked_add(length)?))
}

fn element(tag: u8, content: &[u8]) -> Vec<u8> {
    let digits: Vec<u8> =
        content.len().to_be_bytes().into_iter().skip_while(|&digit| digit == 0).collect();
    match u8::try_from(content.len()) {
        Ok(short) if short < LONG_LENGTH => [&[tag, short], content].concat(),
        _ => [&[tag, LONG_LENGTH + digits.len() as u8], &digits[..], content].concat(),
    }
}
