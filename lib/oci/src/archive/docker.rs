//! `manifest.json`, the table of contents of a docker archive.

use std::io::Read;

use caulk_base::Diagnostic;
use caulk_image::Digest;
use serde::{Deserialize, Serialize};

use super::members::Members;
use crate::{Compression, Descriptor, Manifest, Transaction, media_type};

pub(super) const FILE: &str = "manifest.json";

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "PascalCase")]
pub(super) struct DockerImage {
    pub(super) config: String,
    pub(super) repo_tags: Option<Vec<String>>,
    pub(super) layers: Option<Vec<String>>,
}

impl DockerImage {
    /// Stages the manifest that the archive lacks.
    pub(super) fn stage(
        &self,
        transaction: &Transaction,
        members: &Members,
    ) -> Result<Digest, Diagnostic> {
        let typed = |blob: &Descriptor, media_type| {
            Descriptor::new(media_type, blob.digest.clone(), blob.size)
        };
        let layer = |path: &String| {
            let blob = members.require(path)?;
            let mut start = Vec::new();
            let file = transaction.blobs().open_unverified(&blob.digest)?;
            file.take(16).read_to_end(&mut start).map_err(Diagnostic::from_io)?;
            let media_type = match Compression::detect(&start) {
                Ok(Compression::Gzip) => media_type::LAYER_GZIP,
                Ok(Compression::Zstd) => media_type::LAYER_ZSTD,
                _ => media_type::LAYER,
            };
            Ok(typed(blob, media_type))
        };
        let layers = self.layers.iter().flatten().map(layer).collect::<Result<_, Diagnostic>>()?;
        let config = typed(members.require(&self.config)?, media_type::CONFIG);
        Ok(transaction.put_json(media_type::MANIFEST, &Manifest::new(config, layers))?.digest)
    }
}
