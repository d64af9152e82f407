//! age messages: SOPS wraps a file's data key in them, and a bundle its secrets.
//!
//! The `age` crate does the cryptography. This module finds the keys and words the errors.

mod encrypt;
mod keyring;

pub use self::encrypt::encrypt;
pub(crate) use self::keyring::Keyring;
