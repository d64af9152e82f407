//! A release as helm stores it in a Secret. Reading those saves a run of helm for each release.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use flate2::read::GzDecoder;
use serde::Deserialize;

use crate::live::Live;

#[derive(Deserialize)]
pub struct Stored {
    pub name: String,
    pub namespace: String,
    /// The number of its revision.
    pub version: u64,
    #[serde(default)]
    pub manifest: String,
}

impl Stored {
    /// Returns `None` for a Secret that is not in helm's format.
    pub fn in_secret(secret: &Live) -> Option<Self> {
        // The API encodes each Secret's data, and helm has encoded its gzip before that.
        let encoded = BASE64_STANDARD.decode(secret.text("/data/release")?).ok()?;
        let compressed = BASE64_STANDARD.decode(encoded).ok()?;
        serde_json::from_reader(std::io::BufReader::new(GzDecoder::new(compressed.as_slice()))).ok()
    }
}
