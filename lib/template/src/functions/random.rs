//! Random text and numbers, from the system or from the caller's seed.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};

use crate::error::Result;
use crate::{Context, Functions, Int};

/// Which ASCII characters may be drawn.
type Class = fn(&u8) -> bool;

pub(super) fn register(functions: &mut Functions) {
    let classes: [(_, Class); 4] = [
        ("randAlphaNum", u8::is_ascii_alphanumeric),
        ("randAlpha", u8::is_ascii_alphabetic),
        ("randNumeric", u8::is_ascii_digit),
        ("randAscii", |byte| (b' '..=b'~').contains(byte)),
    ];
    for (name, class) in classes {
        functions.add(name, move |context: &mut Context<'_>, length: Int| {
            text(context, length.count(), class)
        });
    }
    functions.add("randBytes", |context: &mut Context<'_>, Int(count): Int| {
        let count = usize::try_from(count).map_err(|_| "the count is negative")?;
        bytes(context, count).map(|bytes| BASE64_STANDARD.encode(bytes))
    });
    functions.add("randInt", |context: &mut Context<'_>, Int(least): Int, Int(end): Int| {
        if end <= least {
            return Err("the second number must be greater than the first".into());
        }
        context.random().below(end.abs_diff(least)).map(|n| Int(least.wrapping_add_unsigned(n)))
    });
    functions.add("shuffle", shuffle);
    functions.add("uuidv4", uuid);
}

/// SHA-256 of a secret seed and a counter, block after block.
pub(crate) struct Random {
    /// Drawn from the system when first needed, unless the caller gave one.
    seed: Option<[u8; 32]>,
    blocks: u64,
    unused: Vec<u8>,
}

impl Random {
    pub(crate) fn new(seed: Option<[u8; 32]>) -> Self {
        Self { seed, blocks: 0, unused: Vec::new() }
    }

    pub(super) fn array<const N: usize>(&mut self) -> Result<[u8; N]> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }

    pub(super) fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        for byte in bytes {
            if self.unused.is_empty() {
                let block = Sha256::new().chain_update(self.seed()?);
                self.unused.extend(block.chain_update(self.blocks.to_be_bytes()).finalize());
                self.blocks += 1;
            }
            *byte = self.unused.pop().unwrap_or_default();
        }
        Ok(())
    }

    fn seed(&mut self) -> Result<[u8; 32]> {
        if let Some(seed) = self.seed {
            return Ok(seed);
        }
        let seed = caulk_base::random::bytes().map_err(|error| error.message)?;
        Ok(*self.seed.insert(seed))
    }

    /// Draws 128 bits for a result of at most 64, so that the remainder has no measurable bias.
    fn below(&mut self, end: u64) -> Result<u64> {
        Ok((u128::from_be_bytes(self.array()?) % u128::from(end)) as u64)
    }
}

fn bytes(context: &mut Context<'_>, count: usize) -> Result<Vec<u8>> {
    context.allow_bytes(count)?;
    context.spend(count)?;
    let mut bytes = vec![0; count];
    context.random().fill(&mut bytes).map(|()| bytes)
}

fn text(context: &mut Context<'_>, length: usize, class: Class) -> Result<Vec<u8>> {
    let mut text = Vec::new();
    while text.len() < length {
        let drawn = bytes(context, length - text.len())?;
        text.extend(drawn.into_iter().map(|byte| byte & 0x7f).filter(class));
    }
    Ok(text)
}

fn shuffle(context: &mut Context<'_>, text: String) -> Result<String> {
    context.spend(text.len())?;
    let mut characters: Vec<char> = text.chars().collect();
    for last in (1..characters.len()).rev() {
        characters.swap(last, context.random().below(last as u64 + 1)? as usize);
    }
    Ok(characters.into_iter().collect())
}

fn uuid(context: &mut Context<'_>) -> Result<String> {
    let mut bytes: [u8; 16] = context.random().array()?;
    bytes[6] = bytes[6] & 0x0f | 0x40;
    bytes[8] = bytes[8] & 0x3f | 0x80;
    Ok([0..4, 4..6, 6..8, 8..10, 10..16].map(|group| hex::encode(&bytes[group])).join("-"))
}
