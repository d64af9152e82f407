//! The requests of the distribution protocol, for one repository.

use std::collections::BTreeSet;
use std::io::{Read, Write};

use caulk_base::{Diagnostic, Limit};
use caulk_fetch::{ErrorKind, FetchError, Method, Opener, Request, Response, Url};
use caulk_image::Digest;
use caulk_oci::{Descriptor, media_type};
use serde::Deserialize;
use serde_json::Value;

use super::parts::Encoded;
use super::refusal::accepted;
use super::session::Session;

const DOCUMENT_TYPES: [&str; 4] = [
    media_type::INDEX,
    media_type::MANIFEST,
    media_type::DOCKER_INDEX,
    media_type::DOCKER_MANIFEST,
];

/// From this size on, an upload waits for the server's leave. A server that refuses a body hangs up
/// without reading it, and its answer would be lost in a broken pipe.
const LARGE_UPLOAD_BYTES: u64 = 1 << 20;

/// The statuses with which servers and proxies refuse a request for a part of a blob.
const RANGE_REFUSALS: [u16; 3] = [400, 416, 501];

pub struct Repository {
    session: Session,
    path: String,
    document_bytes: Limit,
    pub(super) skips_signatures: bool,
}

impl Repository {
    pub(super) fn new(
        session: Session,
        path: String,
        document_bytes: Limit,
        skips_signatures: bool,
    ) -> Self {
        Self { session, path, document_bytes, skips_signatures }
    }

    pub fn tags(&self) -> Result<BTreeSet<String>, Diagnostic> {
        self.names(self.url("tags/list")?)
    }

    /// Lists the repositories of the whole registry.
    pub(super) fn catalog(&self) -> Result<BTreeSet<String>, Diagnostic> {
        self.names(self.session.api.join("_catalog")?)
    }

    fn names(&self, mut url: Url) -> Result<BTreeSet<String>, Diagnostic> {
        #[derive(Deserialize)]
        struct Page {
            #[serde(alias = "repositories")]
            tags: Option<Vec<String>>,
        }
        let mut tags = BTreeSet::new();
        loop {
            let (next, bytes) = self.page(&url)?;
            let page: Page = serde_json::from_slice(&bytes).map_err(|error| {
                Diagnostic::error(format!("{url} is no list of names: {error}"))
            })?;
            let known = tags.len();
            tags.extend(page.tags.unwrap_or_default());
            match next.filter(|_| tags.len() > known) {
                Some(next) => url = url.join(&next)?,
                None => return Ok(tags),
            }
        }
    }

    /// Lists the descriptors of the manifests whose subject is `subject`. Returns `None` if the
    /// registry has no referrers API, which registries say in many ways.
    pub(super) fn referrers(&self, subject: &Digest) -> Result<Option<Vec<Value>>, Diagnostic> {
        #[derive(Deserialize)]
        struct Page {
            #[serde(rename = "schemaVersion")]
            _version: u32,
            manifests: Option<Vec<Value>>,
        }
        let mut referrers = Vec::new();
        let mut url = self.url(&format!("referrers/{subject}"))?;
        let mut seen = BTreeSet::new();
        loop {
            let (next, bytes) = match self.page(&url) {
                Err(error) if error.kind == ErrorKind::Final && seen.is_empty() => return Ok(None),
                page => page?,
            };
            match serde_json::from_slice::<Page>(&bytes) {
                Ok(page) => referrers.extend(page.manifests.unwrap_or_default()),
                Err(_) if seen.is_empty() => return Ok(None),
                Err(error) => return Err(Diagnostic::error(format!("{url} is no index: {error}"))),
            }
            match next.filter(|_| seen.insert(Digest::of(&bytes))) {
                Some(next) => url = url.join(&next)?,
                None => return Ok(Some(referrers)),
            }
        }
    }

