//! The JSON documents that images are made of. Maps are sorted, so equal values have equal digests.

mod config;
mod labels;
mod manifest;
pub mod media_type;
mod sealer;

use caulk_base::Diagnostic;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize};

pub use config::{ImageConfig, RunConfig};
pub use labels::TYPE_LABELS;
pub(crate) use labels::describe;
pub use manifest::{Descriptor, Document, Index, Manifest, PlatformFields};
pub use sealer::{SealerApp, SealerExtension};

/// Go writes an empty list or map as `null`.
fn or_default<'de, T: Deserialize<'de> + Default, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<T, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or_default())
}

pub(crate) fn from_json<T: DeserializeOwned>(what: &str, bytes: &[u8]) -> Result<T, Diagnostic> {
    serde_json::from_slice(bytes)
        .map_err(|error| Diagnostic::error(format!("{what} is malformed: {error}")))
}

pub(crate) fn to_json(value: &impl Serialize) -> Result<Vec<u8>, Diagnostic> {
    serde_json::to_vec(value)
        .map_err(|error| Diagnostic::error(format!("cannot write JSON: {error}")))
}
