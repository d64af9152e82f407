//! Base 64, base 32 and checksums.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{GeneralPurpose, GeneralPurposeConfig};
use sha2::{Digest, Sha256, Sha512};

use crate::error::Result;
use crate::{Functions, TemplateError, Text};

/// Go does not mind stray bits in the last character.
pub(super) const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_allow_trailing_bits(true),
);

pub(super) fn register(functions: &mut Functions) {
    functions.add("b64enc", |text: Text| BASE64.encode(text));
    functions.add("b64dec", |text: Text| from_base64(&text));
    functions.add("sha256sum", |text: Text| hex::encode(Sha256::digest(text)));
    functions.add("sha512sum", |text: Text| hex::encode(Sha512::digest(text)));
}

pub(super) fn from_base64(text: &[u8]) -> Result<Vec<u8>> {
    BASE64.decode(without_line_ends(text)).map_err(|_| {
        TemplateError::new("the text is not base 64").help("check that it is whole, with its `=`")
    })
}

fn without_line_ends(text: &[u8]) -> Vec<u8> {
    text.iter().copied().filter(|byte| !matches!(byte, b'\r' | b'\n')).collect()
}
