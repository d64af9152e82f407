//! age messages: SOPS wraps a file's data key in them, a bundle its secrets, and a backup itself.
//!
//! The `age` crate does the cryptography. This module finds the keys and words the errors.

mod encrypt;
mod keyring;

pub use self::encrypt::{Recipients, encrypt};
pub(crate) use self::keyring::Keyring;
