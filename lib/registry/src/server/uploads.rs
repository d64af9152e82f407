//! Blob uploads, each in a store transaction of its own.

use std::collections::HashMap;
use std::io::Write;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use caulk_base::{Diagnostic, random};
use caulk_image::Digest;
use caulk_oci::{BlobWriter, Store, Transaction};

use super::failure::Failure;
use super::http::{BUFFER_BYTES, Request, Response};
use super::route;
use crate::lock;

/// The limit on unfinished uploads, each of which holds two files open.
const MOST_WAITING: usize = 64;
/// An idle upload is dropped after this time, since its open transaction blocks `prune`.
const IDLE_TIMEOUT: Duration = Duration::from_secs(600);

pub(super) struct Uploads {
    store: Store,
    /// An upload is taken out while a request works on it.
    waiting: Mutex<HashMap<String, (Instant, Upload)>>,
}

struct Upload {
    writer: BlobWriter,
    transaction: Transaction,
}

impl Uploads {
    pub(super) fn new(store: Store) -> Self {
        Self { store, waiting: Mutex::default() }
    }

    pub(super) fn start(&self, name: &str, request: &mut Request<'_>) -> Result<Response, Failure> {
        let mounted = request.head.parameter("mount").and_then(|digest| digest.parse().ok());
        if let Some(digest) = mounted.filter(|digest| self.store.blobs().size(digest).is_some()) {
            return Ok(created(name, &digest));
        }
        if lock(&self.waiting).len() >= MOST_WAITING {
            let busy = format!("{MOST_WAITING} uploads are unfinished");
            return Err(Failure::new(429, "TOOMANYREQUESTS", busy));
        }
        let transaction = self.store.begin()?;
        let upload = Upload { writer: transaction.writer()?, transaction };
        if request.head.parameter("digest").is_some() {
            return upload.finish(name, request);
        }
        Ok(self.suspend(202, name, &random::hex(16)?, upload))
    }

    pub(super) fn status(&self, name: &str, id: &str) -> Result<Response, Failure> {
        Ok(self.suspend(204, name, id, self.take(id)?))
    }

    pub(super) fn append(
        &self,
        name: &str,
        id: &str,
        request: &mut Request<'_>,
    ) -> Result<Response, Failure> {
        let mut upload = self.take(id)?;
        if !upload.continues_with(request) {
            return Ok(self.suspend(416, name, id, upload));
        }
        match upload.append(request) {
            Ok(()) => Ok(self.suspend(202, name, id, upload)),
            Err(failure @ Failure::Internal(_)) => Err(failure),
            // The client can ask how much arrived, and go on from there.
            Err(failure) => {
                self.suspend(202, name, id, upload);
                Err(failure)
            }
        }
    }

    pub(super) fn finish(
        &self,
        name: &str,
        id: &str,
        request: &mut Request<'_>,
    ) -> Result<Response, Failure> {
        match self.take(id)? {
            upload if upload.continues_with(request) => upload.finish(name, request),
            upload => Ok(self.suspend(416, name, id, upload)),
        }
    }

    pub(super) fn cancel(&self, id: &str) -> Result<Response, Failure> {
        self.take(id).map(|_| Response::new(204))
    }

    pub(super) fn expire_forever(&self) {
        loop {
            thread::sleep(IDLE_TIMEOUT / 10);
            lock(&self.waiting).retain(|_, (since, _)| since.elapsed() < IDLE_TIMEOUT);
        }
    }

    fn take(&self, id: &str) -> Result<Upload, Failure> {
        let unknown = || Failure::new(404, "BLOB_UPLOAD_UNKNOWN", "there is no such upload");
        Ok(lock(&self.waiting).remove(id).ok_or_else(unknown)?.1)
    }

    /// Stores the upload for its next request, and answers with its location and size so far.
    fn suspend(&self, status: u16, name: &str, id: &str, upload: Upload) -> Response {
        let last_byte = upload.writer.size().saturating_sub(1);
        lock(&self.waiting).insert(id.to_owned(), (Instant::now(), upload));
        Response::new(status)
            .header("Location", format!("/v2/{name}/blobs/uploads/{id}"))
            .header("Docker-Upload-UUID", id)
            .header("Range", format!("0-{last_byte}"))
    }
}

impl Upload {
    fn continues_with(&self, request: &Request<'_>) -> bool {
        request.head.header("content-range").is_none_or(|range| {
            let start = range.trim_start_matches("bytes ").split('-').next();
            start.and_then(|start| start.parse().ok()) == Some(self.writer.size())
        })
    }

    fn append(&mut self, request: &mut Request<'_>) -> Result<(), Failure> {
        let mut buffer = vec![0; 4 * BUFFER_BYTES];
        loop {
            match request.body.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Ok(count) => {
                    self.writer.write_all(&buffer[..count]).map_err(Diagnostic::from_io)?
                }
                Err(error) => {
                    return Err(Failure::new(400, "BLOB_UPLOAD_INVALID", error.to_string()));
                }
            }
        }
    }

    fn finish(mut self, name: &str, request: &mut Request<'_>) -> Result<Response, Failure> {
        let expected = route::digest(&request.head.parameter("digest").unwrap_or_default())?;
        self.append(request)?;
        let Self { writer, mut transaction } = self;
        let digest = writer.finish("")?.digest;
        if digest != expected {
            return Err(Failure::new(400, "DIGEST_INVALID", format!("the bytes are {digest}")));
        }
        transaction.keep(&digest);
        transaction.commit()?;
        Ok(created(name, &digest))
    }
}

fn created(name: &str, digest: &Digest) -> Response {
    Response::new(201)
        .header("Location", format!("/v2/{name}/blobs/{digest}"))
        .header("Docker-Content-Digest", digest)
}
