//! Checks a request's login, and routes it to its endpoint.

use std::io::{self, Read, Write};

use super::anonymous::AnonymousPushes;
use super::failure::Failure;
use super::http::{self, Request, Response};
use super::route::{Endpoint, Route};
use super::served::ServedImages;
use super::uploads::Uploads;
use super::{OnEvent, Options, Passwords, pulls, pushes};

/// The registry without its sockets.
pub struct Api {
    served: ServedImages,
    pub(super) uploads: Uploads,
    passwords: Option<Passwords>,
    anonymous: AnonymousPushes,
    read_only: bool,
}

impl Api {
    pub fn new(Options { store, folder, passwords, read_only, .. }: Options) -> Self {
        let uploads = Uploads::new(store.clone());
        let served = ServedImages::new(store, folder);
        let anonymous = AnonymousPushes::default();
        Self { served, uploads, passwords, anonymous, read_only }
    }

    /// Answers one client's requests, until it disconnects or `may_stay` returns false.
    pub fn answer_requests(
        &self,
        stream: impl Read + Write,
        may_stay: impl Fn() -> bool,
        events: OnEvent<'_>,
    ) -> io::Result<()> {
        http::answer_requests(stream, |request| self.answer(request, events), may_stay, events)
    }

    fn answer(&self, request: &mut Request<'_>, events: OnEvent<'_>) -> Response {
        let authorization = request.head.header("authorization");
        if self.passwords.as_ref().is_some_and(|passwords| !passwords.admit(authorization)) {
            let refusal = Failure::new(401, "UNAUTHORIZED", "authentication required");
            return refusal
                .into_response(events)
                .header("WWW-Authenticate", r#"Basic realm="caulk""#);
        }
        self.dispatch(request).unwrap_or_else(|failure| failure.into_response(events))
    }

    fn dispatch(&self, request: &mut Request<'_>) -> Result<Response, Failure> {
        let head = request.head;
        let served = &self.served;
        let uploads = &self.uploads;
        let method = if head.method == "HEAD" { "GET" } else { &head.method };
        let unsupported = |message: &str| Err(Failure::new(405, "UNSUPPORTED", message));
        if self.read_only && method != "GET" {
            return unsupported("this registry is read-only");
        }
        let (name, endpoint) = match (method, Route::parse(head.path())?) {
            ("GET", Route::Base) => return Ok(Response::new(200).json(&serde_json::json!({}))),
            ("GET", Route::Catalog) => return pulls::repositories(served, head),
            (_, Route::In(name, endpoint)) => (name, endpoint),
            _ => return unsupported("this endpoint takes only GET"),
        };
        match (method, endpoint) {
            ("GET", Endpoint::Tags) => pulls::tags(served, &name, head),
            ("GET", Endpoint::Manifest(version)) => pulls::manifest(served, &name, version, head),
            ("GET", Endpoint::Blob(digest)) => pulls::blob(served, &digest, head),
            ("PUT", Endpoint::Manifest(version)) => {
                let anonymous = self.passwords.is_none().then_some(&self.anonymous);
                pushes::manifest(served, anonymous, &name, &version, request)
            }
            ("POST", Endpoint::NewUpload) => uploads.start(&name, request),
            ("GET", Endpoint::Upload(id)) => uploads.status(&name, &id),
            ("PATCH", Endpoint::Upload(id)) => uploads.append(&name, &id, request),
            ("PUT", Endpoint::Upload(id)) => uploads.finish(&name, &id, request),
            ("DELETE", Endpoint::Upload(id)) => uploads.cancel(&id),
            ("DELETE", _) => unsupported("remove images with `caulk rmi`"),
            _ => unsupported("this endpoint does not take this method"),
        }
    }
}
