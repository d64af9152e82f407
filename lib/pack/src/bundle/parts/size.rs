//! The size of a part, as a user writes it.

use std::str::FromStr;

use caulk_base::Diagnostic;

/// A smaller number is one whose unit was forgotten.
const SMALLEST: u64 = 512;
const LARGEST_ON_FAT32: u64 = (4 << 30) - 1;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PartSize(pub(super) u64);

impl FromStr for PartSize {
    type Err = Diagnostic;

    /// The units are those of `split`: `G` and `GiB` count in 1,024s, and `GB` in 1,000s.
    fn from_str(text: &str) -> Result<Self, Diagnostic> {
        let wrong = |why| Diagnostic::error(why).help("write it as 4GiB, 4.7GB or 700MiB");
        match bytes(&text.trim().to_ascii_lowercase()).ok_or_else(|| wrong("it is no size"))? {
            ..SMALLEST => Err(wrong("it is too small for a part")),
            // Whoever asks for 4 GiB has FAT32 in mind, whose files end one byte before that.
            bytes if bytes == LARGEST_ON_FAT32 + 1 => Ok(Self(LARGEST_ON_FAT32)),
            bytes => Ok(Self(bytes)),
        }
    }
}

fn bytes(text: &str) -> Option<u64> {
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    let factor = match &text.as_bytes()[number.len()..] {
        [] | [b'b'] => 1,
        [prefix] | [prefix, b'i'] | [prefix, b'i', b'b'] => 1024_u128.pow(power(*prefix)?),
        [prefix, b'b'] => 1000_u128.pow(power(*prefix)?),
        _ => return None,
    };
    let number = number.trim_end();
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits: u128 = format!("{whole}{fraction}").parse().ok()?;
    let scale = 10_u128.checked_pow(fraction.len().try_into().ok()?)?;
    (digits.checked_mul(factor)? / scale).try_into().ok()
}

fn power(prefix: u8) -> Option<u32> {
    b"kmgt".iter().zip(1..).find(|(it, _)| **it == prefix).map(|(_, power)| power)
}
