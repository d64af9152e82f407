//! Takes a manifest into the store, once all that it needs is there.

use std::io::Read;

use caulk_image::{Digest, Reference};
use caulk_oci::{Descriptor, Document, Transaction};

use super::anonymous::AnonymousPushes;
use super::failure::Failure;
use super::http::{Request, Response};
use super::route::Version;
use super::served::{SearchDepth, ServedImages};

/// The size that the distribution specification asks every registry to take.
pub(super) const MOST_MANIFEST_BYTES: u64 = 4 << 20;

/// `anonymous` is given for a client that has not logged in.
pub(super) fn manifest(
    served: &ServedImages,
    anonymous: Option<&AnonymousPushes>,
    name: &str,
    version: &Version,
    request: &mut Request<'_>,
) -> Result<Response, Failure> {
    let bytes = read(request)?;
    let document = Document::parse(&bytes).map_err(|error| invalid(error.message))?;
    let mut transaction = served.store.begin()?;
    let digest = transaction.put("", &bytes[..])?.digest;
    let mut named = None;
    match version {
        Version::Digest(expected) if *expected == digest => transaction.keep(&digest),
        Version::Digest(_) => {
            return Err(Failure::new(400, "DIGEST_INVALID", format!("the manifest is {digest}")));
        }
        Version::Tag(tag) => {
            let parsed = format!("{name}:{tag}").parse::<Reference>();
            let parsed = parsed.map_err(|error| invalid(error.to_string()))?;
            transaction.set_name(named.insert(parsed), &digest);
        }
    }
    match document {
        Document::Manifest(manifest) => {
            let mut needed = manifest.blobs().filter(|blob| !blob.is_foreign());
            needed.try_for_each(|blob| gather(served, blob, &mut transaction))?;
        }
        Document::Index(index) => {
            let lacks = |entry: &&Descriptor| !served.store.contains(&entry.digest);
            index
                .manifests
                .iter()
                .find(lacks)
                .map_or(Ok(()), |entry| Err(unknown(&entry.digest)))?;
        }
    }
    transaction.blobs().closure(&digest).map_err(|error| invalid(error.message))?;
    match anonymous.zip(named) {
        Some((anonymous, name)) => anonymous.commit(served, &name, &digest, transaction)?,
        None => transaction.commit()?,
    }
    Ok(Response::new(201)
        .header("Location", format!("/v2/{name}/manifests/{digest}"))
        .header("Docker-Content-Digest", digest))
}

fn read(request: &mut Request<'_>) -> Result<Vec<u8>, Failure> {
    let mut bytes = Vec::new();
    let size = (&mut *request.body).take(MOST_MANIFEST_BYTES + 1).read_to_end(&mut bytes);
    if size.map_err(|error| invalid(error.to_string()))? as u64 > MOST_MANIFEST_BYTES {
        return Err(Failure::new(413, "SIZE_INVALID", "a manifest may have 4 MiB"));
    }
    Ok(bytes)
}

/// Copies blobs from sealos folders into the store, since a client does not upload a blob that the
/// server said it has.
fn gather(
    served: &ServedImages,
    needed: &Descriptor,
    transaction: &mut Transaction,
) -> Result<(), Failure> {
    if transaction.blobs().size(&needed.digest).is_none() {
        let blob = served
            .blob(&needed.digest, SearchDepth::Known)?
            .ok_or_else(|| unknown(&needed.digest))?;
        transaction.put("", blob.open(0)?)?;
        transaction.keep(&needed.digest);
    }
    Ok(())
}

fn invalid(message: String) -> Failure {
    Failure::new(400, "MANIFEST_INVALID", message)
}

fn unknown(digest: &Digest) -> Failure {
    Failure::new(400, "MANIFEST_BLOB_UNKNOWN", format!("{digest} was not pushed"))
}
