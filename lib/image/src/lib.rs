//! Image names, digests, platforms and descriptions. No I/O. Internal to caulk.

mod cluster_image;
mod digest;
pub mod elf;
mod file_entry;
mod platform;
mod reference;

pub use cluster_image::{App, AppKind, ClusterImage, ImageKind};
pub use digest::{Digest, DigestError, Hasher};
pub use file_entry::{FileEntry, FileKind};
pub use platform::{Platform, PlatformError};
pub use reference::{Reference, ReferenceError};

/// Stores a type as the text that it displays as and parses from.
macro_rules! serde_as_text {
    ($type:ty) => {
        impl serde::Serialize for $type {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $type {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

serde_as_text!(Digest);
serde_as_text!(Platform);
serde_as_text!(Reference);
