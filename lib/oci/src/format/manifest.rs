//! Manifests, indexes, and the descriptors by which they point at blobs.

use std::collections::BTreeMap;

use caulk_base::Diagnostic;
use caulk_image::{Digest, Platform};
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};

use super::{from_json, media_type, or_default};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Descriptor {
    #[serde(default)]
    pub media_type: String,
    pub digest: Digest,
    pub size: u64,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub urls: Vec<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub platform: Option<PlatformFields>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

impl Descriptor {
    pub fn new(media_type: &str, digest: Digest, size: u64) -> Self {
        let media_type = media_type.to_owned();
        let (urls, platform, annotations) = Default::default();
        Self { media_type, digest, size, urls, platform, annotations }
    }

    /// Whether this layer is kept outside the registry, as Windows' base layers are. An image is
    /// whole without it.
    pub fn is_foreign(&self) -> bool {
        !self.urls.is_empty()
    }

    /// Whether this entry of an index is attached to the image, as an attestation or a container
    /// image is, and is not one of its platforms.
    pub fn is_attachment(&self) -> bool {
        self.platform.as_ref().is_some_and(|platform| platform.os == PlatformFields::UNKNOWN)
    }
}

/// A platform as descriptors and configurations spell it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PlatformFields {
    pub architecture: String,
    pub os: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variant: Option<String>,
}

impl PlatformFields {
    const UNKNOWN: &str = "unknown";

    /// The platform `unknown/unknown`, which makes every client skip an entry of an index.
    pub(crate) fn unknown() -> Self {
        Self::from(&Platform::new(Self::UNKNOWN, Self::UNKNOWN, None))
    }

    pub fn platform(&self) -> Platform {
        Platform::new(&self.os, &self.architecture, self.variant.as_deref())
    }
}

impl From<&Platform> for PlatformFields {
    fn from(platform: &Platform) -> Self {
        Self {
            architecture: platform.architecture().to_owned(),
            os: platform.os().to_owned(),
            variant: platform.variant().map(str::to_owned),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Manifest {
    pub schema_version: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    pub config: Descriptor,
    #[serde(default, deserialize_with = "or_default")]
    pub layers: Vec<Descriptor>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

impl Manifest {
    pub fn new(config: Descriptor, layers: Vec<Descriptor>) -> Self {
        let media_type = Some(media_type::MANIFEST.to_owned());
        Self { schema_version: 2, media_type, config, layers, annotations: BTreeMap::new() }
    }

    /// Returns false for other things that registries hold, such as charts and signatures.
    pub fn is_image(&self) -> bool {
        // cosign gives its signatures an image's configuration, and layers of JSON.
        let holds_files =
            |it: &Descriptor| it.media_type.is_empty() || it.media_type.contains("tar");
        [media_type::CONFIG, media_type::DOCKER_CONFIG].contains(&self.config.media_type.as_str())
            && self.layers.iter().all(holds_files)
    }

    /// The configuration and the layers.
    pub fn blobs(&self) -> impl Iterator<Item = &Descriptor> {
        std::iter::once(&self.config).chain(&self.layers)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Index {
    pub schema_version: u32,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub media_type: Option<String>,
    #[serde(deserialize_with = "or_default")]
    pub manifests: Vec<Descriptor>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "BTreeMap::is_empty")]
    pub annotations: BTreeMap<String, String>,
}

impl Index {
    pub fn new(manifests: Vec<Descriptor>) -> Self {
        let media_type = Some(media_type::INDEX.to_owned());
        Self { schema_version: 2, media_type, manifests, annotations: BTreeMap::new() }
    }
}

/// What a name can point to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Document {
    Manifest(Box<Manifest>),
    Index(Index),
}

impl Document {
    pub fn parse(bytes: &[u8]) -> Result<Self, Diagnostic> {
        /// The media type is optional, so the fields decide.
        #[derive(Deserialize)]
        struct Shape {
            manifests: Option<IgnoredAny>,
            config: Option<IgnoredAny>,
            #[serde(rename = "fsLayers")]
            fs_layers: Option<IgnoredAny>,
        }
        match from_json("the manifest", bytes)? {
            Shape { fs_layers: Some(_), .. } => {
                Err(Diagnostic::error("docker's schema 1 manifests are not supported")
                    .help("convert the image with `skopeo copy --format oci`"))
            }
            Shape { manifests: Some(_), config: None, .. } => {
                from_json("the index", bytes).map(Self::Index)
            }
            Shape { manifests: None, .. } => from_json("the manifest", bytes).map(Self::Manifest),
            Shape { .. } => Err(Diagnostic::error("a document is both a manifest and an index")),
        }
    }

    pub fn media_type(&self) -> &str {
        match self {
            Self::Manifest(manifest) => {
                manifest.media_type.as_deref().unwrap_or(media_type::MANIFEST)
            }
            Self::Index(index) => index.media_type.as_deref().unwrap_or(media_type::INDEX),
        }
    }
}
