//! The endpoints that only read.

use std::io::Read;

use caulk_base::Diagnostic;
use caulk_fetch::percent_encode;
use caulk_image::Digest;
use caulk_oci::{Document, SignatureKind};
use serde_json::json;

use super::catalog::Lookup;
use super::failure::Failure;
use super::http::{Head, Response};
use super::pushes::MOST_MANIFEST_BYTES;
use super::range::{self, Wanted};
use super::route::Version;
use super::served::{SearchDepth, ServedImages};

const BLOB_TYPE: &str = "application/octet-stream";

pub(super) fn manifest(
    served: &ServedImages,
    name: &str,
    version: Version,
    head: &Head,
) -> Result<Response, Failure> {
    let digest = match version {
        Version::Digest(digest) => digest,
        Version::Tag(tag) => resolve(served, name, &tag, head)?,
    };
    let unknown = || unknown_manifest(format!("there is no manifest {digest}"));
    let blob = served
        .blob(&digest, SearchDepth::InsideImages)?
        .filter(|blob| blob.size <= MOST_MANIFEST_BYTES);
    let mut bytes = Vec::new();
    blob.ok_or_else(unknown)?.open(0)?.read_to_end(&mut bytes).map_err(Diagnostic::from_io)?;
    let document = Document::parse(&bytes).map_err(|_| unknown())?;
    Ok(found(200, &digest).bytes(document.media_type(), bytes))
}

fn resolve(served: &ServedImages, name: &str, tag: &str, head: &Head) -> Result<Digest, Failure> {
    // Each pull asks for signatures that most images lack, which must not make the server unpack
    // images. Those of an image in the store are not in a folder.
    let subject = SignatureKind::of_tag(tag).map(|(_, subject)| subject);
    let is_stored = subject.is_some_and(|subject| served.store.blobs().size(&subject).is_some());
    for depth in
        [SearchDepth::Known].into_iter().chain((!is_stored).then_some(SearchDepth::InsideImages))
    {
        match served.view(depth)?.catalog.find(name, head.parameter("ns").as_deref(), tag) {
            Lookup::Found(digest) => return Ok(digest.clone()),
            Lookup::Missing => {}
            Lookup::Ambiguous => {
                let advice = "put the registry in front of the repository";
                return Err(unknown_manifest(format!(
                    "several registries have {name}:{tag}; {advice}"
                )));
            }
        }
    }
    Err(unknown_manifest(format!("there is no image {name}:{tag}")))
}

pub(super) fn blob(
    served: &ServedImages,
    digest: &Digest,
    head: &Head,
) -> Result<Response, Failure> {
    let unknown = || Failure::new(404, "BLOB_UNKNOWN", format!("there is no blob {digest}"));
    // A push sends HEAD for each of its blobs, which must not make the server unpack images.
    let depth = if head.method == "HEAD" { SearchDepth::Known } else { SearchDepth::InsideImages };
    let blob = served.blob(digest, depth)?.ok_or_else(unknown)?;
    let size = blob.size;
    let response = match range::wanted(head.header("range"), size) {
        Wanted::Whole => found(200, digest).stream(BLOB_TYPE, size, blob.open(0)?),
        Wanted::Part(part) => found(206, digest)
            .header("Content-Range", format!("bytes {}-{}/{size}", part.start, part.end - 1))
            .stream(BLOB_TYPE, part.end - part.start, blob.open(part.start)?),
        Wanted::Outside => Response::new(416).header("Content-Range", format!("bytes */{size}")),
    };
    Ok(response.header("Accept-Ranges", "bytes"))
}

pub(super) fn tags(served: &ServedImages, name: &str, head: &Head) -> Result<Response, Failure> {
    let view = served.view(SearchDepth::InsideImages)?;
    let tags = view.catalog.tags(name, head.parameter("ns").as_deref());
    if tags.is_empty() {
        return Err(Failure::new(404, "NAME_UNKNOWN", format!("there is no repository {name}")));
    }
    let (tags, response) = page(tags.into_iter(), head)?;
    Ok(response.json(&json!({"name": name, "tags": tags})))
}

pub(super) fn repositories(served: &ServedImages, head: &Head) -> Result<Response, Failure> {
    let view = served.view(SearchDepth::InsideImages)?;
    let (repositories, response) = page(view.catalog.repositories(), head)?;
    Ok(response.json(&json!({"repositories": repositories})))
}

/// The part of `sorted` that `n` and `last` ask for, and a response that links to the next.
fn page<'a>(
    sorted: impl Iterator<Item = &'a str>,
    head: &Head,
) -> Result<(Vec<&'a str>, Response), Failure> {
    let count = head.parameter("n").map_or(Ok(usize::MAX), |count| count.parse());
    let count = count.map_err(|_| Failure::new(400, "UNSUPPORTED", "`n` is no number"))?;
    let last = head.parameter("last").unwrap_or_default();
    let mut rest = sorted.filter(|item| **item > *last);
    let (items, mut response): (Vec<_>, _) =
        (rest.by_ref().take(count).collect(), Response::new(200));
    if let Some(last) = items.last().filter(|_| rest.next().is_some()) {
        let next = format!("{}?n={count}&last={}", head.path(), percent_encode(last));
        response = response.header("Link", format!(r#"<{next}>; rel="next""#));
    }
    Ok((items, response))
}

fn found(status: u16, digest: &Digest) -> Response {
    Response::new(status)
        .header("Docker-Content-Digest", digest)
        .header("ETag", format!("\"{digest}\""))
}

fn unknown_manifest(message: String) -> Failure {
    Failure::new(404, "MANIFEST_UNKNOWN", message)
}
