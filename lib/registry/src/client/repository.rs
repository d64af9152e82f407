//! The requests of the distribution protocol, for one repository.

use std::collections::BTreeSet;
use std::io::{Read, Write};

use caulk_base::{Diagnostic, Limit};
use caulk_fetch::{FetchError, Method, Opener, Request, Response, Url};
use caulk_image::Digest;
use caulk_oci::{Descriptor, media_type};
use serde::Deserialize;

use super::refusal::accepted;
use super::session::Session;

const DOCUMENT_TYPES: [&str; 4] = [
    media_type::INDEX,
    media_type::MANIFEST,
    media_type::DOCKER_INDEX,
    media_type::DOCKER_MANIFEST,
];

pub struct Repository {
    session: Session,
    path: String,
    document_bytes: Limit,
}

impl Repository {
    pub(super) fn new(session: Session, path: String, document_bytes: Limit) -> Self {
        Self { session, path, document_bytes }
    }

    pub fn tags(&self) -> Result<BTreeSet<String>, Diagnostic> {
        #[derive(Deserialize)]
        struct Page {
            tags: Option<Vec<String>>,
        }
        let mut tags = BTreeSet::new();
        let mut url = self.url("tags/list")?;
        loop {
            let (next, bytes) = self.call(&Request::new(Method::GET, url.clone()), |response| {
                let link = response.header("link").and_then(|link| link.split(['<', '>']).nth(1));
                Ok((link.map(str::to_owned), response.bytes(self.document_bytes)?))
            })?;
            let page: Page = serde_json::from_slice(&bytes)
                .map_err(|error| Diagnostic::error(format!("{url} is no list of tags: {error}")))?;
            let known = tags.len();
            tags.extend(page.tags.unwrap_or_default());
            match next.filter(|_| tags.len() > known) {
                Some(next) => url = url.join(&next)?,
                None => return Ok(tags),
            }
        }
    }

    /// Fetches a manifest or an index, and checks it against `digest` if that is given.
    pub(super) fn document(
        &self,
        tag: &str,
        digest: Option<&Digest>,
    ) -> Result<Vec<u8>, Diagnostic> {
        let name = digest.map_or_else(|| tag.to_owned(), Digest::to_string);
        let url = self.url(&format!("manifests/{name}"))?;
        let request =
            Request::new(Method::GET, url.clone()).header("accept", DOCUMENT_TYPES.join(", "));
        let (announced, bytes) = self.call(&request, |response| {
            Ok((announced_digest(&response), response.bytes(self.document_bytes)?))
        })?;
        // An unreadable manifest, such as schema 1, gets a clearer error later than a digest
        // mismatch.
        let is_readable = caulk_oci::Document::parse(&bytes).is_ok();
        match digest.or(announced.as_ref().filter(|_| is_readable)) {
            Some(expected) if *expected != Digest::of(&bytes) => Err(Diagnostic::error(format!(
                "{url} is damaged: its bytes do not match {expected}"
            ))
            .help("push the image to that registry again")),
            _ => Ok(bytes),
        }
    }

    /// Returns the digest that a tag or a digest has in the registry, or `None` if it is not there.
    pub(super) fn digest_of(&self, name: &str) -> Result<Option<Digest>, Diagnostic> {
        let request = Request::new(Method::HEAD, self.url(&format!("manifests/{name}"))?)
            .header("accept", DOCUMENT_TYPES.join(", "));
        Ok(self.session.client.retrying(|| match self.session.send(request.clone())? {
            response if response.status() == 404 => Ok(None),
            response => accepted(response).map(|response| announced_digest(&response)),
        })?)
    }

    pub(super) fn put_document(
        &self,
        name: &str,
        document: &Descriptor,
        bytes: &[u8],
    ) -> Result<(), Diagnostic> {
        let open = || Ok(Box::new(bytes) as Box<dyn Read>);
        let request = Request::new(Method::PUT, self.url(&format!("manifests/{name}"))?)
            .header("content-type", &document.media_type)
            .body(document.size, &open);
        match self.call(&request, |response| Ok(announced_digest(&response)))? {
            Some(stored) if stored != document.digest => Err(Diagnostic::error(format!(
                "the registry changed the manifest {} into {stored}",
                document.digest
            ))),
            _ => Ok(()),
        }
    }

    /// Downloads a blob. The caller must check its digest.
    pub(super) fn download(&self, blob: &Descriptor, output: impl Write) -> Result<(), Diagnostic> {
        let request = Request::new(Method::GET, self.url(&format!("blobs/{}", blob.digest))?);
        let send = |request: Request<'_>| self.session.send(request).and_then(accepted);
        Ok(self.session.client.download_with(&request, send, blob.size, output).map(drop)?)
    }

    pub(super) fn has_blob(&self, digest: &Digest) -> Result<bool, Diagnostic> {
        let request = Request::new(Method::HEAD, self.url(&format!("blobs/{digest}"))?);
        Ok(self.session.client.retrying(|| match self.session.send(request.clone())? {
            response if response.status() == 404 => Ok(false),
            response => accepted(response).map(|_| true),
        })?)
    }

    /// Sends the blob in one request. A retry starts a new upload.
    pub(super) fn upload(&self, blob: &Descriptor, open: Opener<'_>) -> Result<(), Diagnostic> {
        let start = Request::new(Method::POST, self.url("blobs/uploads/")?);
        Ok(self.session.client.retrying(|| {
            let started = accepted(self.session.send(start.clone())?)?;
            let location = started.header("location").ok_or_else(|| {
                Diagnostic::error(format!("{} does not say where to upload", started.url()))
            })?;
            let url =
                started.url().join(location)?.with_parameter("digest", &blob.digest.to_string());
            self.session.client.refuse_downgrade(started.url(), &url)?;
            let request = Request::new(Method::PUT, url)
                .header("content-type", "application/octet-stream")
                .body(blob.size, open);
            accepted(self.session.send(request)?).map(drop)
        })?)
    }

    /// Retries both the request and the reading of its answer.
    fn call<T>(
        &self,
        request: &Request<'_>,
        read: impl Fn(Response) -> Result<T, FetchError>,
    ) -> Result<T, FetchError> {
        self.session.client.retrying(|| read(accepted(self.session.send(request.clone())?)?))
    }

    fn url(&self, endpoint: &str) -> Result<Url, Diagnostic> {
        self.session.api.join(&format!("{}/{endpoint}", self.path))
    }
}

fn announced_digest(response: &Response) -> Option<Digest> {
    response.header("docker-content-digest")?.parse().ok()
}
