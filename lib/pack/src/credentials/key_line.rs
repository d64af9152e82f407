//! Picks one line of a private key by which to recognise copies of it.
//!
//! A single line survives indenting, quoting and other line ends. It must not be in the header,
//! which all keys share, nor in the public part, which `authorized_keys` and certificates repeat.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

const OPENSSH_MAGIC: &[u8] = b"openssh-key-v1\0";
/// Elliptic-curve keys have fewer lines than this, and their private part comes first.
const LONG_KEY_LINES: usize = 8;
const SHORTEST_LINE: usize = 40;

pub(super) fn key_line(pem: &str) -> Option<&str> {
    let lines = pem.lines().map(str::trim).skip_while(|line| !line.ends_with("PRIVATE KEY-----"));
    let body = lines.skip(1).take_while(|line| !line.starts_with("-----"));
    let body: Vec<&str> = body.filter(|line| !line.is_empty() && !line.contains(':')).collect();
    let bytes = BASE64_STANDARD.decode(body.concat()).ok()?;
    let index = match openssh_check(&bytes) {
        Some(offset) => offset * 4 / 3 / body.first()?.len(),
        None if body.len() >= LONG_KEY_LINES => body.len() * 2 / 3,
        None => usize::from(body.len() > 2),
    };
    body.get(index).copied().filter(|line| line.len() >= SHORTEST_LINE)
}

/// The offset of the middle of the eight random bytes that start an OpenSSH key's private part.
fn openssh_check(key: &[u8]) -> Option<usize> {
    let after_string = |offset: usize| {
        let length = u32::from_be_bytes(key.get(offset..offset + 4)?.try_into().ok()?);
        Some(offset + 4 + length as usize)
    };
    let start = key.starts_with(OPENSSH_MAGIC).then_some(OPENSSH_MAGIC.len())?;
    // Skip the cipher, the key derivation and its options, then the number of keys and the public
    // key.
    let count = (0..3).try_fold(start, |offset, _| after_string(offset))?;
    let private = after_string(count + 4)?;
    Some(private + 4 + 4)
}
