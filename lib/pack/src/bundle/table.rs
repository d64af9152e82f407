//! `bundle.json`, the table of contents. Fields may be added; none may change its meaning.

use caulk_base::Diagnostic;
use caulk_image::{Digest, Platform, Reference};
use serde::{Deserialize, Serialize};

pub(super) const VERSION: u32 = 1;

pub(super) const TABLE: &str = "bundle.json";
pub(super) const CHECKSUMS: &str = "SHA256SUMS";
pub(super) const SIGNATURE: &str = "SHA256SUMS.sig";
pub const CLUSTERFILE: &str = "Clusterfile";
pub(super) const SBOM: &str = "sbom.cdx.json";
pub const BINARY_FOLDER: &str = "bin/";
pub(super) const BLOB_FOLDER: &str = "blobs/sha256/";
pub(super) const INPUT_FOLDER: &str = "inputs/";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Table {
    pub version: u32,
    /// The version of caulk that made it.
    pub made_by: String,
    pub cluster: String,
    pub platforms: Vec<Platform>,
    /// The Ed25519 public key, in hexadecimal.
    pub signer: Option<String>,
    /// The digest of the inventory, or of the table of the bundle, that this one builds on.
    pub since: Option<Digest>,
    /// Whether `since` is an inventory's.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub since_inventory: bool,
    pub images: Vec<Image>,
    pub inputs: Vec<Input>,
    /// The members after the signature, in their order.
    pub files: Vec<File>,
    /// The blobs that its images need but that it omits, because the site has them.
    pub omitted: Vec<Digest>,
    /// The binaries that it omits for the same reason.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub omitted_files: Vec<File>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Image {
    pub name: Reference,
    pub digest: Digest,
    /// The size includes the container images, and any omitted blobs.
    pub size: u64,
    pub containers: Vec<Container>,
    /// Its size includes the container images, and its blobs do not.
    #[serde(default, skip_serializing_if = "Omitted::is_nothing")]
    pub omitted: Omitted,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Container {
    pub name: String,
    pub digest: Digest,
    pub size: u64,
    #[serde(default, skip_serializing_if = "Omitted::is_nothing")]
    pub omitted: Omitted,
}

/// What an update leaves out of one image.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Omitted {
    pub size: u64,
    pub blobs: Vec<Digest>,
}

impl Omitted {
    fn is_nothing(&self) -> bool {
        self.size == 0
    }
}

/// The downloaded content of a URL in the Clusterfile.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Input {
    pub url: String,
    pub digest: Digest,
    pub size: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct File {
    pub path: String,
    pub digest: Digest,
    pub size: u64,
}

impl Table {
    pub(super) fn parse(bytes: &[u8]) -> Result<Self, Diagnostic> {
        #[derive(Deserialize)]
        struct Versioned {
            version: u32,
        }
        let malformed = |error| Diagnostic::error(format!("its {TABLE} is malformed: {error}"));
        match serde_json::from_slice(bytes).map_err(malformed)? {
            Versioned { version: VERSION } => serde_json::from_slice(bytes).map_err(malformed),
            Versioned { version } => Err(Diagnostic::error(format!(
                "its format has version {version}"
            ))
            .help(format!("this caulk reads version {VERSION}; use the one in the bundle's bin/"))),
        }
    }

    /// The blobs that a site has once it has applied this bundle.
    pub(super) fn blobs(&self) -> impl Iterator<Item = &Digest> {
        self.files
            .iter()
            .filter(|file| file.is_blob())
            .map(|file| &file.digest)
            .chain(&self.omitted)
    }

    /// `SHA256SUMS`, in the form of `sha256sum`, for a table whose bytes have the digest `own`.
    pub(super) fn checksums(&self, own: &Digest) -> String {
        let lines = self.files.iter().map(|file| checksum_line(&file.digest, &file.path));
        checksum_line(own, TABLE) + &lines.collect::<String>()
    }
}

impl File {
    pub(super) fn is_blob(&self) -> bool {
        self.path.starts_with(BLOB_FOLDER)
    }

    /// The platform of this file, if it is a caulk binary.
    pub(super) fn binary_platform(&self) -> Option<Platform> {
        let folder = self.path.strip_prefix(BINARY_FOLDER)?.strip_suffix("/caulk")?;
        folder.replace('-', "/").parse().ok()
    }
}

pub(super) fn checksum_line(digest: &Digest, path: &str) -> String {
    format!("{}  {path}\n", digest.hex())
}
