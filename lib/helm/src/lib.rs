//! Runs the real helm, version 3 or 4. Internal to caulk.
//!
//! A [`Call`] is data: what to ask of helm. A [`Helm`] is a program that can be asked. Passwords go
//! in by [`Call::input`], never as arguments, which any user of the machine can read.

mod call;
mod driver;
mod error;
mod version;

pub use call::Call;
pub use driver::{Helm, Output};
pub use error::HelmError;
pub use version::Version;
