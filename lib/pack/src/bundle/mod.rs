//! Bundles: a Clusterfile with all that it needs, as one file.
//!
//! A bundle is a tar archive in one exact form, so that any changed byte is noticed. It starts with
//! its [`Table`], the checksums of every member, and their signature. `docs/bundles.md` has the
//! format, which every later release must go on reading.

mod binary;
mod clusterfile;
mod create;
mod read;
mod secrets;
mod signing;
mod table;
mod tar;
mod write;

pub use binary::Binary;
pub use clusterfile::Inputs;
pub use create::{CreateOptions, assemble};
pub use read::{Bundle, Unpacked};
pub use secrets::SECRETS;
pub use signing::{SecretKey, Signer};
pub use table::{BINARY_FOLDER, CLUSTERFILE, Table};
pub use write::Draft;

use caulk_base::Diagnostic;

fn damaged(how: impl std::fmt::Display) -> Diagnostic {
    Diagnostic::error(format!("it is damaged or was altered: {how}"))
        .help("copy the file again, and check each copy with `caulk bundle verify`")
}
