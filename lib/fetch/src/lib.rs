//! HTTP requests, downloads, and a cache of remote files. Internal to caulk.
//!
//! A [`Client`] verifies TLS, goes through proxies, follows redirects without taking credentials
//! to another host, retries what may pass, and resumes a download that broke. A [`Cache`] keeps
//! files and git checkouts for use offline.

mod cache;
mod client;
mod download;
mod error;
mod proxy;
mod request;
mod retry;
mod trust;
mod url;

pub use cache::{Cache, Fetched, Freshness, Repository};
pub use client::{Client, Options};
pub use error::{ErrorKind, FetchError};
pub use proxy::Proxies;
pub use request::{Method, Opener, Request, Response, StatusCode, basic_authorization};
pub use retry::Retries;
pub use trust::Trust;
pub use url::{Url, percent_decode, percent_encode};
