//! HTTP requests and downloads. Internal to caulk.
//!
//! A [`Client`] verifies TLS, goes through proxies, follows redirects without taking credentials
//! to another host, retries what may pass, and resumes a download that broke.

mod client;
mod download;
mod error;
mod proxy;
mod request;
mod retry;
mod trust;
mod url;

pub use client::{Client, Options};
pub use error::{ErrorKind, FetchError};
pub use proxy::Proxies;
pub use request::{Method, Opener, Request, Response, StatusCode, basic_authorization};
pub use retry::Retries;
pub use trust::Trust;
pub use url::{Url, percent_decode, percent_encode};
