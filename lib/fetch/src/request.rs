//! Requests that can be sent more than once, and their answers.

use std::io::Read;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use caulk_base::{Diagnostic, Limit};
pub use ureq::http::{Method, StatusCode};

use crate::{ErrorKind, FetchError, Url};

/// Opens a request's body anew for each attempt.
pub type Opener<'a> = &'a dyn Fn() -> Result<Box<dyn Read + 'a>, Diagnostic>;

#[derive(Clone)]
pub struct Request<'a> {
    pub(crate) method: Method,
    pub(crate) url: Url,
    pub(crate) headers: Vec<(&'static str, String)>,
    pub(crate) authorization: Option<String>,
    pub(crate) body: Option<(u64, Opener<'a>)>,
    pub(crate) body_is_secret: bool,
}

impl<'a> Request<'a> {
    /// A user and password in the URL become its authorization.
    pub fn new(method: Method, url: Url) -> Self {
        let authorization = url.login().map(|(user, password)| basic_authorization(user, password));
        Self { method, url, headers: Vec::new(), authorization, body: None, body_is_secret: false }
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    #[must_use]
    pub fn header(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }

    /// Sets the `Authorization` header. It is never sent to another origin, even after a redirect.
    #[must_use]
    pub fn authorization(self, authorization: Option<String>) -> Self {
        Self { authorization, ..self }
    }

    #[must_use]
    pub fn body(self, size: u64, open: Opener<'a>) -> Self {
        Self { body: Some((size, open)), ..self }
    }

    /// A body that holds a credential, and so follows no redirect to another origin.
    #[must_use]
    pub fn secret_body(self, size: u64, open: Opener<'a>) -> Self {
        Self { body_is_secret: true, ..self.body(size, open) }
    }
}

pub fn basic_authorization(user: &str, password: &str) -> String {
    format!("Basic {}", BASE64_STANDARD.encode(format!("{user}:{password}")))
}

pub struct Response {
    pub(crate) url: Url,
    pub(crate) inner: ureq::http::Response<ureq::Body>,
}

impl Response {
    /// The URL that answered, after any redirects.
    pub fn url(&self) -> &Url {
        &self.url
    }

    pub fn status(&self) -> u16 {
        self.inner.status().as_u16()
    }

    pub fn is_success(&self) -> bool {
        self.inner.status().is_success()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers(name).next()
    }

    pub fn headers(&self, name: &str) -> impl Iterator<Item = &str> + use<'_> {
        self.inner.headers().get_all(name).into_iter().filter_map(|value| value.to_str().ok())
    }

    pub fn into_body(self) -> impl Read + use<> {
        self.inner.into_body().into_reader()
    }

    /// The whole body.
    pub fn bytes(self, limit: Limit) -> Result<Vec<u8>, FetchError> {
        let mut bytes = Vec::new();
        let mut body =
            self.inner.into_body().into_reader().take((limit.value as u64).saturating_add(1));
        body.read_to_end(&mut bytes).map_err(|error| FetchError::of_body(&self.url, error))?;
        limit.check(bytes.len()).map_err(|error| error.context(&self.url))?;
        Ok(bytes)
    }

    /// Its status as an error, which is transient if the server may answer otherwise later.
    pub fn refusal(&self) -> FetchError {
        let is_busy = matches!(self.status(), 408 | 429 | 500 | 502..=504);
        let seconds = self.header("retry-after").and_then(|seconds| seconds.parse().ok());
        FetchError {
            kind: if is_busy { ErrorKind::Transient } else { ErrorKind::Final },
            diagnostic: Diagnostic::error(format!("{} answered {}", self.url, self.inner.status())),
            retry_after: seconds.map(Duration::from_secs),
        }
    }
}
