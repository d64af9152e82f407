//! Base 64, base 32 and checksums.
//!
//! As in Sprig, decoding invalid text gives Go's message for it, and is no error.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256, Sha512};

use crate::error::Result;
use crate::{Functions, TemplateError, Text};

const BASE64: Radix = Radix {
    alphabet: "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/",
    bits: 6,
    group: 4,
};
const BASE32: Radix = Radix { alphabet: "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", bits: 5, group: 8 };

pub(super) fn register(functions: &mut Functions) {
    functions.add("b64enc", |text: Text| BASE64_STANDARD.encode(text));
    functions.add("b32enc", |text: Text| BASE32.encode(&text));
    for (name, radix) in [("b64dec", BASE64), ("b32dec", BASE32)] {
        functions.add(name, move |text: Text| {
            radix.decode(&text).unwrap_or_else(|at| {
                format!("illegal base{} data at input byte {at}", radix.alphabet.len()).into()
            })
        });
    }
    functions.add("sha1sum", |text: Text| hex::encode(openssl::sha::sha1(&text)));
    functions.add("sha256sum", |text: Text| hex::encode(Sha256::digest(text)));
    functions.add("sha512sum", |text: Text| hex::encode(Sha512::digest(text)));
    functions.add("adler32sum", |text: Text| adler32(&text).to_string());
}

pub(super) fn from_base64(text: &[u8]) -> Result<Vec<u8>> {
    BASE64.decode(text).map_err(|_| {
        TemplateError::new("the text is not base 64").help("check that it is whole, with its `=`")
    })
}

#[derive(Clone, Copy)]
struct Radix {
    alphabet: &'static str,
    /// The number of bits in one character.
    bits: usize,
    /// How many characters `=` fills the text up to a multiple of.
    group: usize,
}

impl Radix {
    fn encode(self, bytes: &[u8]) -> Vec<u8> {
        let mut out: Vec<u8> = regroup(bytes.iter().copied().chain([0]), 8, self.bits)
            .take((bytes.len() * 8).div_ceil(self.bits))
            .map(|digit| self.alphabet.as_bytes()[usize::from(digit)])
            .collect();
        out.resize(out.len().next_multiple_of(self.group), b'=');
        out
    }

    /// Passes over line ends. An error is the position of the fault.
    fn decode(self, text: &[u8]) -> Result<Vec<u8>, usize> {
        let mut characters =
            text.iter().enumerate().filter(|(_, c)| !b"\r\n".contains(c)).peekable();
        let mut digits = Vec::with_capacity(text.len());
        while let Some((at, c)) = characters.next_if(|(_, c)| **c != b'=') {
            digits.push(self.alphabet.bytes().position(|known| known == *c).ok_or(at)? as u8);
        }
        let partial = digits.len() % self.group;
        let holds_a_byte = partial > 0 && partial * self.bits % 8 < self.bits;
        match characters.peek() {
            None if partial > 0 => return Err(text.len() - partial),
            Some(&(at, _)) if !holds_a_byte => return Err(at),
            _ => {}
        }
        for _ in digits.len()..digits.len().next_multiple_of(self.group) {
            match characters.next() {
                Some((_, b'=')) => {}
                other => return Err(other.map_or(text.len(), |(at, _)| at - 1)),
            }
        }
        let bytes = || regroup(digits.into_iter(), self.bits, 8).collect();
        characters.next().map_or_else(|| Ok(bytes()), |(at, _)| Err(at))
    }
}

/// Reads numbers of `from` bits as numbers of `to` bits. Bits that are left over are dropped.
fn regroup(
    mut numbers: impl Iterator<Item = u8>,
    from: usize,
    to: usize,
) -> impl Iterator<Item = u8> {
    let mut held = 0_u32;
    let mut count = 0;
    std::iter::from_fn(move || {
        while count < to {
            held = held << from | u32::from(numbers.next()?);
            count += from;
        }
        count -= to;
        Some((held >> count & ((1 << to) - 1)) as u8)
    })
}

fn adler32(bytes: &[u8]) -> u32 {
    const MODULUS: u32 = 65_521;
    let (low, high) = bytes.iter().fold((1, 0), |(low, high), &byte| {
        let low = (low + u32::from(byte)) % MODULUS;
        (low, (high + low) % MODULUS)
    });
    high << 16 | low
}
