//! The image store and image archives. Internal to caulk.
//!
//! A [`Store`] is read through its [`Blobs`] and changed through a [`Transaction`]. An [`Image`] is
//! what a name holds for one platform, and its [`Tree`] is its layers laid over each other.

pub mod archive;
mod compression;
pub mod files;
mod format;
mod image;
mod list;
mod path_limits;
mod signature;
mod store;
pub mod tar_stream;
mod verified;

pub use compression::Compression;
pub use files::Tree;
pub use format::{
    Descriptor, Document, ImageConfig, Index, Manifest, PlatformFields, RunConfig, SealerApp,
    SealerExtension, TYPE_LABELS, media_type,
};
pub use image::Image;
pub use list::ListMember;
pub use signature::{Signature, SignatureKind};
pub use store::{BlobWriter, Blobs, ContainerImage, Download, Freed, Store, Transaction};
pub use verified::Verified;
