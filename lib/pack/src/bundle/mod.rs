//! Bundles: a Clusterfile with all that it needs, as one file.
//!
//! A bundle is a tar archive in one exact form, so that any changed byte is noticed. It starts with
//! its [`Table`], the checksums of every member, and their signature. `docs/reference/bundles.md`
//! has the format, which every later release must go on reading.

mod binary;
mod clusterfile;
mod create;
mod inventory;
mod parts;
mod read;
mod route;
mod sbom;
mod secrets;
mod signing;
mod table;
mod tar;
mod update;
mod write;

pub use binary::Binary;
pub use clusterfile::Inputs;
pub use create::{CreateOptions, assemble};
pub use inventory::Inventory;
pub use parts::{PartSize, PartWriter, Parts};
pub use read::{Bundle, Unpacked};
pub use sbom::Syft;
pub use secrets::SECRETS;
pub use signing::{SecretKey, Signer};
pub use table::{BINARY_FOLDER, CLUSTERFILE, Table};
pub use update::Since;
pub use write::Draft;

use std::io::{self, BufReader};
use std::path::Path;

use caulk_base::{Diagnostic, parallel};
use caulk_image::{Digest, Hasher};
use caulk_oci::Blobs;

const COPY_AGAIN: &str = "copy the file again, and check each copy with `caulk bundle verify`";

fn damaged(how: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("it is damaged or was altered: {how}")).help(COPY_AGAIN)
}

fn is_damage(error: &Diagnostic) -> bool {
    error.help.as_deref() == Some(COPY_AGAIN)
}

fn digest_of(file: &Path) -> io::Result<Digest> {
    let mut hasher = Hasher::default();
    let mut content = BufReader::with_capacity(tar::BUFFER_BYTES, fs_err::File::open(file)?);
    io::copy(&mut content, &mut hasher).map(|_| hasher.finish())
}

/// Those of `digests` whose bytes `blobs` cannot give. It reads them all.
fn damaged_or_missing<'a>(
    blobs: &Blobs,
    digests: impl IntoIterator<Item = &'a Digest>,
) -> Vec<&'a Digest> {
    const THREADS: usize = 4;
    let is_intact = |digest: &Digest| {
        let content = blobs.open(digest).map(|it| BufReader::with_capacity(tar::BUFFER_BYTES, it));
        content.is_ok_and(|mut content| io::copy(&mut content, &mut io::sink()).is_ok())
    };
    let faulty = parallel::map(digests, THREADS, |digest| (!is_intact(digest)).then_some(digest));
    faulty.into_iter().flatten().collect()
}