    /// Fails unless this session may pull the image of that tag or digest.
    pub fn require(&self, tag_or_digest: &str) -> Result<(), Diagnostic> {
        self.document(tag_or_digest, None).map(drop)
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

    /// Fetches what `tag` means, unless that is nothing or `ours`.
    pub(super) fn other_document(
        &self,
        tag: &str,
        ours: &Digest,
    ) -> Result<Option<Vec<u8>>, Diagnostic> {
        match self.head_document(tag)? {
            Some(there) if announced_digest(&there).as_ref() != Some(ours) => {
                Ok(Some(self.document(tag, None)?).filter(|bytes| Digest::of(bytes) != *ours))
            }
            _ => Ok(None),
        }
    }

    /// Fetches a document that most images do not have.
    pub(super) fn optional_document(&self, tag: &str) -> Result<Option<Vec<u8>>, Diagnostic> {
        self.has_optional_document(tag)?.then(|| self.document(tag, None)).transpose()
    }

    /// Any lasting refusal counts as no, since registries also answer 400, 401 or 403 for a name
    /// that they lack.
    pub(super) fn has_optional_document(&self, name: &str) -> Result<bool, Diagnostic> {
        match self.head_document(name) {
            Err(error) if error.kind == ErrorKind::Final => Ok(false),
            found => Ok(found?.is_some()),
        }
    }

    /// Pushes a document unless it is there, since a registry with immutable tags may refuse even
    /// the same bytes again.
    pub(super) fn ensure_document(&self, name: &str, document: &Encoded) -> Result<(), Diagnostic> {
        match self.head_document(name)?.as_ref().and_then(announced_digest) {
            Some(there) if there == document.descriptor.digest => Ok(()),
            _ => self.put_document(name, document),
        }
    }

    pub(super) fn put_document(&self, name: &str, document: &Encoded) -> Result<(), Diagnostic> {
        let Descriptor { media_type, digest, size, .. } = &document.descriptor;
        let open = || Ok(Box::new(&document.bytes[..]) as Box<dyn Read>);
        let request = Request::new(Method::PUT, self.url(&format!("manifests/{name}"))?)
            .header("content-type", media_type)
            .body(*size, &open);
        match self.call(&request, |response| Ok(announced_digest(&response)))? {
            Some(stored) if stored != *digest => Err(Diagnostic::error(format!(
                "the registry changed the manifest {digest} into {stored}"
            ))),
            _ => Ok(()),
        }
    }

    /// Fetches a blob that is small enough to be held in memory, such as a configuration.
    pub(super) fn small_blob(&self, blob: &Descriptor) -> Result<Vec<u8>, Diagnostic> {
        self.document_bytes.check(usize::try_from(blob.size).unwrap_or(usize::MAX))?;
        let mut bytes = Vec::new();
        self.download(blob, &mut bytes).map(|()| bytes)
    }

    /// Downloads a blob. The caller must check its digest.
    pub(super) fn download(&self, blob: &Descriptor, output: impl Write) -> Result<(), Diagnostic> {
        self.download_from(0, blob, output)
    }

    /// Like [`Self::download`], but leaves out the first `start` bytes.
    pub(super) fn download_from(
        &self,
        start: u64,
        blob: &Descriptor,
        output: impl Write,
    ) -> Result<(), Diagnostic> {
        let whole = Request::new(Method::GET, self.url(&format!("blobs/{}", blob.digest))?);
        let send = |request: Request<'_>| match self.session.send(request)? {
            // Otherwise a kept part would make each later pull fail too.
            answer if start > 0 && RANGE_REFUSALS.contains(&answer.status()) => {
                accepted(self.session.send(whole.clone())?)
            }
            answer => accepted(answer),
        };
        Ok(self.session.client.download_with(&whole, send, start..blob.size, output).map(drop)?)
    }

    pub(super) fn has_blob(&self, digest: &Digest) -> Result<bool, Diagnostic> {
        let request = Request::new(Method::HEAD, self.url(&format!("blobs/{digest}"))?);
        Ok(self.find(&request)?.is_some())
    }

    /// Sends the blob in one request. A retry starts a new upload.
    pub(super) fn upload(&self, blob: &Descriptor, open: Opener<'_>) -> Result<(), Diagnostic> {
        let start = Request::new(Method::POST, self.url("blobs/uploads/")?);
        let uploaded = self.session.client.retrying(|| {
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
            accepted(self.send_body(request, blob.size)?).map(drop)
        });
        uploaded.map_err(|FetchError { diagnostic, .. }| {
            diagnostic.context(format!("the blob {} of {} bytes", blob.digest.short(), blob.size))
        })
    }

    fn send_body(&self, request: Request<'_>, size: u64) -> Result<Response, FetchError> {
        if size < LARGE_UPLOAD_BYTES {
            return self.session.send(request);
        }
        match self.session.send(request.clone().header("expect", "100-continue")) {
            Ok(response) if response.status() == 417 => self.session.send(request),
            Err(mut error) if error.kind == ErrorKind::Transient => {
                let usual = error.diagnostic.help.take().unwrap_or_default();
                error.diagnostic.help = Some(format!(
                    "{usual}; if it always breaks off, the registry or a proxy in front of it limits an upload's size or time"
                ));
                Err(error)
            }
            answer => answer,
        }
    }

    fn head_document(&self, name: &str) -> Result<Option<Response>, FetchError> {
        let request = Request::new(Method::HEAD, self.url(&format!("manifests/{name}"))?);
        self.find(&request.header("accept", DOCUMENT_TYPES.join(", ")))
    }

    /// Returns `None` for the status 404.
    fn find(&self, request: &Request<'_>) -> Result<Option<Response>, FetchError> {
        self.session.client.retrying(|| match self.session.send(request.clone())? {
            response if response.status() == 404 => Ok(None),
            response => accepted(response).map(Some),
        })
    }

    /// Fetches one page of a list, with the link to the next.
    fn page(&self, url: &Url) -> Result<(Option<String>, Vec<u8>), FetchError> {
        self.call(&Request::new(Method::GET, url.clone()), |response| {
            let link = response.header("link").and_then(|link| link.split(['<', '>']).nth(1));
            Ok((link.map(str::to_owned), response.bytes(self.document_bytes)?))
        })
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
